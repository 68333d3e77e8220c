"""The progress gate: do recorded outcomes justify leaving the owner?"""

from itertools import takewhile
from typing import Annotated, Literal

from msgspec import Meta, Struct

from harness.policy.config import Config, ProgressGate
from harness.policy.memory.record import Outcome, elapsed
from harness.policy.rules.situation import Case

EVIDENCE_VERSION = "pew-v1"

# The other outcomes say nothing about the model.
_WEIGHTS: dict[Outcome, int] = {"progress": 1, "no_progress": -1, "regression": -2}

Origin = Literal["escalation", "downgrade"]


class GateVerdict(Struct, frozen=True, kw_only=True):
    """What the progress gate made of a switch, and the evidence that it had."""

    decision: Annotated[Literal["switch", "suppress"], Meta(description="Whether the evidence supports the switch.")]
    reason: Annotated[str, Meta(description="Why it is suppressed; empty for `switch`.")]
    origin: Annotated[Origin, Meta(description="`downgrade` when the target's quality is lower than the owner's.")]
    mode: Annotated[str, Meta(description="The progress gate's mode.")]
    calibration_id: Annotated[str, Meta(description="The thresholds' name and version.")]
    evidence_version: Annotated[str, Meta(description="The version of the rules that summed up the outcomes.")]
    application_reason: Annotated[str, Meta(description="Why the verdict did or did not keep the owner.")]
    applied: Annotated[bool, Meta(description="Whether the verdict kept the owner.")]
    enforced: Annotated[bool, Meta(description="Whether its mode is `enforce`.")]
    cold_start: Annotated[bool, Meta(description="Whether the window has no attributable outcome.")]
    attributable_count: Annotated[int, Meta(description="`progress`, `no_progress` and `regression` outcomes.")]
    missing_count: Annotated[int, Meta(description="`missing` outcomes in the window.")]
    window_count: Annotated[int, Meta(description="All outcomes in the window.")]
    regression_streak: Annotated[int, Meta(description="The trailing run of one negative kind of outcome.")]
    recovery_streak: Annotated[int, Meta(description="The trailing run of `progress`.")]
    switches_in_window: Annotated[int, Meta(description="Switches committed within the window's TTL.")]


class _Evidence(Struct, frozen=True, kw_only=True):
    window: list[Outcome]
    weights: list[int]
    regression_streak: int
    recovery_streak: int
    switch_ages: list[float]
    switches_in_window: int


def judge(case: Case, target: str) -> GateVerdict | None:
    """The verdict on moving from the owner to `target`, or None without a gate."""
    gate = case.config.progress_gate
    if gate is None:
        return None
    evidence = _evidence(gate, case)
    origin = _origin(case.config, case.situation.owner, target)
    objection = _objection(gate, evidence, origin)
    enforced = gate.mode == "enforce"
    if not objection or not enforced:
        application = "proposal_accepted"
    elif case.situation.owner not in case.pool.reachable:
        application = "current_ineligible:candidate_set"
    else:
        application = "switch_suppressed"
    return GateVerdict(
        decision="suppress" if objection else "switch",
        reason=objection,
        origin=origin,
        mode=gate.mode,
        calibration_id=gate.calibration_id,
        evidence_version=EVIDENCE_VERSION,
        application_reason=application,
        applied=application == "switch_suppressed",
        enforced=enforced,
        cold_start=not evidence.weights,
        attributable_count=len(evidence.weights),
        missing_count=evidence.window.count("missing"),
        window_count=len(evidence.window),
        regression_streak=evidence.regression_streak,
        recovery_streak=evidence.recovery_streak,
        switches_in_window=evidence.switches_in_window,
    )


def _evidence(gate: ProgressGate, case: Case) -> _Evidence:
    record = case.snapshot.record
    assert record is not None, "the gate only judges a move away from an owner"
    fresh = [outcome for at, outcome in record.outcomes if elapsed(at, case.now) <= gate.window_ttl_seconds]
    window = fresh[-gate.window_size :]
    weights = [_WEIGHTS[outcome] for outcome in window if outcome in _WEIGHTS]
    run = list(takewhile(lambda weight: weight == weights[-1], reversed(weights)))
    recovering = _WEIGHTS["progress"] in run
    # Replicas' clocks differ, so a switch can seem to lie in the future.
    switch_ages = [max(elapsed(at, case.now), 0) for at in record.switch_times]
    return _Evidence(
        window=window,
        weights=weights,
        regression_streak=0 if recovering else len(run),
        recovery_streak=len(run) if recovering else 0,
        switch_ages=switch_ages,
        switches_in_window=sum(age <= gate.window_ttl_seconds for age in switch_ages),
    )


def _origin(config: Config, owner: str, target: str) -> Origin:
    before = config.model(owner).quality
    after = config.model(target).quality
    return "downgrade" if before is not None and after is not None and after < before else "escalation"


def _objection(gate: ProgressGate, evidence: _Evidence, origin: Origin) -> str:
    if not evidence.weights:
        return "cold_start"
    if origin == "downgrade":
        sustained = evidence.recovery_streak >= gate.min_consecutive_recoveries
    else:
        sustained = evidence.regression_streak >= gate.min_consecutive_regressions and sum(evidence.weights) <= 0
    if len(evidence.weights) < gate.min_window_outcomes or not sustained:
        return "insufficient_evidence"
    if any(age < gate.cooldown_seconds for age in evidence.switch_ages):
        return "cooldown"
    if 0 < gate.max_switches_per_window <= evidence.switches_in_window:
        return "oscillation_guard"
    return ""
