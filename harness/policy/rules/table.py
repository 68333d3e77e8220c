"""Precedence: the first rule of `TABLE` that returns a choice decides.

The hard constraints have been applied already, and beat everything here. What is known of the state's issuer comes
first, since it needs no ids. Unprotected requests come next. Then a conversation's own lock beats a rescue, a rescue
beats the session's hold, eligibility beats continuity, and every lock beats the scores.
"""

from collections.abc import Callable
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from harness.policy.config import Config
from harness.policy.memory.record import NO_LIMITS, rounded
from harness.policy.rules.binding import is_unrecorded
from harness.policy.rules.eligibility import limits_of
from harness.policy.rules.progress_gate import GateVerdict, judge
from harness.policy.rules.request import (
    Request,
    boundaries_of,
    held_keys,
    run_the_same_model,
    would_be_refused_elsewhere,
)
from harness.policy.rules.rescue import needs_rescue
from harness.policy.rules.scoring import Score, score_candidates
from harness.policy.rules.situation import Case, Situation
from harness.policy.rules.wording import comparison, terms, why_nothing_is_left, why_out


class Choice(Struct, frozen=True, kw_only=True):
    model: str
    """It is empty for a rejection."""
    reason: str
    action: str = ""
    """It is empty where the action follows from comparing the model with the proposal."""
    hard_locked: bool = False
    gate: GateVerdict | None = None
    scores: tuple[Score, ...] = ()


class Rule(Struct, frozen=True):
    name: str
    choose: Callable[[Case], Choice | None]
    """It returns None where the rule does not apply."""
    wording: str | Callable[[Case, Choice], str]
    """Why it decided. A string is filled in from `terms`."""
    previous: Callable[[Situation], str] = attrgetter("owner")
    """The model that it keeps the request with, or takes it from."""
    takes_ownership: Callable[[Case], bool] = lambda _: True
    """A rule that speaks for one conversation of a session leaves the session's owner alone."""
    shows_in_observe: bool = False
    """Whether `observe` reports it as a lock."""

    def explain(self, case: Case, choice: Choice) -> str:
        if isinstance(self.wording, str):
            return self.wording.format_map(terms(case, choice.model))
        return self.wording(case, choice)


_REJECTION = Choice(model="", reason="selection_rejected", action="reject", hard_locked=True)


def _no_eligible_model(case: Case) -> Choice | None:
    return None if case.proposal else replace(_REJECTION, reason="no_eligible_model")


def _parent_unavailable(case: Case) -> Choice | None:
    is_blind = case.snapshot.inheritance.lacks_parent and case.situation.store_error
    return replace(_REJECTION, reason="store_unavailable") if is_blind and case.config.may_limit_delegates else None


def _parent_unknown(case: Case) -> Choice | None:
    is_unplaced = case.snapshot.inheritance.is_unknown and limits_of(case.request.constraints) == NO_LIMITS
    return _REJECTION if is_unplaced and case.config.has_regions else None


def _bypass(case: Case) -> Choice | None:
    if case.request.mode != "bypass":
        return None
    return Choice(model=case.proposal, reason="decision_bypass", action="bypass")


def _split_state(case: Case) -> Choice | None:
    if case.request.mode != "apply" or len(case.situation.issuers) < 2:
        return None
    return _handoff_to_its_files(case) or _REJECTION


def _handoff_to_its_files(case: Case) -> Choice | None:
    """A loop's backend could not take an upload, being drained or without files. So the loop follows the upload."""
    request = case.request
    facts = request.facts
    holder, left, *others = case.situation.issuers
    if others or left not in (*request.draining, *request.unsuited) or holder not in case.pool.reachable:
        return None
    holders = {issue.model for issue in map(case.snapshot.issues.get, held_keys(request)) if issue and issue.model}
    is_held = case.config.boundary(left) in map(case.config.boundary, holders)
    failover = case.config.tuning.loop_failover
    if is_held or facts.open_calls or facts.unknown_items or failover == "reject":
        return None
    may_take_over = run_the_same_model(case.config, left, holder) or failover == "handoff" or facts.last_words
    return Choice(model=holder, reason="loop_handoff") if may_take_over else None


