"""Which model served each request under one id, by the prefix hash of its history.

A title call or a sub-agent may share a conversation's ids, but not its history. Prefix hashes tell them apart.
"""

from collections.abc import Sequence
from itertools import islice

from msgspec import Struct

MAX_TIPS = 32
MAX_PASSED = 128
_LENGTH = 12
"""A hash need only tell the histories of one id apart."""


class Prefixes(Struct, frozen=True, omit_defaults=True):
    """It has two tables, so that one long history cannot push out another that waits for it. Both are oldest first."""

    tips: dict[str, str] = {}
    """The requests that nothing has gone on from yet."""
    passed: dict[str, str] = {}
    """The requests that a later one has gone on from. Only a rewind needs them."""

    def __len__(self) -> int:
        return len(self.tips) + len(self.passed)

    def model_of(self, hashes: Sequence[str]) -> str:
        """The model that served the first of them that is known. It is empty if none is."""
        for prefix in hashes:
            key = prefix[:_LENGTH]
            if model := self.tips.get(key) or self.passed.get(key):
                return model
        return ""

    def with_request(self, hashes: Sequence[str], model: str, *, is_late: bool) -> "Prefixes":
        """`hashes` are the request's own, and that of the request which it goes on from."""
        if not hashes or (is_late and self.model_of(hashes[:1])):
            return self
        own, parent = (prefix[:_LENGTH] for prefix in hashes)
        tips = dict(self.tips)
        tips.pop(own, None)
        passed = self.passed
        if parent in tips:
            passed = _newest({**passed, parent: tips.pop(parent)}, MAX_PASSED)
        return Prefixes(_newest({**tips, own: model}, MAX_TIPS), passed)


def _newest(entries: dict[str, str], count: int) -> dict[str, str]:
    return entries if len(entries) <= count else dict(islice(entries.items(), len(entries) - count, None))
