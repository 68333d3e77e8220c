"""Prices that are complete, as `measure` and `cost` need them, and those of a backend for one model."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Annotated, TypeVar

from msgspec import Meta
from msgspec.structs import force_setattr

from harness import policy

_Prices = TypeVar("_Prices", bound=policy.Prices)
Price = Annotated[float, Meta(ge=0, le=1e9)]


class Prices(policy.Prices, frozen=True, kw_only=True):
    """Per million tokens."""

    prompt: Annotated[Price, Meta(description="Of input that is not cached.")]
    output: Annotated[Price, Meta(description="Of output, with reasoning.")]
    cached_input: Annotated[Price | None, Meta(description="Of input read from the cache. Default: `prompt`.")] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.cached_input is None:
            force_setattr(self, "cached_input", self.prompt)


def prices_for(model: str, by_pattern: Mapping[str, _Prices], otherwise: _Prices | None) -> _Prices | None:
    """The first pattern that fits wins."""
    return next((prices for pattern, prices in by_pattern.items() if fnmatchcase(model, pattern)), otherwise)
