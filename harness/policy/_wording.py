"""Puts a decision into words. Nothing here decides anything."""

from collections.abc import Sequence

from harness.policy._rules import Choice
from harness.policy._situation import Case

_MOST_NAMES = 5

_EXPLANATIONS = {
    "bypass": "protection is off for this request",
    "missing_identity": "the request has no identity, so nothing can be protected or remembered",
    "observe": "protection only watches this request",
    "store_unavailable": "the owner cannot be looked up, and the request is {portability}",
    "holder_lock": "{tie} ties this conversation to {holder}, although the session has moved to {owner}",
    "rescue": "experience says that {owner} is failing and {model} would do better",
    "session_scope": "the session stays with {owner}",
    "unknown_owner": "{tie} ties the request to a model that is not remembered",
    "no_owner": "no model owns this {scope} yet",
    "state_boundary": "{owner} is not a candidate, and {model} can read its state",
    "owner_excluded_bound": "{tie} ties the request to {owner}, which is not a candidate",
    "owner_excluded": "{owner} is not a candidate, and the request is portable",
    "bound_lock": "{tie} ties the request to {owner}",
    "min_turns": "{owner} has had {turns} of the {minimum} turns that come before a switch",
}


def explanation(case: Case, rule: str, choice: Choice) -> str:
    text = _grounds(case, rule, choice)
    return f"{text}; the cache is cold: {case.request.cold_cache}" if case.request.cold_cache else text


def _grounds(case: Case, rule: str, choice: Choice) -> str:
    if choice.scores:
        return _comparison(case, choice)
    situation = case.situation
    owner = situation.owner
    if rule == "holder_lock" and choice.model != situation.holder:
        owner, rule = situation.holder, "state_boundary" if choice.model else "owner_excluded_bound"
    return _EXPLANATIONS[rule].format(
        tie=_tie(case),
        portability="bound" if situation.bound else "portable",
        owner=owner,
        holder=situation.holder,
        model=choice.model,
        scope=case.config.scope,
        turns=situation.turns,
        minimum=case.config.tuning.min_turns_before_switch,
    )


def _tie(case: Case) -> str:
    if case.situation.tool_loop:
        return "a tool loop"
    if case.request.facts.server_state:
        return f"provider state ({', '.join(case.request.facts.server_state)})"
    return "provider state" if case.request.provider_bound else "signed reasoning"


def _comparison(case: Case, choice: Choice) -> str:
    best, *others = sorted(choice.scores, key=lambda score: -score.adjusted)
    shown = [best, *([score for score in others if score.model == case.situation.owner] or others[:1])]
    text = " against ".join([f"{score.model} {figure(score.adjusted)}" for score in shown])
    if not best.terms:
        text += f" (raw scores: {'idle' if case.situation.idle else 'drift'})"
    if choice.gate and choice.gate.applied:
        text += f", but the progress gate holds ({choice.gate.reason})"
    return text


def figure(value: float) -> str:
    """Two places, or as many of the nine compared as it takes."""
    whole, _, places = f"{value:z.9f}".partition(".")
    return f"{whole}.{places.rstrip('0'):0<2}" if places else whole


def warnings(case: Case) -> tuple[str, ...]:
    situation, facts = case.situation, case.request.facts
    found = []
    if situation.store_error:
        found.append(f"the store is unavailable: {situation.store_error}")
    elif situation.identified and situation.bound and case.request.mode != "bypass":
        if case.record is None:
            found.append("the request is bound, but no owner is remembered: its record is gone, or was never written")
        elif not situation.holder and case.record.forgot_holders:
            found.append("the request is bound, but the session has too many conversations to remember its holder")
    if facts.unanswered_calls or facts.open_calls:
        found.append(f"unanswered tool calls: {_names(list(dict.fromkeys(facts.unanswered_calls + facts.open_calls)))}")
    if facts.orphaned_results:
        found.append(f"tool results without a call: {_names(facts.orphaned_results)}")
    if facts.unknown_items:
        found.append(f"items of unknown type, which may not be portable: {_names(facts.unknown_items)}")
    return tuple(found)


def _names(names: Sequence[str]) -> str:
    newest = ", ".join(names[-_MOST_NAMES:])
    return newest if len(names) <= _MOST_NAMES else f"{newest} and {len(names) - _MOST_NAMES} earlier"
