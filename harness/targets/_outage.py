"""A store that a scenario can cut off, as a network would."""

from collections.abc import Callable
from typing import Any, TypeVar

from msgspec import Struct

from harness.policy import Store, StoreError

State = TypeVar("State", bound=Struct)


class Unreliable:
    _never_blocks = True
    """A fleet runs on a virtual clock, so its guards call the store without a thread."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.down = False
        self.is_read_only = False

    def load(self, kind: type[State], key: str) -> State | None:
        return self._reach("load").load(kind, key)

    def update(self, kind: type[State], key: str, change: Callable[[State | None], State | None]) -> State | None:
        return self._reach("update").update(kind, key, change)

    def __getattr__(self, name: str) -> Any:
        """The calls that only some stores have."""
        getattr(self._store, name)  # This raises AttributeError if the store lacks the call.
        return lambda *arguments: getattr(self._reach(name), name)(*arguments)

    def _reach(self, call: str) -> Store:
        if self.down or (self.is_read_only and call.startswith("update")):
            raise StoreError("the scenario has cut it off")
        return self._store
