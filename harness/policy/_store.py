"""Where records live."""

import threading
from collections import OrderedDict, defaultdict
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from msgspec import Struct

from harness.policy._errors import PolicyError

State = TypeVar("State", bound=Struct)


class Store(Protocol):
    """Holds immutable values by kind and key. Kinds do not share keys. A failure raises `StoreError`.

    A kind is a msgspec struct whose tag, `name.vN`, is its format.
    """

    def load(self, kind: type[State], key: str) -> State | None:
        """The stored value, if any. Loading changes nothing."""

    def update(self, kind: type[State], key: str, change: Callable[[State | None], State | None]) -> State | None:
        """Atomically store and return `change(current)`. When that is None, write nothing.

        `change` is pure, and may be called more than once. It gets None in place of a damaged value.
        After a `StoreError` the value may or may not have been stored.
        """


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

    def update(self, kind: type[State], key: str, change: Callable[[State | None], State | None]) -> State | None:
        with self._lock:
            values = self._kinds[kind]
            value = change(values.get(key))
            if value is not None:
                values[key] = value
                values.move_to_end(key)
                if len(values) > self._capacity:
                    values.popitem(last=False)
            return value
