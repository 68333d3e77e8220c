"""One decision in words: its facts, its rule, its arithmetic and its evidence."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.policy import Config, Decision, GateVerdict, Preflight, ProgressGate, Recollection, Request, Score
from harness.support.text import json_path

Section = tuple[str, Sequence[str]]


class Watched(NamedTuple):
    request: Request
    preflight: Preflight
    decision: Decision


def turn_sections(watched: Watched, config: Config) -> Iterator[Section]:
    request, preflight, decision = watched
    yield "facts", _facts(request, decision)
    yield "preflight", [f"sampling {'allowed' if preflight.sampling_allowed else 'off'}: {preflight.reason}"]
    yield "proposal", [f"{decision.proposal}, out of {', '.join(request.candidates)}"]
    yield "excluded", [f"{model}: {reason}" for model, reason in decision.excluded.items()]
    yield "role", [f"{request.role}, served as {decision.final_role or 'none'}"] if request.role else []
    yield "fell back", [f"from {one.model}: {one.failure}" for one in decision.fell_back_from]
    yield "experience", [_experience(model, request) for model in request.experience]
    yield "rule", [f"{decision.rule}: {decision.explanation}"]
    yield "scores", list(_scores(decision.scores, decision.situation.owner))
    if decision.gate and config.progress_gate:
        yield "gate", _gate(decision.gate, config.progress_gate)
    yield "stripped", [json_path(block.path) for block in decision.foreign_reasoning]
    lock = ", hard locked" if decision.hard_locked else ""
    yield "decision", [f"{decision.model or 'rejected'}: {decision.action}, {decision.reason}{lock}"]


def memory_text(memory: Recollection | None) -> str:
    if memory is None:
        return "nothing is committed"
    parts = [f"owner {memory.owner}", f"turns {memory.turn_count}", f"switches {memory.switch_count}"]
    parts.append(f"last seen at {memory.last_seen:.9g} s")
    if memory.decision_name:
        parts.append(f"decision {memory.decision_name}")
    if memory.outcomes:
        parts.append(f"newest outcomes {' '.join(memory.outcomes[-8:])}")
    return "committed so far: " + ", ".join(parts)


def _figure(value: float) -> str:
    """The value to the nine decimals that the policy compares, less the trailing zeros after the second."""
    return re.sub(r"0{1,7}$", "", f"{value:z.9f}")


def _yes(fact: bool) -> str:
    return "yes" if fact else "no"


def _facts(request: Request, decision: Decision) -> list[str]:
    now = decision.situation
    loop = f"yes ({request.facts.tail})" if now.tool_loop else "no"
    warmth = request.cache_warmth or "unknown"
    return [
        f"mode {request.mode}, owner {now.owner or 'none'}, holder {now.holder or 'none'}, turns {now.turns}",
        f"tool loop {loop}, provider-bound {_yes(now.provider_bound)}, idle {_yes(now.idle)}, drift {_yes(now.drift)}",
        f"cache warmth {'known to be cold' if request.cold_cache else warmth}, "
        f"history {request.history_tokens} of {request.context_tokens} tokens",
    ]


def _experience(model: str, request: Request) -> str:
    counts = request.experience[model]
    return f"{model}: good_fit {counts.good_fit}, underpowered {counts.underpowered}, failed {counts.failed}"


def _scores(scores: Sequence[Score], owner: str) -> Iterator[str]:
    if not scores:
        return
    width = max(len(score.model) for score in scores)
    for score in scores:
        terms = "".join(
            f" {'-' if math.copysign(1, value) < 0 else '+'} {_figure(abs(value))} {name.replace('_', ' ')}"
            for name, value in score.terms.items()
        )
        yield f"{score.model:{width}}  {_figure(score.given)}{terms} = {_figure(score.adjusted)}"
    (place,) = [index for index, score in enumerate(scores) if score.model == owner]
    held = scores[place]
    for index, rival in enumerate(scores):
        if index != place:
            needed = (held.adjusted - held.given) - (rival.adjusted - rival.given)
            bound = "at least" if index < place else "over"
            lead = _figure(rival.given - held.given)
            yield f"{rival.model} needs a lead of {bound} {_figure(needed)} to switch, and has {lead}"


def _gate(verdict: GateVerdict, gate: ProgressGate) -> list[str]:
    if verdict.origin == "downgrade":
        streak = f"recovery streak {verdict.recovery_streak} (needs {gate.min_consecutive_recoveries})"
    else:
        streak = f"regression streak {verdict.regression_streak} (needs {gate.min_consecutive_regressions})"
    return [
        f"{verdict.origin}: {verdict.decision}{f' ({verdict.reason})' if verdict.reason else ''}, "
        f"{verdict.application_reason}; mode {verdict.mode}, {verdict.calibration_id}",
        f"outcomes in window {verdict.window_count}, attributable {verdict.attributable_count} "
        f"(needs {gate.min_window_outcomes}), missing {verdict.missing_count}",
        f"{streak}, switches in window {verdict.switches_in_window} (limit {gate.max_switches_per_window or 'none'})",
    ]
