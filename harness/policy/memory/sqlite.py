"""A store in one file, for the processes of one machine.

A write is in the write-ahead log before it returns, so it outlives any process. The log is not synced on every write:
a power cut may lose the last moments, and never damages the file.
"""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakSet

import msgspec
from msgspec import Struct

from harness.policy.errors import StoreError
from harness.policy.identity import digest
from harness.policy.memory.store import Change, State
from harness.policy.memory.stored import decoded, name_of, seconds_to_keep, unless_damaged

Result = TypeVar("Result")

_APPLICATION_ID = int.from_bytes(b"rhst")
_VERSION = 1
_SCHEMA = (
    "CREATE TABLE entries (name TEXT PRIMARY KEY, expires INTEGER NOT NULL, value BLOB NOT NULL) WITHOUT ROWID",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {_VERSION}",
)
_GET = "SELECT CAST(value AS BLOB) FROM entries WHERE name = ?"
# In one row, since each row gives up the interpreter's lock, and a busy process is slow to hand that back.
_GET_MANY = """
SELECT CAST(group_concat(wanted.key || ' ' || entries.value, char(0x1e)) AS BLOB)
FROM json_each(?) AS wanted JOIN entries ON entries.name = wanted.value
"""
_PUT = "REPLACE INTO entries VALUES (?, ?, ?)"
_LAST_OF_SWEEP = "SELECT max(name), count(*) FROM (SELECT name FROM entries WHERE name > ? ORDER BY name LIMIT ?)"
_EXPIRE = "DELETE FROM entries WHERE name > ? AND name <= ? AND expires < ?"

_SWEPT_AT_ONCE = 2000
_SWEEP_SECONDS = 1
_RETRY_SECONDS = 0.001
_MOST_CACHED = 50_000
_CAUSES = {
    sqlite3.SQLITE_FULL: "cannot grow, since its disk is full",
    sqlite3.SQLITE_IOERR: "cannot be read or written: its disk is full or has failed",
    sqlite3.SQLITE_CORRUPT: "is damaged: move it away to start afresh",
    sqlite3.SQLITE_NOTADB: "is damaged, or is no SQLite file: move it away to start afresh",
    sqlite3.SQLITE_BUSY: "stays locked by another process",
}


