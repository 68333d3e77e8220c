"""What recorded responses issued. Each signature, call and stored id has an entry of its own, under its digest."""

from collections.abc import Mapping
from typing import ClassVar

from msgspec import Struct
from msgspec.structs import replace

from harness.policy.config import Config
from harness.policy.identity import tenant_digest
from harness.policy.memory.record import UNKNOWN
from harness.policy.stores.protocol import Change, Result, Write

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
    """It is unknown once models of two boundaries have issued the same thing."""
    used_at: float
    after: str = ""
    """For a chained block, this is the block that came last before it when it was made."""
    depth: int = 0
    """For a chained block, this is how many came before it."""
    role: str = ""
    """The final role of the turn that made it."""
    compacted: bool = False
    """Whether a chained block is tied to a compacted history, and not to the one that the client will send."""
    tenant: str = ""
    """The digest of the tenant's name."""
    is_open: bool = False
    """Its response made a call, and no later response has answered the result."""
    is_refused: bool = False
    """A request was served only once it went without this."""
    is_vague: bool = False
    """Another answer to the same request may have this key too."""
    boundary: str = ""
    """The model's, if it has one. It outlasts the model's name."""
    saw_less: bool = False
    """Whether a chained block was made while some of the client's earlier blocks were withheld."""
    conversation: str = ""
    """The name of its conversation, if that has no ids."""

    def is_alive(self, now: float) -> bool:
        return now - self.used_at <= self.lifetime_seconds


def stale_keys(issues: Mapping[str, Issue], now: float) -> list[str]:
    """Those whose last use should be written down again."""
    oldest = now - _REFRESH_SECONDS
    return [key for key, issue in issues.items() if issue.used_at < oldest]


class TenantIssues:
    """One tenant's entries: their keys in the store, and the writes that change them."""

    def __init__(self, config: Config, tenant: str | None, now: float) -> None:
        self._config = config
        self._tenant = tenant_digest(tenant)
        self._now = now

    def stored_keys(self, keys: list[str]) -> list[str]:
        return list(map(self._stored_key, keys)) if self._tenant else keys

    def found_in(self, loaded: Result) -> dict[str, Issue]:
        """The living entries, under the keys that the readers give them."""
        oldest = self._now - Issue.lifetime_seconds
        stored = loaded.values.get(Issue, {})
        return {key.removeprefix(self._tenant): issue for key, issue in stored.items() if issue.used_at >= oldest}

    def issue(self, key: str, new: Issue) -> Write:
        boundary = self._config.boundary

        def issued(old: Issue | None) -> Issue:
            if old and old.is_alive(self._now) and (old.boundary or boundary(old.model)) != boundary(new.model):
                return Issue(UNKNOWN, self._now, is_open=new.is_open, tenant=self._tenant)
            return self._stamped(new)

        return self._write(key, issued, must_land=True)

    def adopt(self, key: str, model: str) -> Write:
        """Gives the model something that no response issued, such as an upload, unless another has it already."""

        def adopted(old: Issue | None) -> Issue | None:
            return None if old and old.is_alive(self._now) else self._stamped(Issue(model, self._now))

        return self._write(key, adopted, must_land=True)

    def close(self, key: str) -> Write:
        """Notes that the entry's loop has been answered."""
        return self._write(key, lambda old: old and replace(old, is_open=False))

    def renew(self, key: str) -> Write:
        return self._write(key, lambda old: old and replace(old, used_at=self._now))

    def refuse(self, key: str, *, guessed_model: str = "") -> Write:
        """Notes that a request had to go without this.

        `guessed_model` refused it while the store could not say whose it is. Another boundary's is still good there.
        """
        boundary = self._config.boundary

        def refused(old: Issue | None) -> Issue | None:
            if guessed_model and old and old.model and (old.boundary or boundary(old.model)) != boundary(guessed_model):
                return None
            return replace(old or Issue(UNKNOWN, 0, tenant=self._tenant), used_at=self._now, is_refused=True)

        return self._write(key, refused)

    def _stamped(self, issue: Issue) -> Issue:
        return replace(issue, tenant=self._tenant, boundary=self._config.model(issue.model).boundary)

    def _write(self, key: str, change: Change[Issue], *, must_land: bool = False) -> Write:
        return Write(Issue, self._stored_key(key), change, must_land)

    def _stored_key(self, key: str) -> str:
        return key if key == RECORDS_RESPONSES else self._tenant + key
