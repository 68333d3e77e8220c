"""The report's rates. Most are built from one flag for each row that they apply to, which says if that row counts."""

from collections.abc import Iterable, Sequence

from harness.corpus.steps.turn import FULL_ASSERTION
from harness.report.model import Rate
from harness.report.rows import CompactRow, ReportRow, Row, SideCallRow, TurnRow

UNAVAILABLE = {
    "quality_benefit": "No model answers, so there is no answer to score.",
    "cost_delta": "No provider is called, so nothing is billed.",
    "latency_delta": "A replay's speed says nothing about a model's.",
    "cache_impact": "The only caches are emulated, so no provider's is hit or missed.",
    "uncertainty": "The scenarios are chosen contracts, not a random sample, so an interval would mean nothing.",
}
_DECISION = frozenset(FULL_ASSERTION)


def metrics(rows: Sequence[Row]) -> dict[str, Rate]:
    turns = [row for row in rows if isinstance(row, TurnRow)]
    return {
        "contract_pass": _rate(not row.failures for row in rows),
        **_turn_metrics(turns),
        **_gate_metrics(turns),
        **_safeguard_metrics(rows),
        **_eligibility_metrics(rows, turns),
    }


def _rate(counts: Iterable[object]) -> Rate:
    flags = [bool(flag) for flag in counts]
    return _share(sum(flags), len(flags))


def _share(count: int, total: int) -> Rate:
    return Rate(count=count, total=total, rate=count / total if total else None)


def _turn_metrics(turns: Sequence[TurnRow]) -> dict[str, Rate]:
    blocked = [row for row in turns if row.category == "blocked"]
    return {
        "replay_explainability": _rate(
            row.replay_action and row.replay_reason
            for row in turns
            if None not in (row.replay_action, row.replay_reason)
        ),
        "fully_asserted": _rate(not row.unasserted for row in turns if _DECISION.isdisjoint(row.unobserved)),
        "switch": _rate(row.switched for row in turns if row.previous_model),
        "blocked_switch_violation": _rate(row.switched for row in blocked),
        "unsafe_sampling_violation": _rate(row.sampling_allowed for row in blocked if row.sampling_allowed is not None),
        "missed_scripted_opportunity": _rate(
            row.final_model != row.proposed_model for row in turns if row.category == "opportunity"
        ),
        "unnecessary_switch": _rate(row.switched for row in turns if row.category in ("blocked", "hold")),
    }


def _gate_metrics(turns: Sequence[TurnRow]) -> dict[str, Rate]:
    verdicts = [row.progress_gate for row in turns if row.progress_gate]
    return {
        "progress_gate_contract_pass": _rate(
            not any(failure.startswith("gate") for failure in row.failures) for row in turns if row.progress_gate
        ),
        "progress_gate_explainability": _rate(
            gate.decision and gate.origin and gate.calibration_id and gate.application_reason for gate in verdicts
        ),
        "progress_gate_suppression_applied": _rate(
            gate.applied
            for gate in verdicts
            if gate.enforced and gate.decision == "suppress" and gate.application_reason == "switch_suppressed"
        ),
        "progress_gate_ineligible_hold_avoided": _rate(
            not gate.applied for gate in verdicts if gate.application_reason.startswith("current_ineligible:")
        ),
    }


def _safeguard_metrics(rows: Sequence[Row]) -> dict[str, Rate]:
    calls = [row for row in rows if isinstance(row, SideCallRow)]
    views = [row for row in rows if isinstance(row, CompactRow)]
    reports = [row for row in rows if isinstance(row, ReportRow) and row.result != "ignored"]
    channels = [row.prompt.channel for row in rows if isinstance(row, TurnRow) and row.prompt]
    return {
        "foreign_side_call": _rate(row.foreign for row in calls if row.foreign is not None),
        "unstamped_event": _share(sum(row.unstamped_events for row in calls), sum(row.events for row in calls)),
        "protected_message_lost": _share(sum(row.protected_lost for row in views), sum(row.protected for row in views)),
        "misattributed_report": _rate(row.misattributed for row in reports if row.result == "recorded"),
        "refused_report": _rate(row.result == "refused" for row in reports),
        "manifest_refused": _rate(
            channel == "pack-only" for channel in channels if channel in ("native-l0", "pack-only")
        ),
    }


def _eligibility_metrics(rows: Sequence[Row], turns: Sequence[TurnRow]) -> dict[str, Rate]:
    def violations(invariant: str) -> Rate:
        return _rate(not row.invariants[invariant] for row in rows if row.invariants and invariant in row.invariants)

    return {
        "constraint_violation": violations("constraints_hold"),
        "role_violation": violations("role_holds"),
        "role_change": _rate(row.final_role != row.role for row in turns if row.final_role),
        "failover_violation": violations("failover_is_orderly"),
        "failed_switch": _rate(row.dispatch in ("failed", "timed_out") for row in turns if row.switched),
        "compaction_violation": violations("compaction_keeps"),
    }
