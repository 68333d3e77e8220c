"""A set of backends that share one record of what was issued, and one journal. No transport."""

import math
import time
from collections import defaultdict, deque
from collections.abc import Callable, Mapping

from msgspec import Struct, field
from msgspec.structs import replace

from harness.providers.apis import APIS, parts_of, reply_parts
from harness.providers.cache import PrefixCache
from harness.providers.chat import deepseek_events
from harness.providers.drafts import Favourite, draft
from harness.providers.errors import Wording, wording_of
from harness.providers.events import framed
from harness.providers.issued import BackendContext, Issued
from harness.providers.limits import check_betas, check_limits, prompt_tokens
from harness.providers.pacing import Pacing, Stall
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
    json_bytes,
    mapping,
    merged,
    of_kind,
    string,
)
from harness.providers.waits import quota_headers

_ISSUABLE = ("call", "reasoning", "item", "held", "file")
STREAM_FAILURES = ("stream_error", "error_after_opening", "error_after_output", "cut", "unfinished")
_WITHOUT_WORDS = ("silence", "hang", "cut", "unfinished")
_PLAIN_REPLY = Reply()
_ERRORS = {
    "400": ("The temperature is out of range.", "invalid_value"),
    "429": ("Rate limit reached.", "rate_limit_exceeded"),
    "500": ("Internal server error.", None),
}


class FaultScript(Struct, frozen=True, kw_only=True):
    """What the backends do with the requests that come next."""

    reply: Reply | None = None
    failures: Mapping[str, Failure] = {}
    """How each backend fails, by its name."""
    retry_after: int = 0
    """A backend that answers 429 says to wait so many seconds. It stays limited that long, whatever comes next."""
    wording: Wording | None = None
    """What a backend that fails says, in place of its usual error."""
    client_api: Api | None = None
    """The API in which the reply's own fields are written. A backend of another has none of them."""
    delay_seconds: float = 0
    """How long a backend takes before it answers, over HTTP."""
    is_endless: bool = False
    """Whether a stream goes on until its client leaves."""
    pacing: Pacing = field(default_factory=Pacing)


class Response(Struct, frozen=True):
    status: int
    """0 for no answer at all."""
    payloads: list[Json]
    """The body, or a stream's events."""
    is_stream: bool = False
    is_whole: bool = True
    """Whether a stream gets to its end."""
    is_cut: bool = False
    """Whether the connection breaks after the last payload."""
    headers: dict[str, str] = {}
    stall: Stall = ""

    def frames(self, api: Api, *, as_array: bool = False) -> list[bytes]:
        """The body as it is written. Without `alt=sse`, Gemini streams one array."""
        if not self.is_stream:
            return list(map(json_bytes, self.payloads))
        if as_array:
            entries = [json_bytes(payload, indent=2) for payload in self.payloads]
            frames = [(b"\n,\r\n" if place else b"[") + entry for place, entry in enumerate(entries)]
            if self.is_cut:
                return frames
            return [*frames, b"\n]"] if frames else [b"[", b"\n]"]
        if api == "gemini":
            return [framed(payload).replace(b"\n", b"\r\n") for payload in self.payloads]
        ending = [b"data: [DONE]\n\n"] if api == "openai-chat" and self.is_whole else []
        return [*map(framed, self.payloads), *ending]


