"""Where records live."""

import threading
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeVar

from msgspec import Struct

from harness.policy.errors import PolicyError

State = TypeVar("State", bound=Struct)


class Store(Protocol):
    """Holds immutable values by kind and key. Kinds do not share keys. A failure raises `StoreError`.

    A kind is a msgspec struct whose tag, `name.vN`, is its format. It may state `lifetime_seconds`, for how
    long a value must be kept after a write; otherwise that is a day. For a store that must evict, a value may have a
    `tenant`, and `is_open` while a tool loop waits on it.

    A store may also have `load_many(kind, keys)` and `update_many(kind, changes)`, as the shipped ones do. Without
    them, a decision makes one call for each signature and call in the history.
    """

    def load(self, kind: type[State], key: str) -> State | None:
        """The stored value, if any. Loading changes nothing."""

    def update(self, kind: type[State], key: str, change: Callable[[State | None], State | None]) -> State | None:
        """Atomically store and return `change(current)`. When that is None, write nothing.

        `change` is pure, and may be called more than once. It gets None in place of a damaged value.
        After a `StoreError` the value may or may not have been stored.
        """


Change = Callable[[State | None], State | None]


def load_many(store: Store, kind: type[State], keys: Sequence[str]) -> Sequence[State | None]:
    if keys and (at_once := getattr(store, "load_many", None)):
        return list(at_once(kind, keys))
    return [store.load(kind, key) for key in keys]


def update_many(store: Store, kind: type[State], changes: Mapping[str, Change[State]]) -> None:
    """Each change is atomic on its own."""
    if changes and (at_once := getattr(store, "update_many", None)):
        at_once(kind, changes)
        return
    for key, change in changes.items():
        store.update(kind, key, change)


class MemoryStore:
    """A thread-safe store for one process. When full, it evicts what was written longest ago, but finished turns before
    open loops, and not one tenant's few entries for another's many."""

    def __init__(self, *, capacity: int = 50_000) -> None:
        if not capacity >= 1:
            raise PolicyError("capacity", "must be at least 1")
        self._lock = threading.Lock()
        self._capacity = capacity
        self._values: defaultdict[type, dict[str, Any]] = defaultdict(dict)
        self._queues: defaultdict[tuple[type, bool], _Queue] = defaultdict(_Queue)

    def load(self, kind: type[State], key: str) -> State | None:
        with self._lock:
            return self._values[kind].get(key)

    def load_many(self, kind: type[State], keys: Sequence[str]) -> list[State | None]:
        with self._lock:
            return list(map(self._values[kind].get, keys))

    def update(self, kind: type[State], key: str, change: Callable[[State | None], State | None]) -> State | None:
        with self._lock:
            values = self._values[kind]
            if (new := change(old := values.get(key))) is None:
                return None
            if old is not None:
                self._queues[kind, getattr(old, "is_open", False)].remove(getattr(old, "tenant", ""), key)
            elif len(values) >= self._capacity * getattr(kind, "per_record", 1):
                finished, waiting = self._queues[kind, False], self._queues[kind, True]
                # Loops are abandoned too, so they get no more than half of the room.
                del values[(waiting if waiting.size > finished.size else finished).evict(getattr(new, "tenant", ""))]
            values[key] = new
            self._queues[kind, getattr(new, "is_open", False)].add(getattr(new, "tenant", ""), key)
            return new


class _Queue:
    """Keys by tenant. The tenants, and each one's keys, stand in the order of their last write."""

    def __init__(self) -> None:
        self._tenants: OrderedDict[str, OrderedDict[str, None]] = OrderedDict()
        self.size = 0

    def add(self, tenant: str, key: str) -> None:
        if tenant not in self._tenants:
            self._tenants[tenant] = OrderedDict()
        self._tenants[tenant][key] = None
        self._tenants.move_to_end(tenant)
        self.size += 1

    def remove(self, tenant: str, key: str) -> None:
        del self._tenants[tenant][key]
        if not self._tenants[tenant]:
            del self._tenants[tenant]
        self.size -= 1

    def evict(self, writer: str) -> str:
        """The writer's oldest key if most are its own, and otherwise that of a tenant with at least the average."""
        if len(self._tenants.get(writer, ())) * 2 > self.size:
            tenant = writer
        else:
            average = self.size // len(self._tenants)
            tenant = next(name for name, keys in self._tenants.items() if len(keys) >= average)
        self.remove(tenant, key := next(iter(self._tenants[tenant])))
        return key
