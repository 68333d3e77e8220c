"""A turn: one request to route."""

from typing import Any

from msgspec import UNSET
from msgspec.structs import asdict

from harness.corpus.steps.base import stated
from harness.corpus.steps.turn import TurnExpectation, TurnStep
from harness.policy import Config, Identity, read_headers
from harness.replay.grading import Failure
from harness.replay.kinds.shape import Finding, Kind
from harness.replay.ledger import Ledger, delivered_blocks
from harness.replay.stage import Stage
from harness.report.rows import PromptTrace, TurnRow
from harness.targets import Turn, TurnAnswer, WireRequest

_CONTINUATIONS = ("blocked", "hold", "opportunity", "boundary")
_RECORDED = ("previous_model", "sampling_allowed", "hard_locked", "preflight_reason", "action", "reason")
_NOT_ABOUT_THE_TURN = ("mode", "evidence_version")


def _event(step: TurnStep, stage: Stage) -> Turn:
    identity, history = stage.identity(step), []
    if step.append_messages:
        history = stage.history(identity)
        history += step.append_messages
    elif step.request and step.request.headers is not UNSET:
        identity = read_headers(step.request.headers)
    turn = Turn(
        number=stage.number,
        time=stage.time,
        identity=Identity() if step.missing_identity else identity,
        messages=tuple(history),
        request=WireRequest(api=step.request.api, body=step.request.body) if step.request else None,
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
        system=stage.system_prompt(identity, step.system),
        manifest=None if step.manifest is UNSET else step.manifest,
        store_down=step.store_down,
        dispatch=step.dispatch,
    )
    if step.dispatch == "pending":
        stage.pending[step.id] = turn
    return turn


def _examine(step: TurnStep, turn: Turn, answer: TurnAnswer, ledger: Ledger) -> Finding:
    category = step.expected.category
    seen = ledger.witness(turn, answer)
    stripped = len(seen.facts.reasoning) - len(seen.delivered)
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
        observed=_observed(answer, stripped),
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
            "dispatch": turn.dispatch,
            "stripped": stripped,
            "prompt": _prompt(answer) if ledger.traces_prompts else UNSET,
            "progress_gate": answer.gate or UNSET,
            "unasserted": tuple(step.expected.unasserted()),
        },
        failures=tuple(failures),
        witnessed=seen,
    )


def _prompt(answer: TurnAnswer) -> PromptTrace:
    return PromptTrace(channel=answer.channel, segments=answer.segments, changed=answer.changed_segments)


def _expected(expectation: TurnExpectation) -> dict[str, Any]:
    expected = stated(expectation)
    del expected["category"]
    if expectation.gate:
        expected |= {f"gate.{name}": value for name, value in stated(expected.pop("gate")).items()}
    return expected


def _observed(answer: TurnAnswer, stripped: int) -> dict[str, Any]:
    observed = asdict(answer)
    observed["rejected"], observed["stripped"] = not answer.model, stripped
    observed["segments"] = tuple([segment.id for segment in answer.segments])
    if gate := observed.pop("gate"):
        observed |= {f"gate.{name}": value for name, value in asdict(gate).items()}
    return observed


def _recordable(turn: Turn, answer: TurnAnswer, config: Config) -> dict[str, Any]:
    """Not the model or the rejection: the author must state one of them, and it implies the other."""
    values = {name: getattr(answer, name) for name in _RECORDED}
    if answer.gate:
        values["gate"] = {name: value for name, value in asdict(answer.gate).items() if name not in _NOT_ABOUT_THE_TURN}
    elif config.progress_gate:
        values["gate"] = None
    if turn.request and (blocks := turn.facts().reasoning):
        values["stripped"] = len(blocks) - len(delivered_blocks(turn, answer, blocks))
    if turn.manifest is not None or turn.system is not None:
        values |= {"channel": answer.channel, "segments": [segment.id for segment in answer.segments]}
    return values


KIND = Kind(event=_event, answer=TurnAnswer, examine=_examine, row=TurnRow, recordable=_recordable)
