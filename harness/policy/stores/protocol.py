"""What a store must do, and the two batches in which a request uses one: a `Load` and a `Save`.

A batch is data, so the code that asks for it does no I/O. `RedisStore` and `SQLiteStore` take a whole batch in one
trip. Any other store is asked through the calls of `Store`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Mapping, Sequence
from functools import cache, partial
from typing import Any, Protocol, TypeVar

from msgspec import Struct

from harness.policy.errors import StoreError

State = TypeVar("State", bound=Struct)
Change = Callable[[State | None], State | None]
Kind = type[Struct]
Values = dict[Kind, dict[str, Any]]
"""Stored values, by their kind and then by their key."""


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


class Load(Struct, frozen=True):
    keys: Mapping[Kind, Sequence[str]]
    in_bulk: Container[Kind] = ()
    """The kinds that come many at a time. A damaged value among these counts as missing."""


class Write(Struct, frozen=True):
    kind: Kind
    key: str
    change: Change[Any]
    must_land: bool = False
    """Whether a tool loop depends on it, so that it is kept through an outage. Making it twice must do no harm."""


class Save(Struct, frozen=True):
    """Each write is atomic on its own."""

    writes: Sequence[Write]
    expected: Values | None = None
    """What the request last saw in the store. A right guess saves a read, and a wrong one does no harm."""

    def changes(self) -> dict[Kind, dict[str, Change[Any]]]:
        """One change for each kind and key. Writes to the same key are made in their order."""
        by_kind: dict[Kind, dict[str, Change[Any]]] = {}
        for write in self.writes:
            changes = by_kind.setdefault(write.kind, {})
            earlier = changes.get(write.key)
            changes[write.key] = partial(_in_turn, earlier, write.change) if earlier else write.change
        return by_kind


def _in_turn(first: Change[State], second: Change[State], old: State | None) -> State | None:
    between = first(old)
    return second(between or old) or between


class Result(Struct):
    """What a batch read or wrote. Failures are kept as text, since an exception would keep its request alive."""

    values: Values = {}
    errors: dict[Kind, str] = {}
    """Why a kind could not be read or written."""
    outage: str = ""
    """Why the store itself failed, if it did. A value that is damaged, or from a later release, is no outage."""

    def get(self, kind: type[State], key: str) -> State | None:
        value: State | None = self.values.get(kind, {}).get(key)
        return value

    @property
    def error(self) -> str:
        return next(iter(self.errors.values()), "")

    def checked(self) -> "Result":
        if self.errors:
            raise StoreError(self.error)
        return self

    def cut_off(self, batch: Load | Save, cause: str) -> "Result":
        """Notes that the store failed before it came to the rest of the batch."""
        self.outage = cause or "no reason was given"
        kinds = batch.keys if isinstance(batch, Load) else batch.changes()
        self.errors |= {kind: self.outage for kind in kinds if kind not in self.values}
        return self


class WouldBlockError(Exception):
    """The batch was not run, because the caller is an event loop and the store may make it wait."""


class BatchStore(ABC):
    """A store that takes a whole batch at once. The calls of `Store` are batches of one kind."""

    def load(self, kind: type[State], key: str) -> State | None:
        return self._load(Load({kind: [key]}), may_block=True).checked().get(kind, key)

    def load_many(self, kind: type[State], keys: Sequence[str]) -> list[State | None]:
        """One damaged value among many counts as missing, and the next write replaces it."""
        loaded = self._load(Load({kind: keys}, in_bulk=[kind]), may_block=True).checked()
        return [loaded.get(kind, key) for key in keys]

    def update(self, kind: type[State], key: str, change: Change[State]) -> State | None:
        return self._save(Save([Write(kind, key, change)]), may_block=True).checked().get(kind, key)

    def update_many(self, kind: type[State], changes: Mapping[str, Change[State]]) -> None:
        self._save(Save([Write(kind, key, change) for key, change in changes.items()]), may_block=True).checked()

    @abstractmethod
    def _load(self, load: Load, *, may_block: bool) -> Result:
        """Raises `StoreError` in an outage."""

    @abstractmethod
    def _save(self, save: Save, *, may_block: bool) -> Result:
        """Raises `StoreError` in an outage."""


def run_batch(store: Store, batch: Load | Save, *, may_block: bool = True) -> Result:
    """A failure of the store is in the result. Unless it `may_block`, this can raise `WouldBlockError`."""
    result = Result()
    if not (batch.keys if isinstance(batch, Load) else batch.writes):
        return result
    try:
        if isinstance(store, BatchStore) and _takes_batches(type(store)):
            if isinstance(batch, Load):
                return store._load(batch, may_block=may_block)
            return store._save(batch, may_block=may_block)
        # A subclass does not inherit the mark, since it may have added calls that block.
        if not (may_block or vars(type(store)).get("_never_blocks")):
            raise WouldBlockError
        if isinstance(batch, Load):
            _load_by_calls(store, batch, result.values)
        else:
            _save_by_calls(store, batch, result.values)
    except StoreError as error:
        return result.cut_off(batch, str(error))
    return result


@cache
def _takes_batches(store_class: type) -> bool:
    """A subclass that overrides a call of `Store` expects to be asked through it."""
    calls = ("load", "load_many", "update", "update_many")
    return all(getattr(store_class, call) is getattr(BatchStore, call) for call in calls)


def _load_by_calls(store: Store, load: Load, values: Values) -> None:
    for kind, keys in load.keys.items():
        if kind in load.in_bulk and (load_many := getattr(store, "load_many", None)):
            found = load_many(kind, keys)
        else:
            found = [store.load(kind, key) for key in keys]
        values[kind] = {key: value for key, value in zip(keys, found, strict=True) if value is not None}


def _save_by_calls(store: Store, save: Save, values: Values) -> None:
    for kind, changes in save.changes().items():
        if len(changes) > 1 and (update_many := getattr(store, "update_many", None)):
            update_many(kind, changes)
            values[kind] = {}  # That call does not say what it wrote.
        else:
            written = {key: store.update(kind, key, change) for key, change in changes.items()}
            values[kind] = {key: value for key, value in written.items() if value is not None}
