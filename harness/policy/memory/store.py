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
    long a value must be kept after a write; otherwise that is a day.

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
    """A thread-safe store for one process. When full, it evicts the record that was written longest ago."""

    def __init__(self, *, capacity: int = 50_000) -> None:
        if not capacity >= 1:
            raise PolicyError("capacity", "must be at least 1")
        self._capacity = capacity
        self._lock = threading.Lock()
        self._kinds: defaultdict[type, OrderedDict[str, Any]] = defaultdict(OrderedDict)

    def load(self, kind: type[State], key: str) -> State | None:
        with self._lock:
            return self._kinds[kind].get(key)

    def load_many(self, kind: type[State], keys: Sequence[str]) -> list[State | None]:
        with self._lock:
            return list(map(self._kinds[kind].get, keys))

    def update(self, kind: type[State], key: str, change: Callable[[State | None], State | None]) -> State | None:
        with self._lock:
            values = self._kinds[kind]
            value = change(values.get(key))
            if value is not None:
                values[key] = value
                values.move_to_end(key)
                if len(values) > self._capacity * getattr(kind, "per_record", 1):
                    values.popitem(last=False)
            return value
