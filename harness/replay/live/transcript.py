"""Notes each request of a live conversation in a few words, so that a failure can be told as a story."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from harness.corpus.steps.live import LiveStep
from harness.providers.emulator import Entry
from harness.providers.parts import of_kind
from harness.replay.failures import Failure, Invariant
from harness.replay.live.judge import RoundTrip
from harness.report.evidence import Evidence, RequestTold, Visit
from harness.support.text import counted, quoted

_LONGEST_ERROR = 300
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

    def note(self, step: LiveStep, trip: RoundTrip, got: str) -> None:
        """`got` is what the client got in place of an answer, if that is known."""
        self._requests.append(
            RequestTold(
                step=step.id,
                thread=step.thread,
                agent=self._action(step, trip),
                issuer=trip.story.last_answer.backend,
                visits=tuple(map(self._visit, trip.attempts)),
                error=self._clean(got or "an error")[:_LONGEST_ERROR] if trip.got is None else "",
            )
        )

    def with_evidence(self, failures: Sequence[Failure], trip: RoundTrip) -> tuple[Failure, ...]:
        if not failures:
            return ()
        evidence = Evidence(
            scenario=self._scenario,
            step=self._requests[-1].step,
            backends=self._backends,
            requests=tuple(self._requests),
            failures=tuple(self._clean(failure.message) for failure in failures),
            remedy=self._remedy({failure.invariant for failure in failures}, trip),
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

    def _remedy(self, broken: set[str], trip: RoundTrip) -> str:
        foreign = {
            part.kind
            for entry in trip.attempts
            for part in entry.history
            if part.issuer not in ("", entry.backend) and (entry.refusal or part in entry.lost)
        }
        failed_over = any(len({visit.backend for visit in one.visits}) > 1 for one in self._requests[:-1])
        limits = {entry.refusal.rule for entry in trip.attempts if entry.refusal} & {"capability", "context-window"}
        remedies = (
            (
                limits or broken & {Invariant.CONSTRAINTS_HOLD, Invariant.ROLE_HOLDS},
                "before any other rule, leave out the models that the request's size, needs and constraints rule out.",
            ),
            (Invariant.FAILOVER_IS_ORDERLY in broken, "fail a tool loop over inside its boundary first."),
            (
                Invariant.COMPACTION_KEEPS in broken,
                "drop whole rounds, oldest first, and keep the prompt, the task, loaded tools and the newest round.",
            ),
            (
                Invariant.TOOL_LOOP_STAYS in broken and failed_over,
                "after a failover, keep the conversation on the backend that answered until its tool loop ends.",
            ),
            (
                Invariant.TOOL_LOOP_STAYS in broken,
                "send a tool result to the backend that made the call. Pin by a session header, or better, "
                "by the call's id.",
            ),
            (
                foreign & {"held", "file"} or (trip.is_stored and Invariant.ACCEPTED in broken),
                "a stored response or an upload exists on one backend only. Send the request there, and fail it "
                "while that backend is down.",
            ),
            (
                foreign & {"reasoning", "item"},
                "reasoning can be read only by its issuer. Keep the conversation there, or remove the other "
                "backends' reasoning and item ids when it moves.",
            ),
            (Invariant.ACCEPTED in broken, "change the history only as the chosen provider's rules demand."),
            (
                Invariant.HISTORY_INTACT in broken,
                "pass on every text, call and result, and give a backend all of its own reasoning.",
            ),
            (
                Invariant.LIMIT_IS_RESPECTED in broken,
                "go to another backend, or wait for as long as Retry-After says, or give the client the 429.",
            ),
            (
                Invariant.BAD_REQUEST_STOPS in broken,
                "give a 400 to the client at once: no backend will like it better.",
            ),
            (
                Invariant.BROKEN_STREAM_SHOWS in broken,
                "when a stream stops before its last event, send an error event or break the client's connection.",
            ),
            (Invariant.ERROR_IS_PASSED_ON in broken, "give the client the backend's status, body and Retry-After."),
            (Invariant.FAILS_CLEANLY in broken, "when no backend has given a whole answer, give the client an error."),
            (
                Invariant.SERVED in broken and (trip.served or trip.got is not None),
                "pass the backend's answer on whole, in the form that the client asked for.",
            ),
            (
                Invariant.SERVED in broken,
                "nothing ties this request to a backend that is down, so try a healthy one, without foreign reasoning.",
            ),
        )
        return next((remedy for applies, remedy in remedies if applies), "")
