"""Which model served each request under one id, by the fingerprint of its history."""

from collections.abc import Sequence
from itertools import islice

from msgspec import Struct

from harness.policy.memory.issuers import UNKNOWN

MAX_TIPS = 32
MAX_PASSED = 128
_LENGTH = 12
"""A fingerprint need only tell one id's threads apart."""


class Threads(Struct, frozen=True, omit_defaults=True):
    """Kept apart, so that one long thread cannot push out another that is waiting for it. Both are oldest first."""

    tips: dict[str, str] = {}
    passed: dict[str, str] = {}
    """The requests that a later one has gone on from. Only a rewind needs them."""

    def __len__(self) -> int:
        return len(self.tips) + len(self.passed)

    def continued(self, fingerprints: Sequence[str]) -> str:
        """The model that served the first of them that is known."""
        for fingerprint in fingerprints:
            key = fingerprint[:_LENGTH]
            if model := self.tips.get(key) or self.passed.get(key):
                return model
        return UNKNOWN

    def with_request(self, fingerprints: Sequence[str], model: str, *, is_late: bool) -> "Threads":
        if not fingerprints or (is_late and self.continued(fingerprints[:1])):
            return self
        own, parent = (fingerprint[:_LENGTH] for fingerprint in fingerprints)
        tips, passed = dict(self.tips), self.passed
        tips.pop(own, None)
        if parent in tips:
            passed = _newest({**passed, parent: tips.pop(parent)}, MAX_PASSED)
        return Threads(_newest({**tips, own: model}, MAX_TIPS), passed)


def _newest(entries: dict[str, str], most: int) -> dict[str, str]:
    return entries if len(entries) <= most else dict(islice(entries.items(), len(entries) - most, None))
