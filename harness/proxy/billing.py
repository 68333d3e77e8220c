"""What one answer has used, and what that costs at its backend's prices."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from harness.policy import Prices, Usage

_DECIMALS = 12


class Bill(NamedTuple):
    tokens: dict[str, int | None] | None
    """The output of an answer that was cut off is not known."""
    cost: float | None
    lacks: Literal["", "usage", "price"] = ""
    """Why the cost is not known."""


def bill_for(usage: Usage | None, model: str, prices_of: Callable[[str], Prices | None]) -> Bill:
    """`model` is the one that ran, unless the usage names another."""
    if usage is None:
        return Bill(None, None, "usage")
    runs = usage.billed()
    tokens = {
        "input": sum(run.prompt for run in runs),
        "cached": sum(run.cached or 0 for run in runs),
        "output": None if usage.is_partial else sum(run.output for run in runs),
    }
    if usage.is_partial:
        return Bill(tokens, None, "usage")
    total = 0.0
    for run in runs:
        prices = prices_of(run.model or model)
        if prices is None or (cost := run.cost(prices)) is None:
            return Bill(tokens, None, "price")
        total += cost
    return Bill(tokens, round(total, _DECIMALS))
