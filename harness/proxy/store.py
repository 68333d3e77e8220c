"""The proxy's store, which makes up for an outage once that is over.

A turn that is free to go anywhere is served while the store is down, and its answer may open a tool loop. If who issued
that were lost, the loop's backend would be a guess. So those writes wait here, and are made as soon as they can be.
"""

import asyncio
import math
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from harness.documents.secrets import secret
from harness.policy import RedisStore, SQLiteStore, StoreError
from harness.policy.memory.recorded import Issue
from harness.policy.memory.store import Change, State
from harness.policy.serving.async_policy import in_thread
from harness.policy.serving.commands import Result
from harness.policy.serving.guard import STORE_THREADS
from harness.proxy.file import REDIS_SCHEMES, ProxyFile

_MOST_WAITING = 100_000
_WRITTEN_AT_ONCE = 500
_RETRY_SECONDS = 0.1
_SLOW_SECONDS, _DISTRUST_SECONDS = 0.1, 30
_LOCK_SECONDS = 1


def open_store(file: ProxyFile, path: Path) -> RedisStore | SQLiteStore:
    """`path` is the file's own."""
    place = file.store or secret(file.store_env)
    if place.startswith(REDIS_SCHEMES):
        return RedisStore(place)
    path = path.parent / Path(place).expanduser() if place else path.with_suffix(".sqlite")
    return SQLiteStore(path, timeout_seconds=_LOCK_SECONDS)


class PatientStore:
    def __init__(self, store: RedisStore | SQLiteStore, on_error: Callable[[StoreError], None]) -> None:
        self._store, self._on_error = store, on_error
        self._waiting: dict[str, Change[Any]] = {}
        """Each is a change of an `Issue`, and does no harm if it is made twice."""
        self._lock = threading.Lock()
        self._threads = ThreadPoolExecutor(STORE_THREADS, thread_name_prefix="store")
        self._slow_until = 0.0 if isinstance(store, SQLiteStore) else math.inf

    async def use(self, work: Callable[[], Result]) -> Result:
        """A local file answers sooner than a thread wakes. Once it has been slow, it must not hold up every stream."""
        if (began := time.monotonic()) < self._slow_until:
            return await in_thread(self._threads, work)
        try:
            return work()
        finally:
            if (now := time.monotonic()) - began > _SLOW_SECONDS:
                self._slow_until = now + _DISTRUST_SECONDS

    def load(self, kind: type[State], key: str) -> State | None:
        return self._watched(lambda: self._store.load(kind, key))

    def load_many(self, kind: type[State], keys: Sequence[str]) -> list[State | None]:
        if self._waiting:
            self._catch_up(keys)
        return self._watched(lambda: self._store.load_many(kind, keys))

    def update(self, kind: type[State], key: str, change: Change[State]) -> State | None:
        return self._watched(lambda: self._store.update(kind, key, change))

    def update_many(self, kind: type[State], changes: Mapping[str, Change[State]]) -> None:
        try:
            self._watched(lambda: self._store.update_many(kind, changes))
        except StoreError:
            with self._lock:
                if kind is Issue and len(self._waiting) < _MOST_WAITING:
                    self._waiting |= {key: change for key, change in changes.items() if key not in self._waiting}
            raise

    async def keep_catching_up(self) -> None:
        """For the other replicas' sake."""
        while True:
            await asyncio.sleep(_RETRY_SECONDS)
            with suppress(StoreError):
                while self._waiting:
                    await asyncio.to_thread(self._catch_up, self._waiting)

    def _catch_up(self, keys: Iterable[str]) -> None:
        with self._lock:
            due = {key: self._waiting[key] for key in islice(filter(self._waiting.get, keys), _WRITTEN_AT_ONCE)}
        if due:
            self._watched(lambda: self._store.update_many(Issue, due))
        with self._lock:
            for key in due:
                self._waiting.pop(key, None)

    def _watched(self, work: Callable[[], Result]) -> Result:
        """The policy goes on without a store that fails. Whoever runs the proxy must still hear of it."""
        try:
            return work()
        except StoreError as error:
            self._on_error(error)
            raise