def _unrecorded_state(case: Case) -> Choice | None:
    """The state was issued in an outage, or has been forgotten. Whoever spoke last is then only a guess."""
    is_strict = case.snapshot.records_responses and case.config.tuning.unknown_owner == "reject"
    if not (is_strict and case.request.mode == "apply" and case.situation.tie):
        return None
    return _REJECTION if is_unrecorded(case.request, case.snapshot, case.attribution) else None


def _unknown_origin(case: Case) -> Choice | None:
    """Without an owner, the later rules say the same."""
    situation = case.situation
    if case.request.mode != "apply" or not (situation.has_no_evidence and situation.owner):
        return None
    return Choice(model=case.proposal, reason="unknown_origin")


def _issuer_lock(case: Case) -> Choice | None:
    """Where the issuer is the holder, the rules for holders and owners say the same."""
    issuer = case.situation.issuer
    if case.request.mode != "apply" or issuer in ("", case.situation.holder):
        return None
    return _stay_with(case, issuer)


def _missing_identity(case: Case) -> Choice | None:
    situation = case.situation
    cannot_guess = situation.store_error or case.config.tuning.unknown_owner == "reject"
    if situation.identified or (case.request.mode == "apply" and situation.bound and cannot_guess):
        return None
    return Choice(model=case.proposal, reason="missing_identity", action="suppress_sampling")


def _observe(case: Case) -> Choice | None:
    if case.request.mode != "observe":
        return None
    applied = replace(case, request=replace(case.request, mode="apply", experience={}))
    would_lock = choose(applied)[0].shows_in_observe
    return Choice(model=case.proposal, reason="observe_only", action="observe", hard_locked=would_lock)


def _store_unavailable(case: Case) -> Choice | None:
    if not case.situation.store_error:
        return None
    if case.situation.bound and not _finds_its_way_without_the_store(case):
        return replace(_REJECTION, reason="store_unavailable")
    return Choice(model=case.proposal, reason="store_unavailable")


def _finds_its_way_without_the_store(case: Case) -> bool:
    request = case.request
    if not request.tries_unknown_state:
        return False
    may_search = would_be_refused_elsewhere(case.config, request) and case.config.tuning.unknown_owner != "reject"
    return may_search or len(boundaries_of(case.config, request)) == 1


def _holder_lock(case: Case) -> Choice | None:
    situation = case.situation
    if not situation.bound or situation.holder in ("", situation.owner):
        return None
    return _stay_with(case, situation.holder)


def _rescue(case: Case) -> Choice | None:
    if not needs_rescue(case):
        return None
    verdict = judge(case, case.proposal)
    if verdict and verdict.enforced and verdict.decision != "switch":
        return None
    return Choice(model=case.proposal, reason="rescue_evidence", action="rescue_switch", gate=verdict)


def _session_scope(case: Case) -> Choice | None:
    if case.config.scope != "session" or not _owner_is_eligible(case) or case.situation.idle:
        return None
    return Choice(model=case.situation.owner, reason="session_scope_protect")


def _unknown_owner(case: Case) -> Choice | None:
    lost_lock = case.situation.bound and not case.situation.owner
    return _REJECTION if lost_lock and case.config.tuning.unknown_owner == "reject" else None


def _no_owner(case: Case) -> Choice | None:
    if case.situation.owner:
        return None
    return Choice(model=case.proposal, reason=f"new_{case.config.scope}", action="establish_baseline")


def _state_boundary(case: Case) -> Choice | None:
    return None if _owner_is_eligible(case) else _within_boundary(case, case.situation.owner)


def _loop_handoff(case: Case) -> Choice | None:
    return None if _owner_is_eligible(case) else _handoff(case)


def _owner_excluded_bound(case: Case) -> Choice | None:
    return _REJECTION if case.situation.bound and not _owner_is_eligible(case) else None


def _owner_excluded(case: Case) -> Choice | None:
    if _owner_is_eligible(case):
        return None
    return Choice(model=case.proposal, reason="previous_model_not_in_candidates", gate=judge(case, case.proposal))


def _bound_lock(case: Case) -> Choice | None:
    return _lock(case.situation.owner) if case.situation.bound else None


def _min_turns(case: Case) -> Choice | None:
    situation = case.situation
    if situation.turns >= case.config.tuning.min_turns_before_switch or situation.idle or situation.drift:
        return None
    return Choice(model=situation.owner, reason="hard_lock=min_turns", hard_locked=True)


