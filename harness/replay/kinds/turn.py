"""A turn: one request to route."""

from typing import Any

from msgspec import UNSET
from msgspec.structs import asdict

from harness.corpus.steps import TurnExpectation, TurnStep, stated
from harness.policy import Config, Identity
from harness.replay.grading import Failure
from harness.replay.kinds.shape import Finding, Kind
from harness.replay.ledger import Ledger
from harness.replay.stage import Stage
from harness.report.rows import TurnRow
from harness.targets import Turn, TurnAnswer

_CONTINUATIONS = ("blocked", "hold", "opportunity", "boundary")
_RECORDED = ("previous_model", "sampling_allowed", "hard_locked", "preflight_reason", "action", "reason")
_NOT_ABOUT_THE_TURN = ("mode", "evidence_version")


def _event(step: TurnStep, stage: Stage) -> Turn:
    history = stage.history(step)
    history += step.append_messages
    return Turn(
        number=stage.number,
        time=stage.time,
        identity=Identity() if step.missing_identity else stage.identity(step),
        messages=tuple(history),
        candidates=step.eligible,
        proposal=step.proposed,
        scores=dict(step.scores),
        mode=step.mode or stage.mode,
        decision=step.decision,
        turn_index=None if step.turn_index is UNSET else step.turn_index,
        previous_response_id=step.previous_response_id,
        cache_warmth=step.cache_warmth,
        history_tokens=step.history_tokens,
        context_tokens=step.context_tokens,
        experience=dict(step.experience),
        outcome=step.outcome or None,
    )


def _examine(step: TurnStep, turn: Turn, answer: TurnAnswer, ledger: Ledger) -> Finding:
    category = step.expected.category
    failures = []
    if step.expected.gate and answer.gate is None:
        failures.append(Failure("gate gave no verdict, expected one", ("expected", "gate")))
    if step.expected.gate is None and answer.gate:
        failures.append(Failure(f"gate said {answer.gate.decision}, expected no verdict", ("expected", "gate")))
    if category in _CONTINUATIONS and not answer.previous_model:
        message = f'category "{category}" needs a previous model, but there is none'
        failures.append(Failure(message, ("expected", "category")))
    return Finding(
        expected=_expected(step.expected),
        observed=_observed(answer),
        columns={
            "turn": turn.number,
            "category": category,
            "previous_model": answer.previous_model,
            "proposed_model": turn.proposal,
            "final_model": answer.model,
            "rejected": not answer.model,
            "candidate_count": len(turn.candidates),
            "sampling_allowed": answer.sampling_allowed,
            "preflight_reason": answer.preflight_reason,
            "replay_action": answer.action,
            "replay_reason": answer.reason,
            "rule": answer.rule,
            "hard_locked": answer.hard_locked,
            "cache_warmth_input": turn.cache_warmth,
            "progress_gate": answer.gate or UNSET,
            "unasserted": tuple(step.expected.unasserted()),
        },
        failures=tuple(failures),
        witnessed=ledger.witness(turn, answer),
    )


def _expected(expectation: TurnExpectation) -> dict[str, Any]:
    expected = stated(expectation)
    del expected["category"]
    if expectation.gate:
        expected |= {f"gate.{name}": value for name, value in stated(expected.pop("gate")).items()}
    return expected


def _observed(answer: TurnAnswer) -> dict[str, Any]:
    observed = asdict(answer)
    observed["rejected"] = not answer.model
    if gate := observed.pop("gate"):
        observed |= {f"gate.{name}": value for name, value in asdict(gate).items()}
    return observed


def _recordable(answer: TurnAnswer, config: Config) -> dict[str, Any]:
    """Not the model or the rejection: the author must state one of them, and it implies the other."""
    values = {name: getattr(answer, name) for name in _RECORDED}
    if answer.gate:
        values["gate"] = {name: value for name, value in asdict(answer.gate).items() if name not in _NOT_ABOUT_THE_TURN}
    elif config.progress_gate:
        values["gate"] = None
    return values


KIND = Kind(event=_event, answer=TurnAnswer, examine=_examine, row=TurnRow, recordable=_recordable)
