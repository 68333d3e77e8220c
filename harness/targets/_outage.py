"""A store that a scenario can cut off, as a network would."""

from collections.abc import Callable

from harness.policy import Store, StoreError
from harness.policy._store import State


class Unreliable:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.down = False

    def load(self, kind: type[State], key: str) -> State | None:
        return self._reach().load(kind, key)

    def update(self, kind: type[State], key: str, change: Callable[[State | None], State | None]) -> State | None:
        return self._reach().update(kind, key, change)

    def _reach(self) -> Store:
        if self.down:
            raise StoreError("the scenario has cut it off")
        return self._store
