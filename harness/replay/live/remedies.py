"""What would mend a live failure. The first remedy that is true of the case is given."""

from collections.abc import Sequence

from harness.replay.failures import Failure, Invariant
from harness.replay.live.judge import RoundTrip

_OF_LIMITS = {"capability", "context-window"}
_OF_REASONING = ("signature", "reasoning", "thinking", "anthropic-chain")
_CARRY_REASONING = "carry the backend's reasoning and signatures to the client and back, unchanged."


def remedy_for(failures: Sequence[Failure], trip: RoundTrip, *, has_failed_over: bool) -> str:
    broken, served = {failure.invariant for failure in failures}, trip.served
    missed = {failure.path[-1] for failure in failures if failure.path}
    foreign = {
        part.kind
        for entry in trip.attempts
        for part in entry.history
        if part.issuer not in ("", entry.backend) and (entry.refusal or part in entry.lost)
    }
    rules = {entry.refusal.rule for entry in trip.attempts if entry.refusal}
    has_moved = any(entry.backend != trip.story.last_answer.backend for entry in trip.attempts)
    own = next((failure.remedy for failure in failures if failure.remedy), "")
    remedies = (
        (
            rules & _OF_LIMITS or broken & {Invariant.CONSTRAINTS_HOLD, Invariant.ROLE_HOLDS},
            "before any other rule, leave out the models that the request's size, needs and constraints rule out.",
        ),
        (
            Invariant.FAILOVER_IS_ORDERLY in broken,
            "while a tool loop's backend is down, use another of its boundary, or give the client the error.",
        ),
        (
            Invariant.COMPACTION_KEEPS in broken,
            "drop whole rounds, oldest first, and keep the prompt, the task, loaded tools and the newest round.",
        ),
        (
            Invariant.TOOL_LOOP_STAYS in broken and has_failed_over,
            "after a failover, keep the conversation on the backend that answered until its tool loop ends.",
        ),
        (
            Invariant.TOOL_LOOP_STAYS in broken,
            "send a tool result to the backend that made the call. Pin by session or, better, by the call's id.",
        ),
        (
            foreign & {"held", "file"} or (trip.is_stored and has_moved and Invariant.ACCEPTED in broken),
            "a stored response or an upload exists on one backend only. Send the request there, and fail it while "
            "that backend is down.",
        ),
        (
            foreign & {"reasoning", "item"} and trip.story.open_calls and has_moved,
            "a tool loop cannot go on without its reasoning, which only its issuer can read. Keep it there, and "
            "give the client the error while that backend is down.",
        ),
        (
            foreign & {"reasoning", "item"},
            "reasoning and item ids can be read only by their issuer. Keep the conversation there, or remove those "
            "of the other backends when it moves.",
        ),
        (
            any(word in rule for rule in rules for word in _OF_REASONING),
            _CARRY_REASONING,
        ),
        (Invariant.ACCEPTED in broken, "send the request in a form that the provider accepts: its error says how."),
        (own, own),
        (
            Invariant.HISTORY_INTACT in broken,
            _CARRY_REASONING,
        ),
        (
            Invariant.LIMIT_IS_RESPECTED in broken,
            "go to another backend, or wait for as long as Retry-After says, or give the client the 429.",
        ),
        (Invariant.BAD_REQUEST_STOPS in broken, "give a 400 to the client at once: no backend will like it better."),
        (
            Invariant.BROKEN_STREAM_SHOWS in broken,
            "when a stream stops before its last event, send an error event or break the client's connection.",
        ),
        (Invariant.ERROR_IS_PASSED_ON in broken, "give the client the backend's status, body and Retry-After."),
        (Invariant.FAILS_CLEANLY in broken, "when no backend has given a whole answer, give the client an error."),
        ("cached" in missed, "keep a conversation on one replica, for as long as that is healthy."),
        (
            not trip.attempts and trip.got is None,
            "the router gave this error by itself, and asked no backend. If every request gets it, check the url, the "
            "model and the key, and that the upstreams point at the backends.",
        ),
        (
            Invariant.SERVED in broken and served,
            "pass the backend's answer on whole, in the form that the client asked for.",
        ),
        (
            Invariant.SERVED in broken,
            "nothing ties this request to the backend that failed, so try a healthy one, without foreign reasoning.",
        ),
    )
    return next((remedy for applies, remedy in remedies if applies), "")
