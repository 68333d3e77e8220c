"""Notes each request of a live conversation in a few words, so that a failure can be told as a story."""

import json
import re
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from harness.corpus.steps.live import LiveStep
from harness.providers.emulator import Entry
from harness.providers.events import events_in
from harness.providers.parts import Api, of_kind
from harness.replay.failures import Failure, with_evidence
from harness.replay.live.judge import RoundTrip
from harness.report.evidence import Evidence, Passed, RequestTold, Traffic, Visit
from harness.support.text import counted, quoted
from harness.targets import BackendReply

_MAX_ERROR = 300
_MAX_TEXT = 1000
_MAX_ENTRIES = 200
_MAX_DEPTH = 20
_FAULTS = {
    "silence": "no answer",
    "stream_error": "an error event",
    "error_after_opening": "an error after the opening events",
    "error_after_output": "an error after some output",
    "cut": "a stream that is cut",
    "unfinished": "a stream without its last event",
    "hang": "it hangs",
    "no_credit": "its account has no credit",
    "safety": "a safety block",
}
_ABOUT_RETRIES_AND_QUOTAS = re.compile("retry|ratelimit")


class Transcript:
    def __init__(self, scenario: str, api: Api, backends: Sequence[str], clean: Callable[[str], str]) -> None:
        """`clean` takes out of a text whatever must not be shown."""
        self._scenario = scenario
        self._backends = tuple(backends)
        self._clean = clean
        self._api = api
        self._backend_api = ""
        self._requests: list[RequestTold] = []
        self._latest: deque[tuple[str, RoundTrip]] = deque(maxlen=2)
        """What goes wrong in a request often began in the answer before it."""

    def note(self, step: LiveStep, trip: RoundTrip) -> None:
        self._latest.append((step.id, trip))
        self._backend_api = trip.attempts[-1].api if trip.attempts else self._backend_api
        self._requests.append(
            RequestTold(
                step=step.id,
                thread=step.thread,
                agent=self._action(step, trip),
                issuer=trip.story.last_answer.backend,
                visits=tuple(map(self._visit, trip.attempts)),
                error=self._clean(_in_place_of_an_answer(trip))[:_MAX_ERROR] if trip.got is None else "",
            )
        )

    def explained(self, failures: Sequence[Failure]) -> list[Failure]:
        """Adds the evidence to the failures of the request that was noted last."""
        if not failures:
            return []
        story = Evidence(
            scenario=self._scenario,
            step=self._requests[-1].step,
            backends=self._backends,
            requests=tuple(self._requests),
            failures=(),
            remedy="",
            client_api=self._api,
            backend_api=self._backend_api,
            traffic=tuple(self._traffic(*one) for one in self._latest),
        )
        return with_evidence(failures, story, self._clean)

    def _action(self, step: LiveStep, trip: RoundTrip) -> str:
        story = trip.story
        added = story.passages[-1].parts
        actions = [f"says {quoted(self._clean(part.text))}" for part in of_kind(added, "user")[:1]]
        if results := of_kind(added, "result"):
            caller = f" for {trip.issuer}" if trip.issuer else ""
            actions.insert(0, f"returns {counted(len(results), 'tool result')}{caller}")
        actions += ["attaches a file"] if of_kind(added, "file") else []
        actions += ["shows an image"] if of_kind(added, "image") else []
        actions += [f"adds a {role} message" for role in ("system", "developer") if getattr(step, role)]
        actions += ["adds entries of its own"] if step.messages else []
        notes = [f"in the thread {step.thread}"] if step.thread != "main" else []
        notes += [f"going back to {step.after or step.again}"] if step.after or step.again else []
        notes += ["with previous_response_id"] if step.stored and story.last_answer.backend else []
        notes += ["asking for the second model"] if step.side_call else []
        notes += [f"setting {', '.join(step.settings)}"] if step.settings else []
        notes += ["asking for a stream"] if step.stream else []
        return ", ".join([" and ".join(actions), *notes])

    def _visit(self, entry: Entry) -> Visit:
        if entry.refusal:
            error = self._clean(f"{entry.refusal.status}: {entry.refusal.message}")[:_MAX_ERROR]
            return Visit(backend=entry.backend, result="refused", error=error)
        if entry.limited_until:
            return Visit(backend=entry.backend, result="failed", error="429 with Retry-After")
        if entry.failure:
            return Visit(backend=entry.backend, result="failed", error=_FAULTS.get(entry.failure, entry.failure))
        return served_visit(entry)

    def _traffic(self, step: str, trip: RoundTrip) -> Traffic:
        reply = trip.relayed or BackendReply(status=0)
        at_backends = (
            Passed(
                where=f"{entry.backend} ({entry.api})",
                request=self._shortened(entry.body),
                status=0 if entry.failure == "hang" else entry.response.status,
                response=[] if entry.failure == "hang" else self._shortened(entry.response.payloads),
                request_headers=self._headers(entry.headers, trip.step.headers),
                response_headers=self._headers(entry.response.headers, trip.step.reply.headers),
                breaks=entry.response.is_cut or not entry.response.status,
            )
            for entry in trip.attempts
            if entry.response
        )
        got = events_in(reply.body.encode(errors="replace"))
        if reply.body and not got:
            got = [_parsed(reply.body)]
        client = Passed(
            where="client",
            request=self._shortened(trip.original.body),
            status=reply.status,
            response=self._shortened(got if trip.relayed else list(trip.payloads)),
            request_headers=self._headers(trip.step.headers, trip.step.headers),
            response_headers=self._headers(reply.headers, trip.step.reply.headers),
            breaks=reply.breaks,
        )
        return Traffic(step=step, client=client, backends=tuple(at_backends))

    def _headers(self, headers: Mapping[str, str], scripted: Collection[str]) -> dict[str, str]:
        """Only the headers that matter are shown, since any other may hold a key."""
        shown = [name for name in headers if name in scripted or _ABOUT_RETRIES_AND_QUOTAS.search(name)]
        return {self._shortened(name): self._shortened(headers[name]) for name in shown}

    def _shortened(self, value: Any, depth: int = _MAX_DEPTH) -> Any:
        if isinstance(value, str):
            text = self._clean(value).encode(errors="backslashreplace").decode()
            return text if len(text) <= _MAX_TEXT else f"{text[:_MAX_TEXT]}... ({len(text):,} characters)"
        if isinstance(value, dict | list) and not depth:
            return "..."
        if isinstance(value, dict):
            return {self._shortened(name): self._shortened(inner, depth - 1) for name, inner in value.items()}
        if isinstance(value, list):
            return [self._shortened(inner, depth - 1) for inner in value[:_MAX_ENTRIES]]
        return value


def served_visit(entry: Entry) -> Visit:
    issued = ["reasoning"] if of_kind(entry.reply, "reasoning") else []
    if calls := of_kind(entry.reply, "call"):
        issued.append(counted(len(calls), "tool call"))
    return Visit(backend=entry.backend, result="served", issued=tuple(issued))


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _in_place_of_an_answer(trip: RoundTrip) -> str:
    if trip.has_left:
        return "the first output, and leaves" if trip.step.leaves else "nothing, and leaves"
    if (reply := trip.relayed) is None:
        return "an error"
    if reply.breaks:
        return f"HTTP {reply.status}, and then a connection that breaks" if reply.status else "a connection that breaks"
    words = " ".join(reply.body[:4096].split())
    return "HTTP 200, but no whole stream" if reply.status == 200 else f"HTTP {reply.status}: {words}"
