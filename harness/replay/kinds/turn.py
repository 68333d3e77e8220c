"""A turn: one request to route."""

from collections.abc import Iterator
from functools import cache
from itertools import zip_longest
from typing import Any

from msgspec import UNSET, to_builtins
from msgspec.structs import asdict

from harness.corpus.steps.base import stated
from harness.corpus.steps.turn import FULL_ASSERTION, TurnExpectation, TurnStep
from harness.corpus.vocabulary import CONTINUATIONS
from harness.documents.positions import Path
from harness.policy import Config, Identity
from harness.replay.failures import Failure, Invariant, verdicts
from harness.replay.invariants import broken_invariants, delivered, fails_over, unsafe_demands
from harness.replay.kinds.shape import Examination, Kind
from harness.replay.ledger import Ledger, Witnessed
from harness.replay.reading import reasoning_in
from harness.replay.stage import Stage
from harness.report.rows import PromptTrace, TurnRow
from harness.support.text import json_path, quoted
from harness.targets import Turn, TurnAnswer, WireRequest
from harness.targets.events import fields_in_common

_PASSED_ON = fields_in_common(TurnStep, Turn)
_RECORDED = ("previous_model", *(name for name in FULL_ASSERTION if name != "model"))
_SOURCES = {"rejected": "model", "stripped": "body", "sent_body": "body", "warned": "model"}
_OF_ELIGIBILITY = ("excluded", "final_role", "fell_back_from")
_NOT_ABOUT_THE_TURN = ("mode", "evidence_version")
_MAX_ALIKE = 40


def _event(step: TurnStep, stage: Stage) -> Turn:
    identity = stage.identity(step)
    request = None
    if step.request:
        request = WireRequest(api=step.request.api, body=stage.body(step.request), headers=step.request.headers or {})
    worked_out: dict[str, Any] = {
        "messages": () if step.request else stage.history(identity, step.append_messages or ()),
        "request": request,
        "candidates": step.eligible,
        "proposal": step.proposed,
        "mode": step.mode or stage.mode,
        "system": stage.system_prompt(identity, step.system, inherits=not step.request),
    }
    inputs: dict[str, Any] = {name: value for name in _PASSED_ON if (value := getattr(step, name)) is not UNSET}
    identity = Identity(tenant=identity.tenant) if step.missing_identity else identity
    turn = Turn(number=stage.number, time=stage.time, identity=identity, **inputs | worked_out)
    if step.dispatch == "pending":
        stage.pending[step.id] = turn
    return turn


def _examine(step: TurnStep, turn: Turn, answer: TurnAnswer, ledger: Ledger) -> Examination:
    seen = ledger.witness(turn, answer, step.issued_by or "")
    expected = _expected(step.expected)
    observed = _observed(seen, ledger.reports)
    failures = _failures(step.expected, seen, ledger, as_expected=expected.items() <= observed.items())
    ledger.strayed |= answer.model != (step.expected.model or "")
    checked = {
        Invariant.CONSTRAINTS_HOLD: seen.terms.constrain,
        Invariant.ROLE_HOLDS: turn.role,
        Invariant.FAILOVER_IS_ORDERLY: fails_over(seen),
        Invariant.COMPACTION_KEEPS: turn.budget_tokens and answer.model and "body" in ledger.reports,
    }
    return Examination(
        row=TurnRow,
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
            "role": turn.role or UNSET,
            "invariants": verdicts(checked, failures) or UNSET,
            **{name: getattr(answer, name) for name in _OF_ELIGIBILITY if observed.get(name)},
            "stripped": observed.get("stripped"),
            "prompt": _prompt(answer) if ledger.traces_prompts else UNSET,
            "progress_gate": answer.gate if answer.gate and "gate" in ledger.reports else UNSET,
            "unasserted": step.expected.unasserted(),
        },
        failures=failures,
        unobserved=_unreported(tuple(expected), ledger.reports),
        witnessed=seen,
    )


def _failures(expected: TurnExpectation, seen: Witnessed, ledger: Ledger, *, as_expected: bool) -> tuple[Failure, ...]:
    failures = []
    gate = seen.answer.gate
    reports = ledger.reports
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
    broken = broken_invariants(seen, reports)
    failures += broken
    if (broken or not as_expected) and not ledger.strayed:
        failures += unsafe_demands(seen, expected)
    return tuple(failures)


def _differences(sent: object, expected: object, path: Path) -> Iterator[str]:
    """Compares as JSON does: the order of keys does not count, and true is not 1."""
    if isinstance(sent, dict) and isinstance(expected, dict):
        for key in expected | sent:
            yield from _differences(sent.get(key, UNSET), expected.get(key, UNSET), (*path, key))
    elif isinstance(sent, list | tuple) and isinstance(expected, list):
        for index, (item, expected_item) in enumerate(zip_longest(sent, expected, fillvalue=UNSET)):
            yield from _differences(item, expected_item, (*path, index))
    elif isinstance(sent, str) and isinstance(expected, str) and sent != expected:
        # A long text is quoted in part, and that part must show the difference.
        alike = next(place for place, (one, other) in enumerate(zip_longest(sent, expected)) if one != other)
        ends = [text if alike < _MAX_ALIKE else f"...{text[alike - _MAX_ALIKE // 2 :]}" for text in (sent, expected)]
        yield f"{json_path(path)} is {quoted(ends[0])}, expected {quoted(ends[1])}"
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


def _observed(seen: Witnessed, reports: frozenset[str]) -> dict[str, Any]:
    answer = seen.answer
    observed = asdict(answer)
    observed["rejected"] = not answer.model
    observed["warned"] = bool(answer.warnings)
    observed["fell_back_from"] = to_builtins(tuple(answer.fell_back_from))
    observed["stripped"] = len(seen.reading.reasoning) - len(delivered(seen, answer.body))
    if answer.segments:
        observed["segments"] = tuple([segment.id for segment in answer.segments])
    if gate := observed.pop("gate"):
        observed |= {f"gate.{name}": value for name, value in asdict(gate).items()}
    for name in _unreported(tuple(observed), reports):
        del observed[name]
    return observed


@cache
def _unreported(names: tuple[str, ...], reports: frozenset[str]) -> tuple[str, ...]:
    return tuple(name for name in names if _SOURCES.get(name, name.partition(".")[0]) not in reports)


def _recordable(turn: Turn, answer: TurnAnswer, config: Config) -> dict[str, Any]:
    """The model and the rejection are left out: the author must state one of them, and it implies the other."""
    values = {name: getattr(answer, name) for name in _RECORDED}
    values |= {name: to_builtins(value) for name in _OF_ELIGIBILITY if (value := getattr(answer, name))}
    if answer.gate:
        values["gate"] = {name: value for name, value in asdict(answer.gate).items() if name not in _NOT_ABOUT_THE_TURN}
    elif config.progress_gate:
        values["gate"] = None
    if turn.request and (blocks := reasoning_in(turn.request, turn.request.body)):
        values["stripped"] = 0 if answer.body is None else len(blocks) - len(reasoning_in(turn.request, answer.body))
    if turn.manifest is not None or turn.system is not None:
        values |= {"channel": answer.channel, "segments": [segment.id for segment in answer.segments]}
    if answer.segments:
        values["changed_segments"] = answer.changed_segments
    return values


KIND = Kind(event=_event, examine=_examine, recordable=_recordable)