def _best_score(case: Case) -> Choice:
    owner = case.situation.owner
    scores = score_candidates(case)
    best = max(scores, key=lambda score: score.adjusted).model
    verdict = None if best == owner else judge(case, best)
    if verdict and verdict.applied:
        return Choice(model=owner, reason="progress_gate_suppressed", gate=verdict, scores=scores)
    if case.situation.idle:
        return Choice(model=best, reason="idle_reset", action="establish_baseline", gate=verdict, scores=scores)
    reason = "switch_margin_not_met" if best == owner else "switch_allowed"
    return Choice(model=best, reason=reason, gate=verdict, scores=scores)


def _owner_is_eligible(case: Case) -> bool:
    return case.situation.owner in case.pool.reachable


def _stay_with(case: Case, model: str) -> Choice:
    if model in case.pool.reachable:
        return _lock(model)
    return _within_boundary(case, model) or _handoff(case) or _REJECTION


def _lock(model: str) -> Choice:
    return Choice(model=model, reason="tool_or_protocol_state", hard_locked=True)


def _within_boundary(case: Case, excluded: str) -> Choice | None:
    """The best candidate that can read the excluded model's state."""
    is_forbidden = case.situation.tool_loop and case.config.tuning.loop_failover == "reject"
    if not case.situation.bound or (is_forbidden and not _has_changed_route(case)):
        return None
    boundary = case.config.boundary(excluded)
    peers = [model for model in case.pool.reachable if case.config.boundary(model) == boundary]
    if not peers:
        return None
    return Choice(model=_best_of(case, peers), reason="same_state_boundary", hard_locked=True)


def _best_of(case: Case, models: list[str]) -> str:
    return max(models, key=lambda model: (model in case.pool.free, rounded(case.scores[model])))


def _handoff(case: Case) -> Choice | None:
    if _has_changed_route(case):
        successor = case.proposal if _may_follow_its_client(case) else ""
    else:
        successor = _successor(case) if _is_movable(case) else ""
    return Choice(model=successor, reason="loop_handoff") if successor else None


def _is_movable(case: Case) -> bool:
    """`prepare` cannot move what a server holds or still runs, nor vouch for an item that it does not know."""
    situation = case.situation
    facts = case.request.facts
    return situation.tool_loop and not (situation.provider_bound or facts.open_calls or facts.unknown_items)


def _successor(case: Case) -> str:
    """Who takes over a loop whose model is out, if anyone may. One that runs the same model comes first."""
    request = case.request
    failover = case.config.tuning.loop_failover
    if request.facts.fallback_credit and request.tries_unknown_state and not request.attempts:
        return case.proposal  # The client has asked for a fallback model.
    if failover == "reject":
        return ""
    any_may = failover == "handoff" or request.is_stuck
    same = [name for name in case.pool.eligible if run_the_same_model(case.config, case.situation.tie, name)]
    if same and (any_may or request.is_out_for_long):
        return _best_of(case, same)
    return case.proposal if any_may else ""


def _may_follow_its_client(case: Case) -> bool:
    """The client has asked for the move, so only what a server is known to hold or still runs can forbid it."""
    situation = case.situation
    is_held = (situation.provider_bound and case.request.provider_bound) or case.request.facts.open_calls
    return situation.is_guess or not is_held


def _has_changed_route(case: Case) -> bool:
    return has_changed_route(case.config, case.request, case.situation)


def has_changed_route(config: Config, request: Request, situation: Situation) -> bool:
    """Whether a bound request belongs to a model of another route than the one that its client now names."""
    return request.is_route and situation.tie in config.models and situation.tie not in request.candidates


_HANDED_OFF = "{owner} {is_out}, so the tool loop is handed to {model}"
_PEER_SERVES = "{owner} {is_out}, and {model} can read its state"
_NOBODY_SERVES = "{tie} ties the request to {owner}, which {is_out}"
_SESSION_HAS_MOVED = "{tie} ties this conversation to {model}, although the session has moved to {owner}"


