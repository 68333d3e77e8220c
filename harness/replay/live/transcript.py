"""Notes each request of a live conversation in a few words, so that a failure can be told as a story."""

import json
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from harness.corpus.steps.live import LiveStep
from harness.providers.emulator import Entry
from harness.providers.events import events_in
from harness.providers.parts import of_kind
from harness.replay.failures import Failure
from harness.replay.live.judge import RoundTrip
from harness.replay.live.remedies import remedy_for
from harness.report.evidence import Evidence, Passed, RequestTold, Traffic, Visit
from harness.support.text import counted, quoted
from harness.targets import BackendReply

_LONGEST_ERROR = 300
_LONGEST_TEXT = 1000
_MOST_ENTRIES = 200
_DEEPEST = 20
_CUES = {
    "silence": "no answer",
    "stream_error": "an error event",
    "error_after_opening": "an error after the opening events",
    "error_after_output": "an error after some output",
    "cut": "a stream that is cut",
    "unfinished": "a stream without its last event",
}


class Transcript:
    def __init__(self, scenario: str, backends: Sequence[str], clean: Callable[[str], str]) -> None:
        """`clean` takes out of a text whatever must not be shown."""
        self._scenario, self._backends, self._clean = scenario, tuple(backends), clean
        self._requests: list[RequestTold] = []
        self._latest: deque[tuple[str, RoundTrip]] = deque(maxlen=2)
        """What goes wrong in a request often began in the answer before it."""

    def note(self, step: LiveStep, trip: RoundTrip) -> None:
        self._latest.append((step.id, trip))
        self._requests.append(
            RequestTold(
                step=step.id,
                thread=step.thread,
                agent=self._action(step, trip),
                issuer=trip.story.last_answer.backend,
                visits=tuple(map(self._visit, trip.attempts)),
                error=self._clean(_in_place_of_an_answer(trip.relayed))[:_LONGEST_ERROR] if trip.got is None else "",
            )
        )

    def with_evidence(self, failures: Sequence[Failure], trip: RoundTrip) -> tuple[Failure, ...]:
        if not failures:
            return ()
        has_failed_over = any(len({visit.backend for visit in one.visits}) > 1 for one in self._requests[:-1])
        evidence = Evidence(
            scenario=self._scenario,
            step=self._requests[-1].step,
            backends=self._backends,
            requests=tuple(self._requests),
            failures=tuple(self._clean(failure.message) for failure in failures),
            remedy=remedy_for(failures, trip, has_failed_over=has_failed_over),
            traffic=tuple(self._traffic(*one) for one in self._latest),
        )
        return (failures[0]._replace(evidence=evidence), *failures[1:])

    def _action(self, step: LiveStep, trip: RoundTrip) -> str:
        story = trip.story
        added = story.passages[-1].parts
        deeds = [f"says {quoted(self._clean(part.text))}" for part in of_kind(added, "user")[:1]]
        if results := of_kind(added, "result"):
            deeds.insert(0, f"returns {counted(len(results), 'tool result')} for {story.last_answer.backend}")
        deeds += ["attaches a file"] if of_kind(added, "file") else []
        deeds += ["shows an image"] if of_kind(added, "image") else []
        notes = [f"in the thread {step.thread}"] if step.thread != "main" else []
        notes += [f"going back to {step.after or step.again}"] if step.after or step.again else []
        notes += ["with previous_response_id"] if step.stored and story.last_answer.backend else []
        notes += ["asking for the second model"] if step.side_call else []
        notes += ["asking for a stream"] if step.stream else []
        return ", ".join([" and ".join(deeds), *notes])

    def _visit(self, entry: Entry) -> Visit:
        visit = Visit(backend=entry.backend, result="served")
        if entry.refusal:
            error = self._clean(f"{entry.refusal.status}: {entry.refusal.message}")[:_LONGEST_ERROR]
            return replace(visit, result="refused", error=error)
        if entry.limited_until:
            return replace(visit, result="failed", error="429 with Retry-After")
        if entry.failure:
            return replace(visit, result="failed", error=_CUES.get(entry.failure, entry.failure))
        issued = ["reasoning"] if of_kind(entry.reply, "reasoning") else []
        issued += [counted(len(calls), "tool call")] if (calls := of_kind(entry.reply, "call")) else []
        return replace(visit, issued=tuple(issued))

    def _traffic(self, step: str, trip: RoundTrip) -> Traffic:
        """Without headers, which hold keys."""
        reply = trip.relayed or BackendReply(status=0)
        at_backends = (
            Passed(
                where=f"{entry.backend} ({entry.api})",
                request=self._shortened(entry.body),
                status=entry.response.status,
                response=self._shortened(entry.response.payloads),
            )
            for entry in trip.attempts
            if entry.response
        )
        got = events_in(reply.body.encode(errors="replace")) or [_parsed(reply.body)]
        client = Passed(
            where="client",
            request=self._shortened(trip.original.body),
            status=reply.status,
            response=self._shortened(got),
        )
        return Traffic(step=step, client=client, backends=tuple(at_backends))

    def _shortened(self, value: Any, depth: int = _DEEPEST) -> Any:
        if isinstance(value, str):
            text = self._clean(value).encode(errors="backslashreplace").decode()
            return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}... ({len(text):,} characters)"
        if isinstance(value, dict | list) and not depth:
            return "..."
        if isinstance(value, dict):
            return {self._shortened(name): self._shortened(inner, depth - 1) for name, inner in value.items()}
        return (
            [self._shortened(inner, depth - 1) for inner in value[:_MOST_ENTRIES]] if isinstance(value, list) else value
        )


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _in_place_of_an_answer(reply: BackendReply | None) -> str:
    if reply is None:
        return "an error"
    if reply.breaks:
        return "a connection that breaks"
    words = " ".join(reply.body[:4096].split())
    return "HTTP 200, but no whole stream" if reply.status == 200 else f"HTTP {reply.status}: {words}"
