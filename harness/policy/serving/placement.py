"""Which of several equal backends a conversation should be on, by what each has left of its quota.

A loop that meets a spent account is cut, and a move costs the cache. So a new conversation goes where there is room,
and one that is under way leaves only between turns: when its account is nearly spent, or when the move is free.

All of this only changes the proposal. Every lock comes before that, so no loop moves for it, and no request is refused.
"""

from collections.abc import Mapping

from msgspec.structs import replace

from harness.policy.memory.earlier import CACHE_SECONDS, Prompt
from harness.policy.rules.prompt_cache import last_model
from harness.policy.rules.request import Equals, Request
from harness.policy.rules.snapshot import Snapshot
from harness.policy.serving.draw import drawn

_NEARLY_SPENT = 0.15
_WORTH_A_CACHE = 0.1
"""An account is left for one that has at least so much more."""
_FAR_LESS = 0.2
_LAST_SHARE = 0.001
"""A weight of 0 would mean that the backend is being drained."""
_SHORT_OF_QUOTA = 0.5
"""This score lies below those of its equals, and above a fallback's."""


def placed(
    request: Request, proposal: Equals, snapshot: Snapshot, weights: Mapping[str, float], now: float
) -> tuple[Request, Equals]:
    assert proposal.scores
    equals = [model for model in request.candidates if proposal.scores[model]]
    left = {model: snapshot.quotas.left(model, now) for model in equals}
    if len(set(left.values())) < 2:
        return request, proposal
    shares = {model: weights.get(model, 1) * max(left[model], _LAST_SHARE) for model in equals}
    own = last_model(request, snapshot) or (snapshot.record.owner if snapshot.record else "")
    short = _short_of_quota(request, snapshot, equals, own, now)
    # If none of the others can serve after all, the conversation may as well stay.
    order = sorted(drawn(request, equals, shares), key=lambda model: (model in short, model in short and model != own))
    order += [model for model in request.candidates if model not in equals]
    scores = {**proposal.scores, **dict.fromkeys(short, _SHORT_OF_QUOTA)}
    return replace(request, candidates=order), Equals(model=order[0], scores=scores, short_of_quota=short)


def _short_of_quota(request: Request, snapshot: Snapshot, equals: list[str], own: str, now: float) -> tuple[str, ...]:
    if request.facts.tool_loop or request.provider_bound:
        return ()
    # A window that ends sooner than a cache does is no reason to give one up.
    left = {model: snapshot.quotas.left(model, now + CACHE_SECONDS) for model in equals}
    most = max((left[model] for model in equals if _takes_newcomers(request, snapshot, model, now)), default=0)
    if own in left and left[own] < most - _FAR_LESS and _is_cold(snapshot, now):
        return tuple(model for model in equals if left[model] < most - _FAR_LESS)
    return tuple(model for model in equals if left[model] < _NEARLY_SPENT and left[model] <= most - _WORTH_A_CACHE)


def _takes_newcomers(request: Request, snapshot: Snapshot, model: str, now: float) -> bool:
    is_in_a_cooldown = snapshot.health.avoided_until(model, now, is_warm=False, holds_the_loop=False)
    return not (is_in_a_cooldown or model in request.draining or model in request.unsuited)


def _is_cold(snapshot: Snapshot, now: float) -> bool:
    if prompt := snapshot.prompt:
        return now - prompt.served_at > (Prompt.lifetime_seconds if prompt.lasts_an_hour else CACHE_SECONDS)
    # A side call, or a history that was edited, has no prompt of its own. The conversation may be warm all the same.
    return snapshot.record is None or now - snapshot.record.last_seen > Prompt.lifetime_seconds