class SQLiteStore:
    """Creates the file if need be, and raises `StoreError` if it cannot be used. It must be on a local disk.

    `timeout_seconds` is how long a call waits for other writers. Entries expire by `clock`.
    """

    def __init__(
        self, path: str | os.PathLike[str], *, timeout_seconds: float = 5, clock: Callable[[], float] = time.time
    ) -> None:
        self._path, self._timeout, self._clock = Path(path).absolute(), timeout_seconds, clock
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._next_sweep, self._swept_to = 0.0, ""
        self._cache: dict[type, dict[str, Any]] = {}
        """What `load_many` has found. Each turn asks for its whole history again, and little of that is new."""
        self._cached_version = 0
        """The file's, which changes when another connection writes."""
        self._run(lambda connection: self._write(connection, Struct, {}))
        _stores.add(self)

    def load(self, kind: type[State], key: str) -> State | None:
        return decoded(self._run(lambda connection: _get(connection, kind, key)), kind)

    def load_many(self, kind: type[State], keys: Sequence[str]) -> list[State | None]:
        """One damaged value among many counts as missing, and the next write replaces it."""

        def read(connection: sqlite3.Connection) -> list[State | None]:
            known = self._current_cache(connection, kind)
            if missing := [key for key in keys if key not in known]:
                stored = _get_many(connection, kind, missing)
                known |= {key: unless_damaged(stored.get(key), kind) for key in missing}
            return list(map(known.__getitem__, keys))

        return self._run(read)

    def update(self, kind: type[State], key: str, change: Change[State]) -> State | None:
        return self._run(lambda connection: self._write(connection, kind, {key: change})).get(key)

    def update_many(self, kind: type[State], changes: Mapping[str, Change[State]]) -> None:
        self._run(lambda connection: self._write(connection, kind, changes))

    def close(self) -> None:
        """A later call opens the file again."""
        with self._lock:
            self._disconnect()

    def _run(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        """It waits for another process without the lock, so that this one's readers go on."""
        deadline = time.monotonic() + self._timeout
        while True:
            try:
                with self._lock:
                    self._connection = self._connection or self._connect()
                    return work(self._connection)
            except OSError as error:
                raise StoreError(f"the store {self._path} cannot be opened: {error.strerror}") from None
            except sqlite3.Error as error:
                code = getattr(error, "sqlite_errorcode", 0) & 0xFF
                if code != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise StoreError(f"the store {self._path} {_CAUSES.get(code, f'failed: {error}')}") from None
            time.sleep(_RETRY_SECONDS)

    def _connect(self) -> sqlite3.Connection:
        if not self._path.exists():
            self._path.touch(0o600)
        connection = sqlite3.connect(self._path, timeout=0, isolation_level=None, check_same_thread=False)
        with ExitStack() as on_failure:
            on_failure.callback(connection.close)
            with connection:
                connection.execute("BEGIN")
                self._set_up(connection)
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("PRAGMA synchronous = NORMAL")
            on_failure.pop_all()
        return connection

    def _set_up(self, connection: sqlite3.Connection) -> None:
        (tables,), (application,), (version,) = (
            connection.execute(query).fetchone()
            for query in ("SELECT count(*) FROM sqlite_master", "PRAGMA application_id", "PRAGMA user_version")
        )
        if not (tables or application):
            for statement in _SCHEMA:
                connection.execute(statement)
        elif application != _APPLICATION_ID:
            raise StoreError(f"the store {self._path} is another program's database")
        elif version != _VERSION:
            raise StoreError(f"the store {self._path} has the format {version}, of a later release")

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection, self._cache = None, {}

    def _write(
        self, connection: sqlite3.Connection, kind: type[State], changes: Mapping[str, Change[State]]
    ) -> dict[str, State]:
        now, written = self._clock(), dict[str, State]()
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            if now >= self._next_sweep:
                self._sweep(connection, now)
            for key, change in changes.items():
                if (new := change(unless_damaged(_get(connection, kind, key), kind))) is not None:
                    written[key], end = new, int(now) + seconds_to_keep(kind)
                    connection.execute(_PUT, (_name(kind, key), end, msgspec.json.encode(new)))
                    self._cache.get(kind, {}).pop(key, None)
        return written

    def _sweep(self, connection: sqlite3.Connection, now: float) -> None:
        """Goes round the file a little at a time. An index of expiry would make every write twice as dear."""
        last, count = connection.execute(_LAST_OF_SWEEP, (self._swept_to, _SWEPT_AT_ONCE)).fetchone()
        if connection.execute(_EXPIRE, (self._swept_to, last, now)).rowcount:
            self._cache.clear()
        self._next_sweep, self._swept_to = now + _SWEEP_SECONDS, last if count == _SWEPT_AT_ONCE else ""

    def _current_cache(self, connection: sqlite3.Connection, kind: type[State]) -> dict[str, State | None]:
        (version,) = connection.execute("PRAGMA data_version").fetchone()
        if version != self._cached_version or len(self._cache.get(kind, ())) > _MOST_CACHED:
            self._cache, self._cached_version = {}, version
        return self._cache.setdefault(kind, {})


def _name(kind: type[State], key: str) -> str:
    """Hashed, since an id can hold anything, and may be a secret."""
    return f"{name_of(kind)}:{digest(key)}"


def _get(connection: sqlite3.Connection, kind: type[State], key: str) -> bytes | None:
    row = connection.execute(_GET, (_name(kind, key),)).fetchone()
    return bytes(row[0]) if row else None


def _get_many(connection: sqlite3.Connection, kind: type[State], keys: Sequence[str]) -> dict[str, bytes]:
    names = msgspec.json.encode([_name(kind, key) for key in keys]).decode()
    (joined,) = connection.execute(_GET_MANY, (names,)).fetchone()
    by_place = dict(entry.partition(b" ")[::2] for entry in (joined or b"").split(b"\x1e"))
    return {key: value for place, key in enumerate(keys) if (value := by_place.get(b"%d" % place))}


def _close_all() -> None:
    """SQLite forbids carrying a connection across a fork, as a server that preloads its workers would."""
    for store in list(_stores):
        store.close()


_stores: WeakSet[SQLiteStore] = WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_close_all)
