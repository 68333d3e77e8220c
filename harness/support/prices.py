"""Prices that are complete, as `measure` and `cost` need them."""

from typing import Annotated

from msgspec import Meta
from msgspec.structs import force_setattr

from harness import policy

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