class Entry(Struct, kw_only=True):
    """One attempt, as the journal has it."""

    backend: str
    api: Api
    body: Json
    headers: Mapping[str, str] = {}
    """The request's headers, with their names in lower case."""
    model: str = ""
    """The model that the request asks for."""
    history: list[Part] = []
    """What arrived, with any stored history that it refers to, and with each part's issuer."""
    lost: list[Part] = []
    """The parts that the backend could not use, although it answered."""
    refusal: RefusalError | None = None
    failure: Failure | None = None
    error: RefusalError | None = None
    """What the backend said of its failure, if anything."""
    time: float = 0
    limited_until: float = 0
    """The end of the wait that the backend asked for, or 0."""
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

        `default` is the backend for any name that `backends` lacks.

        `journal` is how many entries are kept until they are taken.
        """
        self._default = default or Backend()
        self.backends = backends
        self.script = FaultScript()
        self._checks = checks
        self.issued = Issued(seed)
        self.journal: deque[Entry] = deque(maxlen=journal)
        self.clock = clock
        self.favourite = Favourite()
        self.asked: set[tuple[str, Api]] = set()
        """The backends that have ever had a request, and in which APIs."""
        self._caches: defaultdict[str, PrefixCache] = defaultdict(PrefixCache)
        self._limits: dict[str, tuple[FaultScript, float]] = {}
        """The script that began each backend's rate limit, and the time at which that ends."""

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
        """`model` is the one that the path names, for a body that names none."""
        context = self.context(backend)
        entry = Entry(backend=backend, api=api, body=body, headers=headers or {}, lost=context.lost, time=self.clock())
        entry.model = model or string(body, "model")
        self.journal.append(entry)
        self.asked.add((backend, api))
        self._follow_the_script(entry)
        response = self._respond(entry, context, stream=stream)
        if entry.error and (wording := self._wording(entry)):
            response = _reworded(response, wording)
        entry.response = _as_scripted(entry, response, self.script)
        return entry.response

    def note_refusal(
        self, backend: str, api: Api, body: Json, headers: Mapping[str, str], refusal: RefusalError
    ) -> None:
        """Journals a request that a platform refused before its model saw it."""
        entry = Entry(backend=backend, api=api, body=body, headers=headers, refusal=refusal, time=self.clock())
        entry.history = self._attributed(parts_of(api, body))
        entry.response = Response(refusal.status, [APIS[api].error(refusal, "openai")])
        self.journal.append(entry)
        self.asked.add((backend, api))

    def _respond(self, entry: Entry, context: BackendContext, *, stream: bool) -> Response:
        api = entry.api
        body = entry.body
        adapter = APIS[entry.api]
        # A backend that hangs has its answer ready, so that it can end the wait without causing a retry.
        begins_to_answer = entry.failure == "hang" or (stream and entry.failure in STREAM_FAILURES)
        if entry.failure and not begins_to_answer:
            return _failed(entry, "openai" if self._wording(entry) else context.backend.dialect)
        if entry.error and entry.failure == "stream_error":
            return Response(200, adapter.stream_errors(entry.error, []), is_stream=True)
        try:
            entry.history = self._attributed(adapter.read(body))
            if api == "anthropic-messages":
                check_betas(entry.headers, context.backend)
            if self._checks:
                _check(api, body, entry.history, context)
        except RefusalError as refusal:
            entry.refusal = refusal
            entry.failure = None
            entry.error = None
            return Response(refusal.status, [adapter.error(refusal, context.backend.dialect)])
        whole = adapter.answer(body, self._draft(entry, context), context)
        entry.whole = whole
        entry.reply = self.learn(context.name, api, body, entry.history, whole)
        if entry.failure in STREAM_FAILURES:
            return _broken_off(entry, adapter.events(whole))
        if not stream:
            return Response(200, [whole])
        if (api, context.backend.dialect) == ("openai-chat", "deepseek"):
            return Response(200, deepseek_events(whole), is_stream=True)
        return Response(200, adapter.events(whole) + adapter.trailers(body, whole), is_stream=True)

    def is_limited(self, backend: str) -> bool:
        return backend in self._limits and self.clock() < self._limits[backend][1]

    def learn(self, backend: str, api: Api, body: Json, history: list[Part], whole: Json) -> list[Part]:
        """Records a response as the backend's own, and returns its parts. A new upload becomes the backend's too."""
        context = self.context(backend)
        reply = reply_parts(api, whole)
        for part in of_kind(history, "file"):
            if not self.issued.find(part):
                context.register(part)
        for part in reply:
            part.issuer = backend
            if part.kind in _ISSUABLE:
                context.register(part)
        APIS[api].note_issued(body, history, whole, reply, context)
        return reply

    def would_serve(self, backend: str, api: Api, body: Json) -> bool:
        """Whether the backend would accept the body and lose nothing. This adds no entry to the journal."""
        context = self.context(backend)
        try:
            _check(api, body, APIS[api].read(body), context)
        except RefusalError:
            return False
        return not context.lost

    def take_journal(self) -> list[Entry]:
        return [self.journal.popleft() for _ in range(len(self.journal))]

    def context(self, backend: str) -> BackendContext:
        return BackendContext(self.issued, backend, self.backends.get(backend, self._default))

    def _follow_the_script(self, entry: Entry) -> None:
        backend = entry.backend
        script = self.script
        entry.failure = script.failures.get(backend)
        if entry.failure == "429" and script.retry_after:
            entry.failure = None
            if backend not in self._limits or self._limits[backend][0] is not script:
                self._limits[backend] = script, entry.time + script.retry_after
        if self.is_limited(backend):
            entry.failure = "429"
            entry.limited_until = self._limits[backend][1]
        if not entry.failure or entry.failure in _WITHOUT_WORDS:
            return
        if wording := self._wording(entry):
            entry.error = RefusalError("outage", wording.message, status=wording.status)
        else:
            status = int(entry.failure) if entry.failure.isdigit() else APIS[entry.api].OVERLOADED
            message, code = _ERRORS.get(entry.failure, ("Overloaded.", None))
            entry.error = RefusalError("outage", message, status=status, code=code)

    def _wording(self, entry: Entry) -> Wording | None:
        if entry.failure == "no_credit" or entry.failure == "safety":
            return wording_of(entry.failure, entry.api)
        return self.script.wording

    def _attributed(self, parts: list[Part]) -> list[Part]:
        for part in of_kind(parts, *_ISSUABLE):
            issue = self.issued.find(part)
            part.issuer = issue.backend if issue else ""
        return parts

    def _draft(self, entry: Entry, context: BackendContext) -> Output:
        entry.ask = APIS[entry.api].ask(entry.body)
        entry.prompt_tokens = prompt_tokens(entry.history)
        entry.cached_tokens = self._caches[context.name].use(entry.history, entry.time)
        ask = entry.ask if self._checks else replace(entry.ask, reasons=True)
        output = draft(ask, entry.history, self.script.reply, self.favourite, context.serial("", 8))
        reply = self.script.reply
        output = replace(output, shows_thought=reply is not None)
        if reply and (counts := reply.usage):
            return replace(
                output,
                prompt_tokens=counts.input,
                cached_tokens=counts.cached,
                tokens=counts.output,
                reasoning_tokens=counts.reasoning,
                has_scripted_usage=True,
            )
        return replace(output, prompt_tokens=entry.prompt_tokens, cached_tokens=entry.cached_tokens)


