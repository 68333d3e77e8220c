"""Faults in side calls, compaction, outcome reports and prompt tracing."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from harness.audit.faults.seeding import Fault, alters, mishandles, misreads, remodels
from harness.targets import Compact, Report, SideCall, Turn

Real = Callable[[Any], Any]


def _borrows(call: SideCall, real: Real) -> Any:
    made = real(call)
    return replace(made, model=made.model or call.candidates[0])


def _leaves_unstamped(call: SideCall, real: Real) -> Any:
    made = real(call)
    return replace(made, events=tuple({"type": event["type"]} for event in made.events))


def _takes_ownership(call: SideCall, real: Real) -> Any:
    answer = real(call)
    if model := answer.model:
        own: dict[str, Any] = {
            "candidates": (model,),
            "proposal": model,
            "scores": {model: 1.0},
            "mode": "bypass",
            "messages": (),
        }
        real(Turn(number=call.number, time=call.time, identity=call.identity, **own))
    return answer


def _ignores_call_ids(compact: Compact, real: Real) -> Any:
    """Groups nothing, so a result can outlive its call."""
    unpaired = tuple(
        replace(m, tool_call_id=f"result-{m.tool_call_id}") if m.role == "tool" else m for m in compact.messages
    )
    made = real(replace(compact, messages=unpaired))
    view = tuple((at, replace(message, tool_call_id=compact.messages[at].tool_call_id)) for at, message in made.view)
    return replace(made, view=view)


def _trusts_manifest(turn: Turn) -> Turn:
    return replace(turn, system="\n".join(segment.text for segment in turn.manifest)) if turn.manifest else turn


def _sorts_manifest(turn: Turn) -> Turn:
    if not turn.manifest:
        return turn
    return replace(turn, manifest=tuple(sorted({part.id: part for part in turn.manifest}.values(), key=lambda s: s.id)))


FAULTS = (
    Fault("borrows-a-vendor", "safeguards", "a side call whose proposal is another vendor's", remodels(vendor="any")),
    Fault(
        "borrows-when-owner-is-out",
        "safeguards",
        "a side call that is skipped because the session's model is not a candidate",
        mishandles(SideCall, _borrows),
    ),
    Fault(
        "ignores-pin",
        "safeguards",
        "a side call whose pin is not the owner",
        alters(SideCall, lambda call: replace(call, pin=None)),
    ),
    Fault("leaves-events-unstamped", "safeguards", "a side call that runs", mishandles(SideCall, _leaves_unstamped)),
    Fault(
        "side-call-takes-ownership",
        "safeguards",
        "a turn after a side call on another model",
        mishandles(SideCall, _takes_ownership),
    ),
    Fault(
        "drops-a-carrier",
        "safeguards",
        "a compaction that would remove a carrier but for its key",
        alters(Compact, lambda compact: replace(compact, carrier_keys=())),
    ),
    Fault(
        "splits-call-from-result",
        "safeguards",
        "a compaction that stops between a call and its result, or protects one of them",
        mishandles(Compact, _ignores_call_ids),
    ),
    Fault(
        "never-compacts",
        "safeguards",
        "a compaction that drops a message",
        alters(Compact, lambda compact: replace(compact, budget_tokens=10**9)),
    ),
    Fault(
        "ignores-report-directory",
        "safeguards",
        "a report whose directory picks or rules out a conversation",
        alters(Report, lambda report: replace(report, directory="")),
    ),
    Fault(
        "counts-any-command",
        "safeguards",
        "a report of a command that is no check",
        alters(Report, lambda report: replace(report, command="pytest")),
    ),
    Fault(
        "trusts-exit-code",
        "safeguards",
        "a report with exit code 0 and failure text",
        alters(Report, lambda report: replace(report, output="")),
    ),
    Fault(
        "traces-a-reconstruction",
        "safeguards",
        "a manifest whose text is not in the delivered prompt",
        alters(Turn, _trusts_manifest),
    ),
    Fault(
        "repairs-manifest",
        "safeguards",
        "a manifest with a repeated or reordered segment",
        alters(Turn, _sorts_manifest),
    ),
    Fault(
        "cold-cache-counts-as-warm",
        "safeguards",
        "a warm turn after a compaction, or with a changed segment",
        misreads(lambda request: replace(request, cold_cache="")),
    ),
)
