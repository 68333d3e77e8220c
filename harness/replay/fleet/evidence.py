"""Tells how a fleet came to a breach, in the words that any live scenario's failure has."""

from collections.abc import Sequence

from harness.corpus.model import Scenario
from harness.providers.parts import of_kind
from harness.replay.failures import Failure
from harness.replay.fleet.journal import Call, Send
from harness.report.evidence import Evidence, RequestTold, Visit
from harness.support.text import counted, quoted

_MOST_REQUESTS = 50


def with_evidence(
    failures: Sequence[Failure], scenario: Scenario, journal: list[Call], call: Call
) -> tuple[Failure, ...]:
    """Other conversations are told too, since they share the backends' health."""
    assert scenario.world
    calls = journal[: journal.index(call) + 1]
    evidence = Evidence(
        scenario=scenario.id,
        step=call.step.id,
        backends=tuple(scenario.world.backends),
        requests=tuple(map(_told, calls[-_MOST_REQUESTS:])),
        failures=tuple(failure.message for failure in failures),
        remedy=failures[0].remedy,
    )
    return (failures[0]._replace(evidence=evidence), *failures[1:])


def _told(call: Call) -> RequestTold:
    deeds = [f"returns a tool result for {call.last_answer.backend}"] if call.is_loop else []
    deeds += [f"says {quoted(words)}" for words in call.words[:1]]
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
        agent=", ".join([" and ".join(deeds) or "goes on", *notes]),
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
    issued = ["reasoning"] if of_kind(send.entry.reply, "reasoning") else []
    issued += [counted(len(calls), "tool call")] if (calls := of_kind(send.entry.reply, "call")) else []
    return Visit(backend=send.backend, result="served", issued=tuple(issued))