def _lock_wording(term: str, holds: str) -> Callable[[Case, Choice], str]:
    """The wording of a lock to the model that `term` names."""

    def wording(case: Case, choice: Choice) -> str:
        words = terms(case, choice.model)
        if choice.model == words[term]:
            return holds.format_map(words)
        moves = {"same_state_boundary": _PEER_SERVES, "loop_handoff": _HANDED_OFF}
        words |= {"owner": words[term], "is_out": why_out(case, str(words[term]))}
        return moves.get(choice.reason, _NOBODY_SERVES).format_map(words)

    return wording


TABLE = (
    Rule(
        "no_eligible_model",
        _no_eligible_model,
        lambda case, _: why_nothing_is_left(case),
        previous=lambda situation: situation.tie or situation.owner,
    ),
    Rule("parent_unavailable", _parent_unavailable, "the constraints of the request's parent cannot be looked up"),
    Rule("parent_unknown", _parent_unknown, "the request's parent is not remembered, and may be tied to a region"),
    Rule("bypass", _bypass, "protection is off for this request"),
    Rule(
        "split_state",
        _split_state,
        "the request holds state of {issuers}, and no model can read all of it",
        shows_in_observe=True,
    ),
    Rule("unrecorded_state", _unrecorded_state, "{tie} ties the request to a response that was not recorded"),
    Rule(
        "unknown_origin",
        _unknown_origin,
        "nothing shows that {owner} issued {tie}, so {model} is asked",
        takes_ownership=lambda case: case.config.scope == "conversation",
    ),
    Rule(
        "issuer_lock",
        _issuer_lock,
        _lock_wording("issuers", "{tie} ties the request to {model}, which issued it"),
        previous=attrgetter("issuer"),
        takes_ownership=lambda case: case.config.scope == "conversation",
        shows_in_observe=True,
    ),
    Rule("missing_identity", _missing_identity, "the request has no ids, so it has no owner to stay with"),
    Rule("observe", _observe, "protection only watches this request"),
    Rule("store_unavailable", _store_unavailable, "the owner cannot be looked up, and the request is {portability}"),
    Rule(
        "holder_lock",
        _holder_lock,
        _lock_wording("holder", _SESSION_HAS_MOVED),
        attrgetter("holder"),
        takes_ownership=lambda _: False,
    ),
    Rule("rescue", _rescue, "experience says that {owner} is failing and {model} would do better"),
    Rule("session_scope", _session_scope, "the session stays with {owner}"),
    Rule("unknown_owner", _unknown_owner, "{tie} ties the request to a model that is not remembered"),
    Rule("no_owner", _no_owner, "no model owns this {scope} yet"),
    Rule("state_boundary", _state_boundary, _PEER_SERVES),
    Rule("loop_handoff", _loop_handoff, _HANDED_OFF),
    Rule("owner_excluded_bound", _owner_excluded_bound, _NOBODY_SERVES),
    Rule("owner_excluded", _owner_excluded, "{owner} {is_out}, and the request is portable"),
    Rule("bound_lock", _bound_lock, "{tie} ties the request to {owner}", shows_in_observe=True),
    Rule(
        "min_turns",
        _min_turns,
        "{owner} has had {turns} of the {minimum} turns that come before a switch",
        shows_in_observe=True,
    ),
    Rule("best_score", _best_score, lambda case, choice: comparison(case, choice.scores, choice.gate)),
)

RULES: tuple[str, ...] = tuple(rule.name for rule in TABLE)
"""The rules' names, in order of precedence."""


def choose(case: Case) -> tuple[Rule, Choice]:
    """The last rule always chooses."""
    return next((rule, choice) for rule in TABLE if (choice := rule.choose(case)) is not None)


def gate_would_leave(case: Case, choice: Choice) -> str:
    """The model that the progress gate would move to, if only a lock keeps the request where it is."""
    situation = case.situation
    if not (case.config.progress_gate and situation.bound and choice.model and choice.model == situation.owner):
        return ""
    unbound = replace(situation, tool_loop=False, provider_bound=False, issuers=(), has_no_evidence=False)
    _, free = choose(replace(case, situation=unbound))
    return free.model if free.gate and free.gate.decision == "switch" else ""


def action_of(choice: Choice, proposal: str) -> str:
    return choice.action or ("hold_current" if choice.hard_locked or choice.model != proposal else "allow_switch")
