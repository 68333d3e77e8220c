"""Adjusts the router's scores by what leaving the owner would cost."""

import math

from msgspec import Struct

from harness.policy.config import Config, Prices
from harness.policy.memory.record import rounded
from harness.policy.rules.situation import Case

STAY_BIAS = 0.10
HANDOFF_COST = 0.05
CHURN_COST = 0.04
CACHE_WEIGHT = 0.20
PRICE_WEIGHT = 1.5
UNKNOWN_WARMTH = 0.5
UNKNOWN_PRESSURE = 0.5


class Score(Struct, frozen=True, kw_only=True):
    """One candidate's score. `adjusted` is `given` plus the signed `terms`."""

    model: str
    given: float
    terms: dict[str, float]
    adjusted: float


def score_candidates(case: Case) -> tuple[Score, ...]:
    """Every candidate's score, in the candidates' order. The owner must be one of them."""
    owner = case.situation.owner
    tuning = case.config.tuning
    raw = case.situation.idle or case.situation.drift
    weight = tuning.stability_weight
    cache_value = weight * _cache_value(case)
    pressures = _pressures(case.config)
    owner_pressure = pressures.get(owner, UNKNOWN_PRESSURE)
    scores = []
    for model in case.pool.reachable:
        cache = cache_value * (1 + PRICE_WEIGHT * max(owner_pressure, pressures.get(model, UNKNOWN_PRESSURE)))
        if raw:
            terms = {}
        elif model == owner:
            terms = {"stay_bias": STAY_BIAS, "cache": cache}
        else:
            terms = {
                "margin": -tuning.switch_margin,
                "handoff": -weight * HANDOFF_COST,
                "cache": -cache,
                "churn": -weight * CHURN_COST * _saturation(case.situation.switch_count, 8),
            }
        given = case.scores[model]
        scores.append(Score(model=model, given=given, terms=terms, adjusted=_total(given, terms)))
    return tuple(scores)


def _total(given: float, terms: dict[str, float]) -> float:
    try:
        return rounded(math.fsum((given, *terms.values())))
    except OverflowError:
        return -math.inf if "margin" in terms else math.inf


def _saturation(amount: int, full: int) -> float:
    return min(amount, full) / full


def _cache_value(case: Case) -> float:
    request = case.request
    if request.cold_cache:
        return 0.0
    mass = math.fsum(
        (
            0.45 * _saturation(request.history_tokens, max(request.context_tokens, 1)),
            0.35 * _saturation(request.history_tokens, 8192),
            0.20 * _saturation(case.situation.turns, 8),
        )
    )
    return CACHE_WEIGHT * mass * (request.cache_warmth or UNKNOWN_WARMTH)


def _pressures(config: Config) -> dict[str, float]:
    """Each priced model's checkout cost, as a share of the largest."""
    costs = {name: _checkout_cost(model.prices) for name, model in config.models.items() if model.prices}
    largest = max(costs.values(), default=0)
    return {name: cost / largest for name, cost in costs.items() if cost > 0}


def _checkout_cost(prices: Prices) -> float:
    """What a million tokens cost over a cache hit when the cache must be written again."""
    surcharge = (prices.prompt if prices.cache_write is None else prices.cache_write) - (prices.cached_input or 0)
    return surcharge if surcharge > 0 else prices.prompt