def _as_scripted(entry: Entry, response: Response, script: FaultScript) -> Response:
    """Gives the response the headers, the fields and the pace that the script asks for."""
    reply = script.reply or _PLAIN_REPLY
    if script.client_api not in (None, entry.api):
        reply = replace(reply, fields={})
    if reply.quota or reply.headers:
        quota = quota_headers(entry.api) if reply.quota else {}
        response = replace(response, headers=response.headers | quota | reply.headers)
    if entry.failure == "hang":
        return replace(response, stall="before_answer")
    if not entry.is_served:
        return response
    if reply.fields:
        response = replace(response, payloads=[*response.payloads[:-1], merged(response.payloads[-1], reply.fields)])
    if response.is_stream and (script.is_endless or reply.trickles):
        return replace(response, stall="endless" if script.is_endless else "before_last_output")
    return response


def _check(api: Api, body: Json, history: list[Part], context: BackendContext) -> None:
    APIS[api].check(body, history, context)
    check_limits(api, body, history, context.backend)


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
    adapter = APIS[entry.api]
    sent = events[: adapter.OPENING_EVENTS if entry.failure == "error_after_opening" else -adapter.CLOSING_EVENTS]
    sent += adapter.stream_errors(entry.error, sent) if entry.error else []
    return Response(200, sent, is_stream=True, is_whole=False, is_cut=entry.failure == "cut")
