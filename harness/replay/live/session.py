"""Plays the steps of one live scenario: the agent asks, the target routes, a backend answers, and the judge looks."""

from collections.abc import Callable, Generator, Sequence
from functools import partial, reduce
from itertools import count
from typing import Any, Literal, NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from harness.corpus.model import Scenario, World
from harness.corpus.steps.base import stated
from harness.corpus.steps.live import LiveStep
from harness.policy import Config, read_identity
from harness.providers.apis import APIS
from harness.providers.emulator import STREAM_FAILURES, FaultScript, Providers
from harness.replay.failures import Failure, Invariant, mismatches, missed, verdicts
from harness.replay.kinds.shape import Examination
from harness.replay.live import dispatch
from harness.replay.live.agent import Agent, Story
from harness.replay.live.environment import Environment
from harness.replay.live.judge import Judge, RoundTrip, losses
from harness.replay.live.judge.errors import error_in
from harness.replay.live.prompts import headers_of
from harness.replay.live.renaming import with_declared_names
from harness.replay.live.subjects import happened_in
from harness.replay.live.transcript import Transcript
from harness.replay.terms import Lineage, Terms
from harness.report.causes import in_order
from harness.report.rows import LiveRow
from harness.targets import Attempt, BackendReply, Response, Settle, Target, Turn, TurnAnswer, WireRequest
from harness.targets.protocol import connect, tell

_NEED_NO_FALLBACK = ("400", "safety", "hang", *STREAM_FAILURES)
_REPORTED = ("rule", "final_role")
"""The expectations that can be checked only against what a router reports."""


class _Sent(NamedTuple):
    turn: Turn
    trip: RoundTrip
    is_dispatched: bool
    """Whether the harness made the attempts. Then it must also pass the response to the target."""


