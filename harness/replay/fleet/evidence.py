"""Builds the evidence for a fleet's breach of a law, in the same form as for any live scenario."""

from collections.abc import Sequence

from harness.corpus.model import Scenario
from harness.replay.failures import Failure, Invariant, missed, with_evidence
from harness.replay.fleet.journal import ClientCall, Send
from harness.replay.live.transcript import served_visit
from harness.report.evidence import Evidence, RequestTold, Visit
from harness.support.text import quoted

_MAX_REQUESTS = 50
_CAUSES = {
    Invariant.NO_CHANGE_WITHOUT_REASON: "edits-without-reason",
    Invariant.NO_NEEDLESS_FAILURE: "fails-needlessly",
    Invariant.SENT_WHERE_IT_BELONGS: "misroutes-request",
    Invariant.COST_IS_BOUNDED: "costs-too-much",
    Invariant.ACCEPTED: "sends-foreign-reasoning",
    Invariant.LIMIT_IS_RESPECTED: "ignores-retry-after",
    Invariant.FAILOVER_IS_ORDERLY: "fails-over-in-a-loop",
}


def explained(
    failures: Sequence[Failure], scenario: Scenario, journal: list[ClientCall], call: ClientCall
) -> tuple[Failure, ...]:
    """The evidence includes other conversations, since they share the backends' health."""
    assert scenario.world
    calls = journal[: journal.index(call) + 1]
    story = Evidence(
        scenario=scenario.id,
        step=call.step.id,
        backends=tuple(scenario.world.backends),
        requests=tuple(map(_told, calls[-_MAX_REQUESTS:])),
        failures=(),
        remedy="",
        client_api=scenario.world.api,
        backend_api=scenario.world.api,
    )
    named = [
        failure._replace(cause=_CAUSES[Invariant(failure.invariant)] if failure.invariant else missed(failure))
        for failure in failures
    ]
    return tuple(with_evidence(named, story))


def _told(call: ClientCall) -> RequestTold:
    actions = [f"returns a tool result for {call.last_answer.backend}"] if call.is_loop else []
    actions += [f"says {quoted(words)}" for words in call.words[:1]]
    notes = [f"at {call.began:.2f} s", f"asking replica {call.replica} for {call.route_name}"]
    notes += ["with previous_response_id"] if call.is_held else []
    notes += ["as a stream"] if call.step.stream else []
    endings = {
        "answer": "HTTP 200, but no whole answer",
        "error": f"HTTP {call.status}: {call.received[:300].decode(errors='replace')}",
        "broken": "a connection that breaks",
        "left": f"nothing in {call.ended - call.began:.0f} s, and leaves",
    }
    return RequestTold(
        step=call.step.id,
        thread=call.thread,
        agent=", ".join([" and ".join(actions) or "goes on", *notes]),
        issuer=call.last_answer.backend,
        visits=tuple(map(_visit, call.sends)),
        error=endings[call.ending] if call.answer is None else "",
    )


def _visit(send: Send) -> Visit:
    if refusal := send.entry.refusal:
        return Visit(backend=send.backend, result="refused", error=f"{refusal.status}: {refusal.message}")
    if not send.is_answered:
        wait = f", for {send.wait} s" if send.wait else ""
        return Visit(backend=send.backend, result="failed", error=(send.failure or "too slow for its client") + wait)
    return served_visit(send.entry)
