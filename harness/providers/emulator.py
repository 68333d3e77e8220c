"""A set of backends that share one record of what was issued, and one journal. No transport, and no clock."""

import json
from collections import deque
from collections.abc import Mapping

from msgspec import Struct

from harness.providers.apis import APIS, reply_parts
from harness.providers.events import framed
from harness.providers.issued import Desk, Issued
from harness.providers.limits import check_limits
from harness.providers.parts import Api, Backend, Failure, Json, Output, Part, RefusalError, Reply, of_kind

_ISSUABLE = ("call", "reasoning", "item", "held", "file")


class Cue(Struct, frozen=True, kw_only=True):
    """What the backends do with the requests that come next."""

    reply: Reply | None = None
    failures: Mapping[str, Failure] = {}
    """By backend."""


class Response(Struct, frozen=True):
    status: int
    """0 for no answer at all."""
    payloads: list[Json]
    """The body, or a stream's events."""
    is_stream: bool = False
    is_cut: bool = False

    def frames(self, api: Api) -> list[bytes]:
        """The body as it is written."""
        if not self.is_stream:
            return [json.dumps(payload).encode() for payload in self.payloads]
        return [
            *map(framed, self.payloads),
            *([b"data: [DONE]\n\n"] if api == "openai-chat" and not self.is_cut else []),
        ]


class Entry(Struct, kw_only=True):
    """One attempt, as the journal has it."""

    backend: str
    api: Api
    body: Json
    history: list[Part] = []
    """What arrived, with any stored history that it refers to, and with each part's issuer."""
    lost: list[Part] = []
    """The parts that the backend could not use, although it answered."""
    refusal: RefusalError | None = None
    failure: Failure | None = None
    reply: list[Part] = []
    whole: Json = {}

    @property
    def is_served(self) -> bool:
        return not (self.refusal or self.failure)


class Providers:
    def __init__(
        self,
        backends: Mapping[str, Backend],
        seed: str = "",
        *,
        checks: bool = True,
        default: Backend | None = None,
        journal: int = 1000,
    ) -> None:
        """Without `checks`, any history of the right shape is accepted. `default` stands for any other name.

        `journal` is how many entries are kept until they are taken.
        """
        self._default = default or Backend()
        self.backends, self.cue, self._checks = backends, Cue(), checks
        self.issued = Issued(seed)
        self.journal: deque[Entry] = deque(maxlen=journal)

    def handle(self, backend: str, api: Api, body: Json, *, stream: bool) -> Response:
        speech, desk = APIS[api], self.desk(backend)
        entry = Entry(backend=backend, api=api, body=body, lost=desk.lost, failure=self.cue.failures.get(backend))
        self.journal.append(entry)
        if entry.failure == "silence" or (entry.failure == "cut" and not stream):
            return Response(0, [])
        if entry.failure == "stream_error" and stream:
            return Response(200, [speech.stream_error(_outage(529))], is_stream=True)
        if entry.failure and entry.failure != "cut":
            status = int(entry.failure) if entry.failure.isdigit() else 529
            return Response(status, [speech.error(_outage(status), desk.backend.dialect)])
        try:
            entry.history = self._attributed(speech.read(body))
            if self._checks:
                _check(api, body, entry.history, desk)
        except RefusalError as refusal:
            entry.refusal, entry.failure = refusal, None
            return Response(refusal.status, [speech.error(refusal, desk.backend.dialect)])
        whole = speech.answer(body, self._draft(api, body, entry.history, desk), desk)
        entry.whole, entry.reply = whole, self.learn(backend, api, body, entry.history, whole)
        events = speech.events(whole) if stream else [whole]
        return Response(200, events[:-1], True, True) if entry.failure else Response(200, events, stream)

    def learn(self, backend: str, api: Api, body: Json, history: list[Part], whole: Json) -> list[Part]:
        """Takes a response as the backend's own, and returns its parts. An upload is its first taker's."""
        desk, reply = self.desk(backend), reply_parts(api, whole)
        for part in of_kind(history, "file"):
            if not self.issued.find(part):
                desk.register(part)
        for part in reply:
            part.issuer = backend
            if part.kind in _ISSUABLE:
                desk.register(part)
        APIS[api].note_issued(body, history, whole, reply, desk)
        return reply

    def would_serve(self, backend: str, api: Api, body: Json) -> bool:
        """Whether it would accept the body and lose nothing. The journal is not told."""
        desk = self.desk(backend)
        try:
            _check(api, body, APIS[api].read(body), desk)
        except RefusalError:
            return False
        return not desk.lost

    def take_journal(self) -> list[Entry]:
        return [self.journal.popleft() for _ in range(len(self.journal))]

    def desk(self, backend: str) -> Desk:
        return Desk(self.issued, backend, self.backends.get(backend, self._default))

    def _attributed(self, parts: list[Part]) -> list[Part]:
        for part in of_kind(parts, *_ISSUABLE):
            part.issuer = issue.backend if (issue := self.issued.find(part)) else ""
        return parts

    def _draft(self, api: Api, body: Json, history: list[Part], desk: Desk) -> Output:
        """Unscripted, it reasons if asked to, calls the first declared tool once, and then answers."""
        reasons, tool = APIS[api].asks_for(body)
        reply, mark = self.cue.reply, desk.serial("", 8)
        if reply is None:
            spoken = of_kind(history, "user", "text", "result")
            answered = any(part.kind == "result" and part.message >= spoken[-1].message for part in spoken)
            reply, calls = Reply(reasons=reasons), [(tool, dict[str, str]())] if tool and not answered else []
        else:
            # No two scripted calls are alike, so the journal can tell them apart whatever becomes of their ids.
            calls = [(tool or "read", {"path": f"{mark}/{place}.py"}) for place in range(reply.calls)]
        return Output(
            f"Thinking about {mark}." if reply.reasons else "",
            reply.text or ("" if calls else f"Done with {mark}."),
            calls,
        )


def _check(api: Api, body: Json, history: list[Part], desk: Desk) -> None:
    APIS[api].check(body, history, desk)
    check_limits(api, body, history, desk.backend)


def _outage(status: int) -> RefusalError:
    messages = {429: "Rate limit reached.", 500: "Internal server error.", 529: "Overloaded."}
    return RefusalError("outage", messages[status], status=status)
