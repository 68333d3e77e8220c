"""A store in one file, for the processes of one machine. A load is one query, and a save is one transaction."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakSet

from harness.policy.errors import StoreError
from harness.policy.identity import digest
from harness.policy.stores.encoding import changed, decode_into, encode, name_of, seconds_to_keep
from harness.policy.stores.protocol import BatchStore, Kind, Load, Result, Save, WouldBlockError
from harness.policy.stores.sqlite_file import SQLiteFile

# The values come in one row, since each row gives up the interpreter's lock, and a busy process is slow to return it.
_GET = """
SELECT CAST(group_concat(wanted.key || ' ' || entries.value, char(0x1e)) AS BLOB)
FROM json_each(?) AS wanted JOIN entries ON entries.name = wanted.value
"""
_PUT = "REPLACE INTO entries VALUES (?, ?, ?)"
_LAST_OF_SWEEP = "SELECT max(name), count(*) FROM (SELECT name FROM entries WHERE name > ? ORDER BY name LIMIT ?)"
_EXPIRE = "DELETE FROM entries WHERE name > ? AND name <= ? AND expires < ?"

_SWEPT_AT_ONCE = 2000
_SWEEP_SECONDS = 1
_RETRY_SECONDS = 0.001
_CHECKPOINT_RETRY_SECONDS = 1
_SLOW_SECONDS = 0.1
_DISTRUST_SECONDS = 30
_MAX_CACHED = 50_000
_CAUSES = {
    sqlite3.SQLITE_FULL: "cannot grow, since its disk is full",
    sqlite3.SQLITE_IOERR: "cannot be read or written: its disk is full or has failed",
    sqlite3.SQLITE_CORRUPT: "is damaged: move it away to start afresh",
    sqlite3.SQLITE_NOTADB: "is damaged, or is no SQLite file: move it away to start afresh",
}

_Work = Callable[[sqlite3.Connection], Result]


class _LockedError(Exception):
    """Another process holds a lock that the work needs."""


class SQLiteStore(BatchStore):
    """Creates the file if need be, and raises `StoreError` if it cannot be used. It must be on a local disk.

    `timeout_seconds` is how long a call waits for other writers. Entries expire by `clock`.
    """

    def __init__(
        self, path: str | os.PathLike[str], *, timeout_seconds: float = 5, clock: Callable[[], float] = time.time
    ) -> None:
        self._path = Path(path).absolute()
        self._file = SQLiteFile(self._path)
        self._timeout = timeout_seconds
        self._clock = clock
        self._lock = threading.Lock()
        self._slow_until = 0.0
        self._next_checkpoint = 0.0
        self._next_sweep = 0.0
        self._swept_to = ""
        self._cache: dict[Kind, dict[str, Any]] = {}
        """What bulk loads have found, or None. Each turn asks for its whole history again, and little is new."""
        self._cached_version = 0
        """The file's version, which changes when another connection writes."""
        self._save(Save([]), may_block=True)
        _stores.add(self)

    def close(self) -> None:
        """A later call opens the file again."""
        with self._lock:
            with suppress(StoreError, sqlite3.Error, OSError):
                if self._file.connection and not self._file.is_open:
                    self._file.open()  # The file is gone, and only this connection still has its entries.
            self._file.close()

    def _load(self, load: Load, *, may_block: bool) -> Result:
        work = partial(self._read, load)
        return self._run_patiently(work) if may_block else self._run_at_once(work)

    def _save(self, save: Save, *, may_block: bool) -> Result:
        work = partial(self._write, save)
        if time.monotonic() < self._next_checkpoint or not self._file.has_long_log:
            return self._run_patiently(work) if may_block else self._run_at_once(work)
        if not may_block:
            raise WouldBlockError  # A checkpoint waits for the disk.
        return self._run_patiently(partial(self._after_checkpoint, work))

    def _run_at_once(self, work: _Work) -> Result:
        """An event loop may use the file itself, since that answers sooner than a thread wakes."""
        began = time.monotonic()
        if began < self._slow_until or not self._lock.acquire(blocking=False):
            raise WouldBlockError
        try:
            return self._run(work, may_open=False)
        except _LockedError:
            raise WouldBlockError from None
        finally:
            self._lock.release()
            if time.monotonic() - began > _SLOW_SECONDS:
                self._slow_until = began + _DISTRUST_SECONDS

    def _run_patiently(self, work: _Work) -> Result:
        """It waits for another process without this one's lock, so that this one's readers go on."""
        deadline = time.monotonic() + self._timeout
        while True:
            with suppress(_LockedError), self._lock:
                return self._run(work, may_open=True)
            if time.monotonic() > deadline:
                raise StoreError(f"the store {self._path} stays locked by another process")
            time.sleep(_RETRY_SECONDS)

    def _run(self, work: _Work, *, may_open: bool) -> Result:
        try:
            if self._file.connection and self._file.is_open:
                return work(self._file.connection)
            if not may_open:
                raise WouldBlockError
            self._cache = {}
            return work(self._file.open())
        except BlockingIOError:
            raise _LockedError from None
        except OSError as error:
            raise StoreError(f"the store {self._path} cannot be opened: {error.strerror}") from None
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_BUSY:
                raise _LockedError from None
            raise StoreError(f"the store {self._path} {_CAUSES.get(code, f'failed: {error}')}") from None

    def _read(self, load: Load, connection: sqlite3.Connection) -> Result:
        caches = {kind: self._current_cache(connection, kind) for kind in load.keys if kind in load.in_bulk}
        wanted = dict(load.keys)
        for kind, cache in caches.items():
            wanted[kind] = [key for key in wanted[kind] if key not in cache]
        found = iter(_get(connection, [name for kind, keys in wanted.items() for name in _names(kind, keys)]))
        result = Result()
        for kind, keys in wanted.items():
            decode_into(result, kind, zip(keys, found, strict=False), ignores_damage=kind in caches)
        for kind, cache in caches.items():
            if kind not in result.errors:
                cache |= dict.fromkeys(wanted[kind]) | result.values[kind]
                result.values[kind] = {key: value for key in load.keys[kind] if (value := cache[key]) is not None}
        return result

    def _current_cache(self, connection: sqlite3.Connection, kind: Kind) -> dict[str, Any]:
        (version,) = connection.execute("PRAGMA data_version").fetchone()
        if version != self._cached_version or len(self._cache.get(kind, ())) > _MAX_CACHED:
            self._cache = {}
            self._cached_version = version
        return self._cache.setdefault(kind, {})

    def _write(self, save: Save, connection: sqlite3.Connection) -> Result:
        now = self._clock()
        by_kind = save.changes()
        names = {kind: _names(kind, list(changes)) for kind, changes in by_kind.items()}
        result = Result()
        rows = []
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            if now >= self._next_sweep:
                self._sweep(connection, now)
            found = iter(_get(connection, [name for of_kind in names.values() for name in of_kind]))
            for kind, changes in by_kind.items():
                for key, name, stored in zip(changes, names[kind], found, strict=False):
                    if (new := changed(result, kind, stored, changes[key])) is not None:
                        rows.append((name, int(now) + seconds_to_keep(kind), encode(new)))
                        result.values.setdefault(kind, {})[key] = new
                        self._cache.get(kind, {}).pop(key, None)
            connection.executemany(_PUT, rows)
        return result

    def _sweep(self, connection: sqlite3.Connection, now: float) -> None:
        """Goes round the file a little at a time. An index of expiry would make every write twice as dear."""
        last, count = connection.execute(_LAST_OF_SWEEP, (self._swept_to, _SWEPT_AT_ONCE)).fetchone()
        if connection.execute(_EXPIRE, (self._swept_to, last, now)).rowcount:
            self._cache.clear()
        self._next_sweep = now + _SWEEP_SECONDS
        self._swept_to = last if count == _SWEPT_AT_ONCE else ""

    def _after_checkpoint(self, work: _Work, connection: sqlite3.Connection) -> Result:
        if self._file.has_long_log:
            self._file.checkpoint()
        result = work(connection)
        if self._file.has_long_log:  # A reader has kept the log from starting again.
            self._next_checkpoint = time.monotonic() + _CHECKPOINT_RETRY_SECONDS
        return result


def _names(kind: Kind, keys: Sequence[str]) -> list[str]:
    """Keys are hashed, since an id can hold anything, and may be a secret."""
    start = f"{name_of(kind)}:"
    return [start + digest(key) for key in keys]


def _get(connection: sqlite3.Connection, names: list[str]) -> list[bytes | None]:
    (joined,) = connection.execute(_GET, (encode(names).decode(),)).fetchone()
    by_place = dict(entry.partition(b" ")[::2] for entry in (joined or b"").split(b"\x1e"))
    return [by_place.get(b"%d" % place) for place in range(len(names))]


def _close_all() -> None:
    """SQLite forbids carrying a connection across a fork, as a server that preloads its workers would."""
    for store in list(_stores):
        store.close()


_stores: WeakSet[SQLiteStore] = WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_close_all)
