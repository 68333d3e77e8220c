"""Puts a decision into words. Nothing here decides anything."""

from collections.abc import Sequence

from harness.policy.memory.record import UNKNOWN
from harness.policy.rules.progress_gate import GateVerdict
from harness.policy.rules.prompt_cache import last_model
from harness.policy.rules.request import FailedAttempt
from harness.policy.rules.scoring import Score
from harness.policy.rules.situation import Case
from harness.policy.wire.facts import ReasoningBlock

_MAX_NAMES = 5
_SHORT_OF_QUOTA = "has less of its quota left than another"


def terms(case: Case, model: str) -> dict[str, object]:
    """What a rule's wording may name."""
    situation = case.situation
    return {
        "tie": _tie(case),
        "portability": "bound" if situation.bound else "portable",
        "owner": situation.owner,
        "is_out": why_out(case, situation.owner),
        "holder": situation.holder,
        "issuers": " and ".join(situation.issuers),
        "model": model,
        "scope": case.config.scope,
        "turns": situation.turns,
        "minimum": case.config.tuning.min_turns_before_switch,
    }


def _tie(case: Case) -> str:
    if case.situation.tool_loop:
        return "a tool loop"
    if case.request.facts.server_state:
        return f"provider state ({', '.join(case.request.facts.server_state)})"
    return "provider state" if case.request.provider_bound else "signed reasoning"


def comparison(case: Case, scores: Sequence[Score], gate: GateVerdict | None) -> str:
    best, *others = sorted(scores, key=lambda score: -score.adjusted)
    shown = [best, *([score for score in others if score.model == case.situation.owner] or others[:1])]
    text = " against ".join([f"{score.model} {_figure(score.adjusted)}" for score in shown])
    if not best.terms:
        text += f" (raw scores: {'idle' if case.situation.idle else 'drift'})"
    if gate and gate.applied:
        text += f", but the progress gate holds ({gate.reason})"
    return text


def why_nothing_is_left(case: Case) -> str:
    return "no model is eligible: " + "; ".join(f"{model} {why_out(case, model)}" for model in case.request.candidates)


def why_it_left(case: Case, model: str) -> str:
    """A clause for a move that a quota has caused, where no rule names it."""
    last = last_model(case.request, case.snapshot) if case.short_of_quota else UNKNOWN
    is_named = last == case.situation.owner and last not in case.pool.reachable
    return f"; {last} {_SHORT_OF_QUOTA}" if last in case.short_of_quota and last != model and not is_named else ""


def why_out(case: Case, model: str) -> str:
    """Words that go on from the name of a model that cannot be chosen."""
    if objection := case.pool.objections.get(model):
        return f"{objection.detail} ({objection.reason})"
    if model in case.request.failed_models:
        return "timed out" if FailedAttempt(model, "timed_out") in case.request.attempts else "failed"
    if model in case.pool.resting and model in case.request.unsuited:
        return "lacks a feature that the request needs"
    if model in case.pool.resting and model in case.request.draining:
        return "is being drained"
    if model in (*case.request.resting, *case.pool.resting):
        return "is in a cooldown"
    if model in case.request.refused_by:
        return "refused its state"
    if model in case.pool.cooling:
        return "is cooling down"
    if model in case.short_of_quota:
        return _SHORT_OF_QUOTA
    if not case.request.is_route:
        return "is not a candidate"
    return "is only a fallback" if model in case.request.candidates else "is outside the route"


def _figure(value: float) -> str:
    """Two places, or as many of the nine compared as it takes."""
    whole, _, places = f"{value:z.9f}".partition(".")
    return f"{whole}.{places.rstrip('0'):0<2}" if places else whole


def warnings(case: Case, model: str, removed: Sequence[ReasoningBlock], gate_would_take: str) -> tuple[str, ...]:
    situation = case.situation
    facts = case.request.facts
    found = []
    if situation.store_error:
        found.append(f"the store is unavailable: {situation.store_error}")
    elif situation.bound and not situation.issuers and case.request.mode != "bypass":
        found.append(f"the request is bound, but {_why_unknown(case)}")
    if case.snapshot.inheritance.lacks_parent and not situation.store_error and case.config.may_limit_delegates:
        found.append("the request's parent is not remembered, so its newest constraints are not known")
    if case.request.drops_reasoning:
        found.append("the request's reasoning was refused, so it is sent without any")
    elif case.request.drops_unknown_reasoning:
        found.append("the request was refused, so it is sent without the finished turns' reasoning of unknown issuer")
    if case.request.is_stuck:
        found.append("the tool loop went unserved, and its model has failed again since the user spoke")
    if gate_would_take:
        found.append(f"the progress gate would move to {gate_would_take}, and only {_tie(case)} holds the request")
    has_unknown_blocks = UNKNOWN in case.attribution.blocks.issuers and not case.request.tries_unknown_state
    if model and case.request.mode == "apply" and has_unknown_blocks:
        gone = set(removed)
        pairs = zip(facts.reasoning, case.attribution.blocks.issuers, strict=True)
        if kept := sum(issuer == UNKNOWN and block not in gone for block, issuer in pairs):
            found.append(f"reasoning of unknown issuer is kept, and the model may refuse it: {kept} of the blocks")
    if facts.unanswered_calls or facts.open_calls:
        found.append(f"unanswered tool calls: {_names(list(dict.fromkeys(facts.unanswered_calls + facts.open_calls)))}")
    if facts.orphaned_results:
        found.append(f"tool results without a call: {_names(facts.orphaned_results)}")
    if facts.unknown_items:
        found.append(f"items of unknown type, which may not be portable: {_names(facts.unknown_items)}")
    return tuple(found)


def _why_unknown(case: Case) -> str:
    if not case.situation.identified:
        return "it has no ids, and no recorded response issued its state"
    if case.snapshot.record is None:
        return "no owner is remembered: its record is gone, or was never written"
    if case.situation.has_no_evidence:
        return "no recorded response issued its state, and no owner is known to have"
    if case.snapshot.record.forgot_holders:
        return "the session has too many conversations to remember its holder"
    return "no model is known to have served this conversation"


def _names(names: Sequence[str]) -> str:
    newest = ", ".join(names[-_MAX_NAMES:])
    return newest if len(names) <= _MAX_NAMES else f"{newest} and {len(names) - _MAX_NAMES} earlier"
