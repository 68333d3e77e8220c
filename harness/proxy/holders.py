"""Which backend holds what an id names, and whether this client may use it. Each method uses the store."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from harness.policy import Policy, StoreError
from harness.policy.identity import digest
from harness.policy.memory.recorded import Issue, Recorded, stale_keys
from harness.proxy.call import Call, RefusedError
from harness.proxy.file import ProxyFile


class Holders:
    def __init__(self, file: ProxyFile, policy: Policy) -> None:
        self._policy, self._has_clients = policy, bool(file.clients)
        self._shared = {name: backend.shared_ids for name, backend in file.backends.items() if backend.shared_ids}

    @property
    def watches_turns(self) -> bool:
        """Otherwise the policy knows all that there is to know of a turn's ids."""
        return self._has_clients or bool(self._shared)

    def of(self, call: Call, ids: Sequence[str]) -> list[str]:
        """The backend of each id, or an empty name where that is not known. Raises `RefusedError`."""
        keys, now = [digest(one) for one in ids], self._policy.clock()
        recorded = Recorded(self._policy.store, call.client, now)
        try:
            # An entry that only notes a refusal was made from what the client sent, and proves nothing.
            issues = {key: one for key, one in recorded.look_up(keys).items() if one.model or not one.is_refused}
            shared = {key: self._sharer(call, one) for key, one in zip(keys, ids, strict=True) if key not in issues}
            recorded.use(stale_keys(issues, now), {key: name for key, name in shared.items() if name}, ())
        except StoreError:
            message = "The proxy cannot look up who holds what this request names."
            raise RefusedError(call.api, 503, "store_unavailable", message) from None
        return [issues[key].model if key in issues else shared[key] for key in keys]

    def note(self, call: Call, backend: str, keys: Iterable[str]) -> None:
        """May raise `StoreError`."""
        now = self._policy.clock()
        issues = dict.fromkeys(keys, Issue(backend, now))
        Recorded(self._policy.store, call.client, now).issue(issues, (), self._policy.config.boundary)

    def _sharer(self, call: Call, name: str) -> str:
        sharers = [one for one, patterns in self._shared.items() if any(fnmatchcase(name, p) for p in patterns)]
        if self._has_clients and not sharers:
            raise RefusedError(call.api, 404, "not_found", f"Nothing with the id {name[:200]!r} was found.")
        return sharers[0] if len(set(map(self._policy.config.boundary, sharers))) == 1 else ""
