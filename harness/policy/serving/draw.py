"""The order in which a request tries backends that are equally good.

This is rendezvous hashing: each backend draws a time from the conversation's ids, and the earliest wins. A weight
speeds up its own backend's clock, so a change of it moves conversations only to or from that backend.
"""

import math
import random
from collections.abc import Container, Mapping

from harness.policy.errors import PolicyError
from harness.policy.identity import digest, ids_digest
from harness.policy.rules.request import Request

_DIGITS = 13
"""A float holds this many hexadecimal digits exactly."""


def checked_weights(weights: Mapping[str, float], models: Container[str]) -> dict[str, float]:
    """Those that differ from the default, so that a guard without any pays nothing for them."""
    for model, weight in weights.items():
        if model not in models:
            raise PolicyError("weights", f"{model!r} is not one of the guard's models")
        if not (isinstance(weight, (int, float)) and 0 <= weight < math.inf):
            raise PolicyError("weights", f"the weight of {model!r} must be a finite number, 0 or more")
    return {model: weight for model, weight in weights.items() if weight != 1}


def drawn(request: Request, equals: list[str], weights: Mapping[str, float]) -> list[str]:
    """The same ids and weights draw the same order, so a conversation finds its backend even without the store."""
    if request.mode != "apply":
        return equals  # Nothing would hold a loop where it was drawn.
    ids = ids_digest(request.identity)
    if not weights:
        return sorted(equals, key=lambda model: digest(ids + model)) if ids else random.sample(equals, len(equals))

    def time_of(model: str) -> tuple[float, float]:
        lot = int(digest(ids + model)[:_DIGITS], 16) / 16**_DIGITS if ids else random.random()
        weight = weights.get(model, 1)
        return (-math.log1p(-lot) / weight if weight else math.inf, lot)

    return sorted(equals, key=time_of)
