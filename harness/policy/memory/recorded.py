"""What recorded responses issued. Each signature, call and stored id has an entry of its own, under its digest."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import ClassVar

from msgspec import Struct
from msgspec.structs import replace

from harness.policy.identity import digest
from harness.policy.memory.issuers import UNKNOWN, Boundary
from harness.policy.memory.store import Store, load_many, update_many

LIFETIME_SECONDS = 30 * 24 * 60 * 60
_REFRESH_SECONDS = 60 * 60
"""An entry's last use is written down only this often, so it lives up to this much longer."""


class Issue(Struct, frozen=True, omit_defaults=True, gc=False, tag_field="format", tag="issuer.v1"):
    """Stores keep this as JSON across releases. Add fields with defaults; any other change needs a new format."""

    lifetime_seconds: ClassVar[int] = LIFETIME_SECONDS + _REFRESH_SECONDS
    per_record: ClassVar[int] = 10
    """How many of these a bounded store keeps for each session record that it has room for."""

    model: str
    """Unknown once models of two boundaries have issued the same thing."""
    used_at: float
    after: str = ""
    """Of a chained block: the block that came last before it when it was made."""
    depth: int = 0
    """And how many came before it."""
    role: str = ""
    """The final role of the turn that made it."""
    compacted: bool = False
    """Of a chained block: it is tied to a compacted history, and not to the one that the client will send."""

    def is_alive(self, now: float) -> bool:
        return now - self.used_at <= self.lifetime_seconds


def stale_keys(issues: Mapping[str, Issue], now: float) -> list[str]:
    return [key for key, issue in issues.items() if now - issue.used_at > _REFRESH_SECONDS]


class Recorded:
    """One tenant's entries. Each method makes a fixed number of round trips, and may raise `StoreError`."""

    def __init__(self, store: Store, tenant: str, now: float) -> None:
        self._store, self._now = store, now
        self._prefix = digest(tenant) if tenant else ""

    def look_up(self, keys: list[str]) -> dict[str, Issue]:
        found = load_many(self._store, Issue, [self._prefix + key for key in keys] if self._prefix else keys)
        oldest = self._now - Issue.lifetime_seconds
        return {key: issue for key, issue in zip(keys, found, strict=True) if issue and issue.used_at >= oldest}

    def issue(self, issues: Mapping[str, Issue], boundary: Boundary) -> None:
        def change(new: Issue, old: Issue | None) -> Issue:
            conflicts = old and old.is_alive(self._now) and boundary(old.model) != boundary(new.model)
            return Issue(UNKNOWN, self._now) if conflicts else new

        update_many(self._store, Issue, {self._prefix + key: partial(change, new) for key, new in issues.items()})

    def use(self, stale: Iterable[str], uploads: Iterable[str], model: str) -> None:
        """Renews entries, and gives the uploads that nobody has yet to the model."""

        def renewed(old: Issue | None) -> Issue | None:
            return old and replace(old, used_at=self._now)

        def adopted(old: Issue | None) -> Issue | None:
            return None if old and old.is_alive(self._now) else Issue(model, self._now)

        changes = dict.fromkeys(stale, renewed) | dict.fromkeys(uploads, adopted)
        update_many(self._store, Issue, {self._prefix + key: change for key, change in changes.items()})
