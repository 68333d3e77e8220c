"""A set of backends that share one record of what was issued, and one journal. No transport."""

import json
import math
import time
from collections import defaultdict, deque
from collections.abc import Callable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from harness.providers.apis import APIS, reply_parts
from harness.providers.cache import PrefixCache
from harness.providers.drafts import Favourite, draft
from harness.providers.errors import Wording
from harness.providers.events import framed
from harness.providers.issued import Desk, Issued
from harness.providers.limits import check_limits, prompt_tokens
from harness.providers.parts import (
    Api,
    Ask,
    Backend,
    Failure,
    Json,
    Output,
    Part,
    RefusalError,
    Reply,
    mapping,
    of_kind,
)

_ISSUABLE = ("call", "reasoning", "item", "held", "file")
STREAM_FAILURES = ("stream_error", "error_after_opening", "error_after_output", "cut", "unfinished")
_WITHOUT_WORDS = ("silence", "cut", "unfinished")
_ERRORS = {
    "400": ("The temperature is out of range.", "invalid_value"),
    "429": ("Rate limit reached.", "rate_limit_exceeded"),
    "500": ("Internal server error.", None),
}


class Cue(Struct, frozen=True, kw_only=True):
    """What the backends do with the requests that come next."""

    reply: Reply | None = None
    failures: Mapping[str, Failure] = {}
    """By backend."""
    retry_after: int = 0
    """A backend that answers 429 says to wait so many seconds. It is limited for that long, whatever the next cue."""
    wording: Wording | None = None
    """What a backend that fails says, in place of its usual error."""


