"""A turn: one request to route."""

from collections.abc import Collection, Iterable, Iterator
from itertools import zip_longest
from typing import Any

from msgspec import UNSET
from msgspec.structs import asdict

from harness._text import quoted
from harness.corpus.steps.base import stated
from harness.corpus.steps.turn import TurnExpectation, TurnStep
from harness.corpus.vocabulary import CONTINUATIONS
from harness.corpus.yaml.positions import Path
from harness.policy import Config, Facts, Identity
from harness.policy._errors import json_path
from harness.replay.grading import Failure
from harness.replay.invariants import delivered, unsafe_demands, violations
from harness.replay.kinds.shape import Finding, Kind
from harness.replay.ledger import Ledger, Witnessed
from harness.replay.stage import Stage
from harness.report.rows import PromptTrace, TurnRow
from harness.targets import FIELDS, Turn, TurnAnswer, WireRequest

_RECORDED = ("previous_model", "sampling_allowed", "hard_locked", "preflight_reason", "action", "reason")
_SOURCES = {"rejected": "model", "stripped": "body", "sent_body": "body"}
_NOT_ABOUT_THE_TURN = ("mode", "evidence_version")


def _event(step: TurnStep, stage: Stage) -> Turn:
    identity, history = stage.identity(step), []
    if step.append_messages:
        history = stage.history(identity)
        history += step.append_messages
    turn = Turn(
        number=stage.number,
        time=stage.time,
        identity=Identity() if step.missing_identity else identity,
        messages=tuple(history),
        request=WireRequest(api=step.request.api, body=step.request.body) if step.request else None,
        candidates=step.eligible,
        proposal=step.proposed,
        scores=step.scores,
        mode=step.mode or stage.mode,
        decision=step.decision,
        turn_index=None if step.turn_index is UNSET else step.turn_index,
        previous_response_id=step.previous_response_id,
        cache_warmth=step.cache_warmth,
        history_tokens=step.history_tokens,
        context_tokens=step.context_tokens,
        experience=step.experience,
        outcome=step.outcome or None,
        system=stage.system_prompt(identity, step.system, inherits=not step.request),
        manifest=None if step.manifest is UNSET else step.manifest,
        store_down=step.store_down,
        dispatch=step.dispatch,
    )
    if step.dispatch == "pending":
        stage.pending[step.id] = turn
    return turn


def _examine(step: TurnStep, turn: Turn, answer: TurnAnswer, ledger: Ledger) -> Finding:
    seen = ledger.witness(turn, answer)
    expected, observed = _expected(step.expected), _observed(seen, ledger.reports)
    failures = _failures(step.expected, seen, ledger, as_expected=expected.items() <= observed.items())
    ledger.strayed |= answer.model != (step.expected.model or "")
    return Finding(
        expected=expected,
        observed=observed,
        columns={
            "turn": turn.number,
            "category": step.expected.category,
            "previous_model": seen.previous_model,
            "proposed_model": turn.proposal,
            "final_model": answer.model,
            "rejected": not answer.model,
            "candidate_count": len(turn.candidates),
            "sampling_allowed": observed.get("sampling_allowed"),
            "preflight_reason": observed.get("preflight_reason"),
            "replay_action": observed.get("action"),
            "replay_reason": observed.get("reason"),
            "rule": answer.rule,
            "hard_locked": observed.get("hard_locked"),
            "cache_warmth_input": turn.cache_warmth,
            "dispatch": turn.dispatch,
            "stripped": observed.get("stripped"),
            "prompt": _prompt(answer) if ledger.traces_prompts else UNSET,
            "progress_gate": answer.gate or UNSET if "gate" in ledger.reports else UNSET,
            "unasserted": step.expected.unasserted(),
        },
        failures=failures,
        unobserved=_unobserved(expected, ledger.reports),
        witnessed=seen,
    )


