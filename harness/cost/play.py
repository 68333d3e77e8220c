"""One session, as the gate's agent plays it through a router."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from harness.corpus.steps.live import LiveStep
from harness.cost.bill import Bill, Place, Tally
from harness.cost.routers import Router
from harness.cost.sessions import TracedRequest, TracedSession
from harness.policy import Identity
from harness.providers.apis import APIS, reply_parts
from harness.providers.emulator import Entry, FaultScript, Providers, Response
from harness.providers.parts import Api, Backend, Counts, Json, Part, Reply, of_kind, string
from harness.replay.live.agent import Agent
from harness.targets import Turn, WireRequest


class ClientSettings(NamedTuple):
    """How the agent sends its requests."""

    sends_ids: bool = True
    is_full_size: bool = False


class _Backends(Providers):
    """They report the session's own tokens. They also take a loop that has moved, so that it can be priced."""

    def __init__(self, backends: Mapping[str, Backend], mark: str, bill: Bill) -> None:
        super().__init__(backends, checks=False)
        self._mark = mark
        self._bill = bill
        self._number = 0
        self._reply = Reply()

    def expect(self, number: int, reply: Reply) -> None:
        self._number = number
        self._reply = reply

    def handle(
        self,
        backend: str,
        api: Api,
        body: Json,
        *,
        stream: bool,
        headers: Mapping[str, str] | None = None,
        model: str = "",
    ) -> Response:
        # Every run makes the same ids, and a gateway may remember an earlier run. So an id always has the same issuer.
        self.issued.seed = f"{self._mark} {backend}"
        cached = self._bill.cached(self._number, Place(backend, model or string(body, "model")))
        usage = self._reply.usage and replace(self._reply.usage, cached=cached)
        self.script = FaultScript(reply=replace(self._reply, usage=usage))
        return super().handle(backend, api, body, stream=stream, headers=headers, model=model)


class Play:
    def __init__(self, session: TracedSession, name: str, router: Router, client: ClientSettings) -> None:
        """No other session has this `name`. It decides the ids, and the same name gives the same requests."""
        self._requests = session.requests
        self._router = router
        self._client = client
        self._bill = bill = Bill(session, router.prices_at, router.baseline_prices)
        self._backends, mark = router.host(name, lambda mark: _Backends(router.backends, mark, bill))
        self._agent = Agent(name, router.api, mark, reasons=any(request.thinks for request in session.requests))
        self._next = 0
        self._places: dict[int, Place] = {}
        """By thread, where it was last served."""
        self._sizes: dict[int, int] = {}
        self._is_whole: dict[int, bool] = {}
        """By thread, whether its open loop has not been cut."""

    @property
    def tally(self) -> Tally:
        return self._bill.tally

    @property
    def next_time(self) -> float | None:
        """In seconds since the session began. It is None at its end."""
        return self._requests[self._next].time if self._next < len(self._requests) else None

    def send_next(self, now: float) -> None:
        number = self._next
        self._next += 1
        request = self._requests[number]
        step = self._step(request)
        in_loop = bool(self._agent.begin(step).open_calls)
        story = self._agent.ask(step)
        turn = Turn(
            number=number,
            time=now,
            identity=self._agent.identity(step) if self._client.sends_ids else Identity(),
            messages=(),
            live=True,
            request=WireRequest(api=self._router.api, body=self._agent.body(story, step), stream=step.stream),
            candidates=tuple(self._router.backends),
            proposal="",
            scores={},
            history_tokens=request.shared,
            context_tokens=request.input,
        )
        self._backends.expect(number, step.reply)
        payloads = self._router.send(turn, self._backends)
        whole = APIS[self._router.api].assemble(payloads) if step.stream else next(iter(payloads), None)
        answered = _answers_to_it(self._backends.take_journal())
        self.tally.counts.update(requests=1)
        if not (whole and APIS[self._router.api].returned(whole) and answered):
            self.tally.counts.update(unserved=1)
            self._note_loop(request.thread, in_loop=in_loop, is_cut=True)
            return
        served = _whose(self._router.api, whole, answered)
        place = _place_of(served)
        has_moved = in_loop and place != self._places[request.thread]
        self.tally.counts.update(moves_in_loops=int(has_moved))
        self._note_loop(request.thread, in_loop=in_loop, is_cut=has_moved)
        self._places[request.thread] = place
        self._bill.add(number, place, [_place_of(entry) for entry in answered if entry is not served])
        self._agent.receive(step, story, whole, served, 0)

    def _step(self, request: TracedRequest) -> LiveStep:
        size = self._sizes.get(request.thread, 0)
        padding = max(request.input - size, 0) if self._client.is_full_size else 0
        self._sizes[request.thread] = size + padding
        return LiveStep(
            id=str(request.thread),
            thread=str(request.thread),
            agent=request.agent,
            says=() if request.in_loop else f"Task {self._next}." + " abc" * padding,
            result_tokens=padding if request.in_loop else 0,
            stream=request.streams,
            reply=Reply(
                reasons=request.thinks,
                calls=int(request.calls),
                usage=Counts(input=request.input, output=request.output),
            ),
        )

    def _note_loop(self, thread: int, *, in_loop: bool, is_cut: bool) -> None:
        if not in_loop:
            self._is_whole.pop(thread, None)
            return
        was_whole = self._is_whole.get(thread, True)
        self.tally.counts.update(loops=int(thread not in self._is_whole), loops_cut=int(was_whole and is_cut))
        self._is_whole[thread] = was_whole and not is_cut


def _answers_to_it(journal: list[Entry]) -> list[Entry]:
    """A gateway may ask a question of its own, to classify the task. That has no tools, and not the session's size."""
    served = [entry for entry in journal if entry.is_served]
    return [entry for entry in served if entry.ask.tools] or served[-1:]


def _whose(api: Api, whole: Json, answered: list[Entry]) -> Entry:
    """Where a gateway has asked several backends, the one whose words reached the client."""
    if len(answered) == 1:
        return answered[0]
    got = _said(reply_parts(api, whole))
    return next((entry for entry in answered if _said(entry.reply) == got), answered[-1])


def _said(reply: list[Part]) -> list[str]:
    return [part.text for part in of_kind(reply, "text", "call")]


def _place_of(entry: Entry) -> Place:
    return Place(entry.backend, entry.model)
