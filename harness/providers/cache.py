"""One backend's prefix cache."""

from itertools import accumulate

from harness.providers.limits import prompt_tokens
from harness.providers.parts import Part

MIN_CACHED_TOKENS = 1024
LIFETIME_SECONDS = 300
_CAPACITY = 100_000


class PrefixCache:
    def __init__(self) -> None:
        self._last_used: dict[int, float] = {}

    def use(self, history: list[Part], now: float) -> int:
        """Returns how many of the history's first tokens were cached, and caches all of it."""
        if prompt_tokens(history) < MIN_CACHED_TOKENS:
            return 0
        _, *prefixes = accumulate(history, lambda before, part: hash((before, part.kind, part.text)), initial=0)
        known = sum(now - self._last_used.get(prefix, -float("inf")) <= LIFETIME_SECONDS for prefix in prefixes)
        if len(self._last_used) > _CAPACITY:
            self._last_used.clear()
        self._last_used |= dict.fromkeys(prefixes, now)
        cached = prompt_tokens(history[:known])
        return cached if cached >= MIN_CACHED_TOKENS else 0