class LiveSession:
    def __init__(
        self,
        scenario: Scenario,
        world: World,
        target: Target,
        restart: Callable[[], object],
        environment: Environment | None,
    ) -> None:
        self._world = world
        self._target = target
        self._restart = restart
        self._now = 0.0
        self._waited = 0.0
        """How much of the virtual time the router and the agent have spent waiting."""
        self._environment = environment or Environment(
            Providers(world.backends, seed=scenario.id, clock=lambda: self._now)
        )
        self._providers = self._environment.providers
        self._agent = Agent.of(scenario, world.api, self._environment.mark)
        self._judge = Judge(self._environment, _as_honoured(scenario.config, target))
        self._transcript = Transcript(scenario.id, world.api, list(world.backends), self._environment.cleaned)
        self._config = scenario.config
        self._lineage = Lineage()
        self._numbers = count()
        self._last_served = ""
        self._in_flight: dict[str, tuple[str, _Sent]] = {}
        """Each thread's pending request, with its step's id."""
        self._is_streaming = False
        self._last_step = scenario.steps[-1]
        self._losses: dict[str, Failure] = {}
        """The first loss of each cause. Losses fail the last step that is played, so that they hide nothing worse."""
        connect(target, self._backend_reply)

    def play(self, step: LiveStep, time: float) -> Generator[Turn, TurnAnswer, tuple[Turn, TurnAnswer, Examination]]:
        """Yields each request, and is sent the target's answer. Stops at the first that fails."""
        self._now = time + self._waited
        for thread, (name, waiting) in list(self._in_flight.items()):
            # No client goes on from an answer that it has yet to get.
            if step.restart or thread == step.thread or name == step.after:
                del self._in_flight[thread]
                self._settle(waiting)
        if step.restart:
            self._restart()
            self._judge.memory.forget()
            self._lineage = Lineage()
        if step.rekeyed:
            self._providers.issued.rekey()
        issuer = self._agent.begin(step).last_answer.backend
        healthy = self._healthy(step, issuer)
        expected = stated(step.expected)
        requests = 0
        failed_over = False
        unreported = [name for name in _REPORTED if name not in self._target.capabilities.reports]
        unobserved = tuple(name for name in (*self._environment.unobservable, *unreported) if name in expected)
        happened: set[str] = set()
        for _ in range(step.repeat):
            story = self._agent.ask(step)
            for is_failing in _tries(step, healthy):
                requests += 1
                sent = yield from self._send(step, story, healthy, is_failing=is_failing)
                trip = sent.trip
                failed_over |= self._judge.routing.fails_over(trip)
                self._transcript.note(step, trip)
                failures = self._judge.failures(trip, partial(self._could_serve, step, story))
                happened.update(happened_in(trip, self._world.backends))
                self._note_losses(trip)
                if failures or trip.got is not None:
                    break
                if is_failing and not step.gives_up:
                    self._wait_until(self._now + step.retry_after)
            turn = sent.turn
            served = trip.served if trip.got is not None else None
            observed = self._observed(turn, trip)
            if trip.may_be_a_breaker_s_error:
                observed = {name: value for name, value in observed.items() if name not in ("status", "error")}
            observed = {name: value for name, value in observed.items() if name not in unobserved}
            if failures or mismatches(expected, observed):
                break
            if served and trip.got is not None:
                self._agent.receive(step, story, trip.got, served, trip.compacted)
                self._last_served = served.backend
                if turn.dispatch == "pending":
                    self._lineage.began(turn)
                else:
                    self._lineage.served(turn)
            if turn.dispatch == "pending":
                self._in_flight[step.thread] = step.id, sent
        # A broken invariant explains any missed expectation, so only the invariant is reported.
        found = failures or [one._replace(cause=missed(one)) for one in mismatches(expected, observed)]
        told = self._transcript.explained(found)
        if told or step is self._last_step:
            told = sorted([*told, *self._losses.values()], key=lambda failure: in_order(failure.cause))
        checked = {
            Invariant.CONSTRAINTS_HOLD: trip.terms.constrain,
            Invariant.ROLE_HOLDS: step.role,
            Invariant.FAILOVER_IS_ORDERLY: failed_over,
            Invariant.COMPACTION_KEEPS: step.budget_tokens and trip.served,
        }
        columns = {
            "invariants": verdicts(checked, failures) or UNSET,
            "excluded": trip.answer.excluded or UNSET,
            "thread": step.thread,
            "requests": requests,
            "previous_model": story.last_answer.backend,
            "proposed_model": turn.proposal,
            "final_model": served.backend if served else "",
            "rule": trip.answer.rule,
        }
        examination = Examination(
            row=LiveRow,
            expected=expected,
            observed={},
            columns=columns,
            failures=tuple(told),
            unobserved=unobserved,
            happened=frozenset(happened),
        )
        return turn, trip.answer, examination

    def _note_losses(self, trip: RoundTrip) -> None:
        new = [failure for failure in losses(trip) if failure.cause not in self._losses]
        for failure in self._transcript.explained(new):
            self._losses.setdefault(failure.cause, failure)

    def _observed(self, turn: Turn, trip: RoundTrip) -> dict[str, object]:
        step = trip.step
        answer = trip.answer
        served = trip.served if trip.got is not None else None
        last = trip.story.last_answer
        boundary = self._judge.memory.boundary
        reply = trip.relayed or BackendReply(status=0)
        words = step.expected.error
        error = error_in(reply) if words else ""
        waited = round(max((entry.time - trip.time for entry in trip.attempts), default=0), 6)
        span = step.expected.waited_seconds
        return {
            **{name: getattr(answer, name) for name in _REPORTED},
            "asked": tuple(entry.backend for entry in trip.attempts),
            "waited_seconds": span if span and span[0] <= waited <= span[1] else waited,
            "status": reply.status,
            "error": words if words and words in error else error,
            "follows": served is not None and answer.model == turn.proposal,
            "rejected": served is None,
            "asks_proposal": any(entry.backend == turn.proposal for entry in trip.attempts),
            "stays": served is not None and boundary(served.backend) == boundary(last.backend),
            "cached": served is not None and served.cached_tokens >= max(last.prompt_tokens, 1),
        }

    def _healthy(self, step: LiveStep, issuer: str) -> list[str]:
        everyone = list(self._world.backends)
        groups = {"issuer": [issuer], "others": [name for name in everyone if name != issuer], "all": everyone}
        down = groups[step.down] if isinstance(step.down, str) else step.down
        return [name for name in everyone if name not in down]

    def _send(
        self, step: LiveStep, story: Story, healthy: list[str], *, is_failing: bool
    ) -> Generator[Turn, TurnAnswer, _Sent]:
        api = self._world.api
        capabilities = self._target.capabilities
        candidates = self._environment.offered(healthy)
        failures: dict[str, Any] = {name: "500" for name in self._world.backends if name not in healthy}
        failing = [name for name in healthy if step.fails_on == "all" or name == story.last_answer.backend]
        if is_failing:
            failures |= dict.fromkeys(failing, str(step.fails))
        self._providers.script = FaultScript(
            reply=replace(step.reply, trickles=True) if step.leaves else step.reply,
            failures=failures,
            retry_after=step.retry_after,
            client_api=api,
            delay_seconds=step.takes_seconds or 0,
            is_endless=step.leaves,
        )
        limited = list(filter(self._providers.is_limited, healthy))
        working = [name for name in healthy if name not in failures and name not in limited]
        time = self._now
        proposal = step.proposal if step.proposal in candidates else self._hardest_proposal(story, candidates)
        identity = self._agent.identity(step)
        body = self._environment.as_sent(self._agent.body(story, step), step)
        headers = headers_of(self._world.client, identity) | step.headers
        if self._world.client != "identified":
            # This stands for the front of the router, which has only the headers to go by.
            read = read_identity(api, headers, body, tenant=identity.tenant)
            identity = replace(read, parent=identity.parent or read.parent)
        turn = Turn(
            number=next(self._numbers),
            time=time,
            identity=identity,
            store_down=step.store_down,
            messages=(),
            live=True,
            request=WireRequest(api=api, body=body, headers=headers, stream=step.stream, leaves=step.leaves),
            candidates=candidates,
            constraints=step.constraints,
            role=step.role,
            budget_tokens=step.budget_tokens or None,
            proposal=proposal,
            scores={name: step.scores.get(name, 0.95 if name == proposal else 0.05) for name in candidates},
            dispatch=_dispatch_of(step, healthy, is_failing=is_failing),
        )
        if capabilities.calls_backends:
            turn = replace(turn, backends=self._environment.backend_urls())
        self._is_streaming = step.stream
        began = self._providers.clock()
        answer = yield turn
        is_dispatched = not (capabilities.calls_backends or dispatch.has_made_its_attempts(self._providers, answer))
        payloads = dispatch.make_attempts(self._providers, turn, answer) if is_dispatched else answer.response
        got = APIS[api].assemble(payloads) if step.stream else next(iter(payloads), None)
        has_left = step.leaves or (is_failing and step.fails == "hang" and got is None)
        if has_left or (answer.relayed and answer.relayed.breaks):
            got = None  # A client's library raises then, however much has arrived.
        # A router may know that a backend is still limited, and so pass it over without asking.
        terms = reduce(Terms.without, limited, Terms(self._config, turn, self._lineage.inherited(turn)))
        prompt = self._agent.prompt(step, body)
        attempts = [with_declared_names(entry, prompt) for entry in self._providers.take_journal()]
        is_everyone_limited_anew = is_failing and step.fails_on == "all" and not limited
        # Passing on what a client would have got anyway is sound, unless the status says to go elsewhere.
        is_excused = terms.may_be_refused or any(entry.failure in _NEED_NO_FALLBACK for entry in attempts)
        trip = RoundTrip(
            step=step,
            story=story,
            prompt=prompt,
            time=time,
            terms=terms,
            candidates=candidates,
            healthy=[] if is_excused else terms.admitted(working),
            fault=str(step.fails) if is_failing and step.fails else next(iter(failures.values()), ""),
            remaining_wait=step.retry_after - (self._providers.clock() - began) if is_everyone_limited_anew else 0,
            attempts=attempts,
            answer=answer,
            payloads=payloads,
            got=got,
            may_meet_a_breaker=self._environment.may_have_opened_a_breaker,
            has_left=has_left and any(entry.response and entry.response.stall for entry in attempts),
        )
        if turn.dispatch == "ok" and payloads and is_dispatched:
            tell(self._target, Response(turn=turn.number, payloads=tuple(payloads)))
        return _Sent(turn, trip, is_dispatched)

    def _backend_reply(self, attempt: Attempt) -> BackendReply:
        self._wait_until(attempt.time)
        return dispatch.backend_reply(self._providers, self._world.api, attempt, stream=self._is_streaming)

    def _wait_until(self, time: float) -> None:
        self._waited += max(time - self._now, 0)
        self._now = max(time, self._now)

    def _settle(self, sent: _Sent) -> None:
        turn = sent.turn
        self._target.handle(
            Settle(
                number=next(self._numbers),
                time=self._now,
                identity=turn.identity,
                turn=turn.number,
                dispatch="ok" if sent.trip.payloads else "failed",
            )
        )
        if sent.trip.payloads and sent.is_dispatched:
            tell(self._target, Response(turn=turn.number, payloads=tuple(sent.trip.payloads)))

    def _hardest_proposal(self, story: Story, candidates: Sequence[str]) -> str:
        """The next model in turn that cannot read this thread's state, or that is not the one that has just served."""
        everyone = list(self._world.backends)
        boundary = self._judge.memory.boundary
        last = story.last_answer.backend or self._last_served
        after = everyone.index(last) + 1 if last in everyone else 0
        in_turn = [name for name in everyone[after:] + everyone[:after] if name in candidates]
        return min(in_turn, key=lambda name: boundary(name) == boundary(last))

    def _could_serve(self, step: LiveStep, story: Story, backend: str) -> bool:
        boundary = self._judge.memory.boundary
        twins = {name for name in self._world.backends if boundary(name) == boundary(backend)}
        return self._providers.would_serve(
            backend, self._world.api, self._agent.body(self._agent.plainly(story, twins), step, may_reason=False)
        )


def _as_honoured(config: Config, target: Target) -> Config:
    """A router without these settings holds no reasoning, and may fail or hand off a loop whose backend is down."""
    tuning = config.tuning
    honours = target.capabilities.honours
    if "loop_failover" not in honours:
        tuning = replace(tuning, loop_failover="reject")
    if "tuning" not in honours:
        tuning = replace(tuning, reasoning_state="strip")
    return replace(config, tuning=tuning)


def _dispatch_of(step: LiveStep, healthy: Sequence[str], *, is_failing: bool) -> Literal["ok", "failed", "pending"]:
    if not is_failing:
        return "pending" if step.overlaps else "ok"
    # A backend has accepted the request by the time that its stream is cut.
    return "ok" if healthy and step.fails == "cut" else "failed"


def _tries(step: LiveStep, healthy: Sequence[str]) -> tuple[bool, ...]:
    """For each time that the agent may send a request, whether backends fail it."""
    if step.fails and healthy:
        return (True,) if step.gives_up else (True, False)
    return (not healthy,)
