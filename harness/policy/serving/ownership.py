"""Whether a tenant may use the stored ids that its request names.

Tenants share the backends' accounts, so a backend would give any of them another's file or response.
"""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from msgspec import Struct
from msgspec.structs import replace

from harness.policy.config import Config
from harness.policy.identity import digest
from harness.policy.memory.issues import Issue
from harness.policy.rules.snapshot import Snapshot


class Ownership(Struct, frozen=True):
    is_checked: bool
    """Whether an id that the tenant was not issued is refused."""
    shared_ids: Mapping[str, Sequence[str]]
    """By model, the patterns for the ids of what it holds for every tenant."""

    @property
    def matters(self) -> bool:
        return self.is_checked or bool(self.shared_ids)

    def strangers(self, ids: Sequence[str], snapshot: Snapshot) -> list[str]:
        """The ids that the tenant may not use."""
        return [name for name in _unissued(ids, snapshot) if not self._sharers(name)] if self.is_checked else []

    def is_only_shared(self, name: str, snapshot: Snapshot) -> bool:
        return bool(name and self.is_checked and _unissued([name], snapshot) and self._sharers(name))

    def with_shared(self, config: Config, ids: Sequence[str], snapshot: Snapshot, now: float) -> Snapshot:
        """The snapshot, as if each shared id had been issued by the model that holds it."""
        shared = {}
        for name in _unissued(ids, snapshot):
            sharers = self._sharers(name)
            if len(set(map(config.boundary, sharers))) == 1:
                shared[digest(name)] = Issue(sharers[0], now)
        return replace(snapshot, issues={**shared, **snapshot.issues}) if shared else snapshot

    def _sharers(self, name: str) -> list[str]:
        return [model for model, patterns in self.shared_ids.items() if any(fnmatchcase(name, one) for one in patterns)]


def _unissued(ids: Sequence[str], snapshot: Snapshot) -> list[str]:
    """An entry that only notes a refusal was made from what the client sent, and proves nothing."""
    issues = {name: snapshot.issues.get(digest(name)) for name in ids}
    return [name for name, issue in issues.items() if issue is None or (issue.is_refused and not issue.model)]