class Response(Struct, frozen=True):
    status: int
    """0 for no answer at all."""
    payloads: list[Json]
    """The body, or a stream's events."""
    is_stream: bool = False
    is_whole: bool = True
    """Whether a stream gets to its end."""
    is_cut: bool = False
    """Whether the connection then breaks."""
    headers: dict[str, str] = {}

    def frames(self, api: Api, *, as_array: bool = False) -> list[bytes]:
        """The body as it is written. Without `alt=sse`, Gemini streams one array."""
        if not self.is_stream:
            return [json.dumps(payload).encode() for payload in self.payloads]
        if as_array:
            entries = [json.dumps(payload, indent=2).encode() for payload in self.payloads]
            frames = [(b"\n,\r\n" if place else b"[") + entry for place, entry in enumerate(entries)]
            return frames if self.is_cut else [*(frames or [b"["]), b"\n]"]
        if api == "gemini":
            return [framed(payload).replace(b"\n", b"\r\n") for payload in self.payloads]
        return [*map(framed, self.payloads), *([b"data: [DONE]\n\n"] if api == "openai-chat" and self.is_whole else [])]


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
    error: RefusalError | None = None
    """What it said of its failure, if anything."""
    time: float = 0
    limited_until: float = 0
    """The end of the wait that it asked for, if it did."""
    ask: Ask = Ask()
    prompt_tokens: int = 0
    cached_tokens: int = 0
    response: Response | None = None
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
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """Without `checks`, any history of the right shape is accepted, and a model may reason unasked.

        `default` stands for any other name.

        `journal` is how many entries are kept until they are taken.
        """
        self._default = default or Backend()
        self.backends, self.cue, self._checks = backends, Cue(), checks
        self.issued = Issued(seed)
        self.journal: deque[Entry] = deque(maxlen=journal)
        self.clock, self.favourite = clock, Favourite()
        self.asked: set[tuple[str, Api]] = set()
        """The backends that have ever had a request, and in which APIs."""
        self._caches: defaultdict[str, PrefixCache] = defaultdict(PrefixCache)
        self._limits: dict[str, tuple[Cue, float]] = {}
        """The cue that began each backend's rate limit, and the time at which that ends."""

    def handle(self, backend: str, api: Api, body: Json, *, stream: bool) -> Response:
        desk = self.desk(backend)
        entry = Entry(backend=backend, api=api, body=body, lost=desk.lost, time=self.clock())
        self.journal.append(entry)
        self.asked.add((backend, api))
        entry.response = self._respond(entry, desk, stream=stream)
        if entry.error and self.cue.wording:
            entry.response = _reworded(entry.response, self.cue.wording)
        return entry.response

    def _respond(self, entry: Entry, desk: Desk, *, stream: bool) -> Response:
        api, body, speech = entry.api, entry.body, APIS[entry.api]
        self._follow_the_cue(entry)
        if entry.failure and not (stream and entry.failure in STREAM_FAILURES):
            return _failed(entry, "openai" if self.cue.wording else desk.backend.dialect)
        if entry.error and entry.failure == "stream_error":
            return Response(200, speech.stream_errors(entry.error, []), is_stream=True)
        try:
            entry.history = self._attributed(speech.read(body))
            if self._checks:
                _check(api, body, entry.history, desk)
        except RefusalError as refusal:
            entry.refusal, entry.failure, entry.error = refusal, None, None
            return Response(refusal.status, [speech.error(refusal, desk.backend.dialect)])
        whole = speech.answer(body, self._draft(entry, desk), desk)
        entry.whole, entry.reply = whole, self.learn(desk.name, api, body, entry.history, whole)
        if entry.failure:
            return _broken_off(entry, speech.events(whole))
        return Response(200, speech.events(whole) + speech.trailers(body, whole) if stream else [whole], stream)

    def is_limited(self, backend: str) -> bool:
        return backend in self._limits and self.clock() < self._limits[backend][1]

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

    def _follow_the_cue(self, entry: Entry) -> None:
        backend, cue = entry.backend, self.cue
        entry.failure = cue.failures.get(backend)
        if entry.failure == "429" and cue.retry_after:
            entry.failure = None
            if backend not in self._limits or self._limits[backend][0] is not cue:
                self._limits[backend] = cue, entry.time + cue.retry_after
        if self.is_limited(backend):
            entry.failure, entry.limited_until = "429", self._limits[backend][1]
        if entry.failure and entry.failure not in _WITHOUT_WORDS:
            status = int(entry.failure) if entry.failure.isdigit() else APIS[entry.api].OVERLOADED
            message, code = _ERRORS.get(entry.failure, ("Overloaded.", None))
            entry.error = RefusalError("outage", message, status=status, code=code)
        if entry.error and cue.wording:
            entry.error = RefusalError("outage", cue.wording.message, status=cue.wording.status)

    def _attributed(self, parts: list[Part]) -> list[Part]:
        for part in of_kind(parts, *_ISSUABLE):
            part.issuer = issue.backend if (issue := self.issued.find(part)) else ""
        return parts

    def _draft(self, entry: Entry, desk: Desk) -> Output:
        entry.ask = APIS[entry.api].ask(entry.body)
        entry.prompt_tokens = prompt_tokens(entry.history)
        entry.cached_tokens = self._caches[desk.name].use(entry.history, entry.time)
        ask = entry.ask if self._checks else replace(entry.ask, reasons=True)
        output = draft(ask, entry.history, self.cue.reply, self.favourite, desk.serial("", 8))
        return replace(output, prompt_tokens=entry.prompt_tokens, cached_tokens=entry.cached_tokens)


def _check(api: Api, body: Json, history: list[Part], desk: Desk) -> None:
    APIS[api].check(body, history, desk)
    check_limits(api, body, history, desk.backend)


def _failed(entry: Entry, dialect: str) -> Response:
    if entry.error is None:
        return Response(0, [])
    wait = math.ceil(round(entry.limited_until - entry.time, 6))
    return Response(
        entry.error.status,
        [APIS[entry.api].error(entry.error, dialect)],
        headers={"retry-after": str(wait)} if entry.limited_until else {},
    )


def _reworded(response: Response, wording: Wording) -> Response:
    for payload in response.payloads:
        if error := mapping(payload, "error"):
            error |= wording.fields
        if error := mapping(payload, "response", "error"):
            error |= {"code": None} | wording.fields
    return replace(response, headers=response.headers | wording.headers)


def _broken_off(entry: Entry, events: list[Json]) -> Response:
    speech = APIS[entry.api]
    sent = events[: speech.OPENING_EVENTS if entry.failure == "error_after_opening" else -speech.CLOSING_EVENTS]
    sent += speech.stream_errors(entry.error, sent) if entry.error else []
    return Response(200, sent, is_stream=True, is_whole=False, is_cut=entry.failure == "cut")
