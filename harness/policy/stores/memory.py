"""The store of one process."""

import threading
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from harness.policy.errors import PolicyError
from harness.policy.stores.protocol import State


class MemoryStore:
    """A thread-safe store for one process. When full, it evicts what was written longest ago, but finished turns before
    open loops, and not one tenant's few entries for another's many."""

    _never_blocks = True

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
            old = values.get(key)
            new = change(old)
            if new is None:
                return None
            if old is not None:
                self._queues[kind, getattr(old, "is_open", False)].remove(getattr(old, "tenant", ""), key)
            elif len(values) >= self._capacity * getattr(kind, "per_record", 1):
                finished = self._queues[kind, False]
                waiting = self._queues[kind, True]
                # Loops are abandoned too, so they get no more than half of the room.
                fuller = waiting if waiting.size > finished.size else finished
                del values[fuller.evict(getattr(new, "tenant", ""))]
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
        key = next(iter(self._tenants[tenant]))
        self.remove(tenant, key)
        return key