def _failures(expected: TurnExpectation, seen: Witnessed, ledger: Ledger, *, as_expected: bool) -> tuple[Failure, ...]:
    failures, gate, reports = [], seen.answer.gate, ledger.reports
    if expected.gate and gate is None and "gate" in reports:
        failures.append(Failure("gate gave no verdict, expected one", ("expected", "gate")))
    if expected.gate is None and gate and "gate" in reports:
        failures.append(Failure(f"gate said {gate.decision}, expected no verdict", ("expected", "gate")))
    if not seen.previous_model and expected.category in CONTINUATIONS:
        message = f'category "{expected.category}" needs a previous model, but there is none'
        failures.append(Failure(message, ("expected", "category")))
    if expected.sent_body is not UNSET and "body" in reports and seen.answer.model:
        sent = seen.turn.history if seen.answer.body is None else seen.answer.body
        if difference := next(_differences(sent, expected.sent_body, ()), None):
            failures.append(Failure(f"sent_body differs: {difference}", ("expected", "sent_body")))
    if broken := violations(seen, reports):
        failures += [violation.failure for violation in broken]
    if (broken or not as_expected) and not ledger.strayed:
        failures += unsafe_demands(seen, expected)
    return tuple(failures)


def _differences(sent: object, expected: object, path: Path) -> Iterator[str]:
    """As JSON, where the order of keys does not count and true is not 1."""
    if isinstance(sent, dict) and isinstance(expected, dict):
        for key in expected | sent:
            yield from _differences(sent.get(key, UNSET), expected.get(key, UNSET), (*path, key))
    elif isinstance(sent, list | tuple) and isinstance(expected, list):
        for index, (item, expected_item) in enumerate(zip_longest(sent, expected, fillvalue=UNSET)):
            yield from _differences(item, expected_item, (*path, index))
    elif sent != expected or isinstance(sent, bool) != isinstance(expected, bool):
        yield f"{json_path(path)} is {_brief(sent, 'absent')}, expected {_brief(expected, 'nothing')}"


def _brief(value: object, if_unset: str) -> str:
    if isinstance(value, dict | list | tuple):
        return "an object" if isinstance(value, dict) else "a list"
    return if_unset if value is UNSET else quoted(value)


def _prompt(answer: TurnAnswer) -> PromptTrace:
    return PromptTrace(channel=answer.channel, segments=answer.segments, changed=answer.changed_segments)


def _expected(expectation: TurnExpectation) -> dict[str, Any]:
    expected = stated(expectation)
    del expected["category"]
    if expectation.gate:
        expected |= {f"gate.{name}": value for name, value in expected.pop("gate").items()}
    return expected


def _observed(seen: Witnessed, reports: Collection[str]) -> dict[str, Any]:
    answer = seen.answer
    observed = asdict(answer)
    observed["rejected"] = not answer.model
    observed["stripped"] = _stripped(seen.turn, seen.facts, answer)
    if answer.segments:
        observed["segments"] = tuple([segment.id for segment in answer.segments])
    if gate := observed.pop("gate"):
        observed |= {f"gate.{name}": value for name, value in asdict(gate).items()}
    for name in _unobserved(observed, reports):
        del observed[name]
    return observed


def _stripped(turn: Turn, facts: Facts, answer: TurnAnswer) -> int:
    return len(facts.reasoning) - len(delivered(turn, facts, answer.body))


def _unobserved(names: Iterable[str], reports: Collection[str]) -> tuple[str, ...]:
    if len(reports) == len(FIELDS):
        return ()
    return tuple(name for name in names if _SOURCES.get(name, name.partition(".")[0]) not in reports)


def _recordable(turn: Turn, answer: TurnAnswer, config: Config) -> dict[str, Any]:
    """Not the model or the rejection: the author must state one of them, and it implies the other."""
    values = {name: getattr(answer, name) for name in _RECORDED}
    if answer.gate:
        values["gate"] = {name: value for name, value in asdict(answer.gate).items() if name not in _NOT_ABOUT_THE_TURN}
    elif config.progress_gate:
        values["gate"] = None
    if turn.request and (facts := turn.facts()).reasoning:
        values["stripped"] = _stripped(turn, facts, answer)
    if turn.manifest is not None or turn.system is not None:
        values |= {"channel": answer.channel, "segments": [segment.id for segment in answer.segments]}
    if answer.segments:
        values["changed_segments"] = answer.changed_segments
    return values


KIND = Kind(event=_event, examine=_examine, row=TurnRow, recordable=_recordable)
