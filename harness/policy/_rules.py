"""Precedence: the first rule of `_TABLE` that returns a choice decides.

Unprotected requests come first. Then a conversation's own lock beats a rescue, a rescue beats the session's
hold, eligibility beats continuity, and every lock beats the scores.
"""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from harness.policy._gate import GateVerdict, judge
from harness.policy._record import rounded
from harness.policy._rescue import needs_rescue
from harness.policy._scoring import Score, score_candidates
from harness.policy._situation import Case


class Choice(Struct, frozen=True, kw_only=True):
    model: str
    """Empty for a rejection."""
    reason: str
    action: str = ""
    """Empty where the action follows from comparing the model with the proposal."""
    hard_locked: bool = False
    gate: GateVerdict | None = None
    scores: tuple[Score, ...] = ()


_REJECTION = Choice(model="", reason="selection_rejected", action="reject", hard_locked=True)


def _bypass(case: Case) -> Choice | None:
    if case.request.mode != "bypass":
        return None
    return Choice(model=case.proposal, reason="decision_bypass", action="bypass")


def _missing_identity(case: Case) -> Choice | None:
    if case.situation.identified:
        return None
    return Choice(model=case.proposal, reason="missing_identity", action="suppress_sampling")


def _observe(case: Case) -> Choice | None:
    if case.request.mode != "observe":
        return None
    applied = replace(case, request=replace(case.request, mode="apply", experience={}))
    would_lock = choose(applied)[0] in ("bound_lock", "min_turns")
    return Choice(model=case.proposal, reason="observe_only", action="observe", hard_locked=would_lock)


def _store_unavailable(case: Case) -> Choice | None:
    if not case.situation.store_error:
        return None
    if case.situation.bound:
        return replace(_REJECTION, reason="store_unavailable")
    return Choice(model=case.proposal, reason="store_unavailable")


def _holder_lock(case: Case) -> Choice | None:
    situation = case.situation
    if not situation.bound or situation.holder in ("", situation.owner):
        return None
    if situation.holder in case.request.candidates:
        return _lock(situation.holder)
    return _within_boundary(case, situation.holder) or _REJECTION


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


_TABLE: dict[str, Callable[[Case], Choice | None]] = {
    "bypass": _bypass,
    "missing_identity": _missing_identity,
    "observe": _observe,
    "store_unavailable": _store_unavailable,
    "holder_lock": _holder_lock,
    "rescue": _rescue,
    "session_scope": _session_scope,
    "unknown_owner": _unknown_owner,
    "no_owner": _no_owner,
    "state_boundary": _state_boundary,
    "owner_excluded_bound": _owner_excluded_bound,
    "owner_excluded": _owner_excluded,
    "bound_lock": _bound_lock,
    "min_turns": _min_turns,
    "best_score": _best_score,
}

RULES: tuple[str, ...] = tuple(_TABLE)
"""The rules' names, in order of precedence."""


def choose(case: Case) -> tuple[str, Choice]:
    """The name of the rule that decides, and what it chooses."""
    for name, rule in _TABLE.items():
        if (choice := rule(case)) is not None:
            return name, choice
    raise AssertionError("the last rule always chooses")


def action_of(choice: Choice, proposal: str) -> str:
    return choice.action or ("hold_current" if choice.hard_locked or choice.model != proposal else "allow_switch")


def _owner_is_eligible(case: Case) -> bool:
    return case.situation.owner in case.request.candidates


def _lock(model: str) -> Choice:
    return Choice(model=model, reason="tool_or_protocol_state", hard_locked=True)


def _within_boundary(case: Case, excluded: str) -> Choice | None:
    """The best candidate that can read the excluded model's state. A tool loop moves to nobody."""
    if case.situation.tool_loop or not case.situation.provider_bound:
        return None
    boundary = case.config.boundary(excluded)
    peers = [model for model in case.request.candidates if case.config.boundary(model) == boundary]
    if not peers:
        return None
    best = max(peers, key=lambda model: rounded(case.scores[model]))
    return Choice(model=best, reason="same_state_boundary", hard_locked=True)
