"""The file of a `SQLiteStore`: how it is opened, made again when it is gone, and kept small.

A write is in the write-ahead log before it returns, so it outlives any process. The log is not synced on every write:
a power cut may lose the last moments, and never damages the file.
"""

import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from harness.policy.errors import StoreError

MAX_LOG_BYTES = 4 * 1024 * 1024

_APPLICATION_ID = int.from_bytes(b"rhst")
_VERSION = 1
_SCHEMA = (
    "CREATE TABLE entries (name TEXT PRIMARY KEY, expires INTEGER NOT NULL, value BLOB NOT NULL) WITHOUT ROWID",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {_VERSION}",
)
_SETTINGS = (
    "PRAGMA journal_mode = WAL",
    "PRAGMA synchronous = NORMAL",
    "PRAGMA wal_autocheckpoint = 0",  # `checkpoint` does that instead.
    f"PRAGMA journal_size_limit = {MAX_LOG_BYTES}",
)


class SQLiteFile:
    """One thread at a time may use it. Its methods raise `sqlite3.Error` and `OSError`, and never wait for a lock."""

    def __init__(self, path: Path) -> None:
        self._path = str(path)
        # SQLite keeps these beside the file that a link leads to.
        self._log = f"{path.resolve()}-wal"
        self._index = f"{path.resolve()}-shm"
        self.connection: sqlite3.Connection | None = None
        self._inodes: dict[str, int | None] = {}
        """Of the three files that the connection has open."""

    @property
    def is_open(self) -> bool:
        """Whether the connection is to the file that the path now names, and to its log."""
        return self.connection is not None and self._is_unchanged(self._path) and self._is_unchanged(self._log)

    def open(self) -> sqlite3.Connection:
        """If the file was deleted or moved while it was open, the new one gets all that can still be read of it."""
        with _locked(Path(self._log).parent):
            if self.connection and self._is_unchanged(self._path):
                self._empty_the_lost_log(self.connection)
            self._clear_the_way()
            connection = self._connect()
            inodes = {name: _inode(name) for name in (self._path, self._log, self._index)}
        with ExitStack() as on_failure:
            on_failure.callback(connection.close)
            if self.connection:
                with connection:
                    connection.execute("BEGIN IMMEDIATE")
                    connection.executemany("INSERT OR IGNORE INTO entries VALUES (?, ?, ?)", _rows(self.connection))
            on_failure.pop_all()
        self.close()
        self.connection = connection
        self._inodes = inodes
        return connection

    def close(self) -> None:
        if self.connection:
            self.connection.close()
        self.connection = None
        self._inodes = {}

    @property
    def has_long_log(self) -> bool:
        """The first write after a whole checkpoint starts the log again, and cuts it back to its limit."""
        try:
            return os.stat(self._log).st_size > MAX_LOG_BYTES  # noqa: PTH116 - it runs for every write
        except OSError:
            return False  # The write will say what is wrong.

    def checkpoint(self) -> None:
        """Copies the log into the file, as far as its readers allow.

        SQLite up to 3.51.2 can lose writes if one connection starts the log again while another begins a checkpoint.
        So the write lock is held throughout, and a second connection does the work.
        """
        assert self.connection
        with self.connection, closing(sqlite3.connect(self._path, timeout=0, isolation_level=None)) as second:
            self.connection.execute("BEGIN IMMEDIATE")
            second.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def _is_unchanged(self, name: str) -> bool:
        return _inode(name) == self._inodes[name]

    def _empty_the_lost_log(self, connection: sqlite3.Connection) -> None:
        """Only the log was deleted, so its writes must reach the file before another log begins."""
        is_busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if is_busy:
            raise BlockingIOError
        if self._is_unchanged(self._index):
            Path(self._index).unlink(missing_ok=True)
        self.close()

    def _clear_the_way(self) -> None:
        """Makes the file if it is missing. The log of a file that is gone would damage the one in its place."""
        is_missing = _inode(self._path) is None
        for name in (self._log, self._index):
            was_ours = name in self._inodes and _inode(name) == self._inodes[name]
            if is_missing or was_ours:
                Path(name).unlink(missing_ok=True)
        if is_missing:
            Path(self._path).touch(0o600)

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self._path, timeout=0, isolation_level=None, check_same_thread=False)
        with ExitStack() as on_failure:
            on_failure.callback(connection.close)
            with connection:
                connection.execute("BEGIN")
                self._set_up(connection)
            for setting in _SETTINGS:
                connection.execute(setting)
            connection.execute("SELECT count(*) FROM sqlite_master").fetchall()  # This makes the log and its index.
            on_failure.pop_all()
        return connection

    def _set_up(self, connection: sqlite3.Connection) -> None:
        (tables,) = connection.execute("SELECT count(*) FROM sqlite_master").fetchone()
        (application,) = connection.execute("PRAGMA application_id").fetchone()
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if not (tables or application):
            for statement in _SCHEMA:
                connection.execute(statement)
        elif application != _APPLICATION_ID:
            raise StoreError(f"the store {self._path} is another program's database")
        elif version != _VERSION:
            raise StoreError(f"the store {self._path} has the format {version}, of a later release")


def _rows(connection: sqlite3.Connection) -> Iterator[tuple[object, ...]]:
    """All that come before any damage."""
    with suppress(sqlite3.Error):
        yield from connection.execute("SELECT name, expires, value FROM entries")


def _inode(name: str) -> int | None:
    try:
        return os.stat(name).st_ino  # noqa: PTH116 - it runs for every use of the store
    except FileNotFoundError:
        return None


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keeps two processes from making the file at once, when each would remove the other's log."""
    if sys.platform == "win32":  # There, nobody can delete a file that is open.
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
