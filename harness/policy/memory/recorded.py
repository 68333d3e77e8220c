"""What recorded responses issued. Each signature, call and stored id has an entry of its own, under its digest."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import ClassVar

from msgspec import Struct
from msgspec.structs import replace

from harness.policy.identity import tenant_digest
from harness.policy.memory.issuers import UNKNOWN, Boundary
from harness.policy.memory.store import Change, Store, load_many, update_many

LIFETIME_SECONDS = 30 * 24 * 60 * 60
RECORDS_RESPONSES = "records-responses"
"""The key of an entry that only says so of the router, for all tenants."""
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
    tenant: str = ""
    """A digest."""
    is_open: bool = False
    """Its response made a call, and no later response has answered the result."""
    is_refused: bool = False
    """A request was served only once it went without this."""
    is_vague: bool = False
    """Another answer to the same request may have this key too."""

    def is_alive(self, now: float) -> bool:
        return now - self.used_at <= self.lifetime_seconds


def stale_keys(issues: Mapping[str, Issue], now: float) -> list[str]:
    return [key for key, issue in issues.items() if now - issue.used_at > _REFRESH_SECONDS]


class Recorded:
    """One tenant's entries. Each method makes a fixed number of round trips, and may raise `StoreError`."""

    def __init__(self, store: Store, tenant: str | None, now: float) -> None:
        self._store, self._now = store, now
        self._tenant = tenant_digest(tenant)

    def look_up(self, keys: list[str]) -> dict[str, Issue]:
        found = load_many(self._store, Issue, list(map(self._stored_as, keys)) if self._tenant else keys)
        oldest = self._now - Issue.lifetime_seconds
        return {key: issue for key, issue in zip(keys, found, strict=True) if issue and issue.used_at >= oldest}

    def issue(self, issues: Mapping[str, Issue], answered: Iterable[str], boundary: Boundary) -> None:
        """`answered` are the entries of the loop that these issues answer."""

        def issued(new: Issue, old: Issue | None) -> Issue:
            if old and old.is_alive(self._now) and boundary(old.model) != boundary(new.model):
                return Issue(UNKNOWN, self._now, is_open=new.is_open, tenant=self._tenant)
            return replace(new, tenant=self._tenant)

        def closed(old: Issue | None) -> Issue | None:
            return old and replace(old, is_open=False)

        self._update(dict.fromkeys(answered, closed) | {key: partial(issued, new) for key, new in issues.items()})

    def use(self, stale: Iterable[str], adopted: Mapping[str, str], refused: Iterable[str]) -> None:
        """Renews entries, gives a model those that nobody has yet, and marks those that had to be left out."""

        def renewed(old: Issue | None) -> Issue | None:
            return old and replace(old, used_at=self._now)

        def given(model: str, old: Issue | None) -> Issue | None:
            return None if old and old.is_alive(self._now) else Issue(model, self._now, tenant=self._tenant)

        def marked(old: Issue | None) -> Issue:
            return replace(old or Issue(UNKNOWN, 0, tenant=self._tenant), used_at=self._now, is_refused=True)

        gifts = {key: partial(given, model) for key, model in adopted.items()}
        self._update(dict.fromkeys(stale, renewed) | gifts | dict.fromkeys(refused, marked))

    def _update(self, changes: Mapping[str, Change[Issue]]) -> None:
        update_many(self._store, Issue, {self._stored_as(key): change for key, change in changes.items()})

    def _stored_as(self, key: str) -> str:
        return key if key == RECORDS_RESPONSES else self._tenant + key
