"""What the store in a file adds to the contract."""

import multiprocessing
import os
import shutil
import signal
import sqlite3
from contextlib import closing, suppress

import pytest

from harness.policy import SQLiteStore, StoreError
from tests.policy.builders import TOOL_LOOP, decide, new_policy
from tests.proxy.world import soon
from tests.stores.test_contract import Count, one_more

DAY = 24 * 60 * 60


@pytest.fixture
def path(tmp_path):
    return tmp_path / "store.sqlite"


def _count_and_die(path):
    store = SQLiteStore(path, timeout_seconds=60)
    for _ in range(200):
        store.update(Count, "k", one_more)
    store.update(Count, "k", lambda _: os.kill(os.getpid(), signal.SIGKILL))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_two_processes_make_one_file_and_lose_nothing_to_kill_9(path):
    processes = [multiprocessing.get_context("fork").Process(target=_count_and_die, args=[path]) for _ in range(2)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [-signal.SIGKILL] * 2
    assert SQLiteStore(path).load(Count, "k") == Count(400)


def test_what_was_read_before_is_never_stale(path):
    mine, other = SQLiteStore(path), SQLiteStore(path)
    seen = [mine.load_many(Count, ["absent", "k"])]
    for writer in (other, mine, other):
        writer.update(Count, "k", one_more)
        seen.append(mine.load_many(Count, ["absent", "k"]))
    assert seen == [[None, None], [None, Count(1)], [None, Count(2)], [None, Count(3)]]


def test_old_entries_expire_and_used_ones_stay(path):
    now = [0]
    store = SQLiteStore(path, clock=lambda: now[0])
    store.update_many(Count, dict.fromkeys([*(old := list(map(str, range(3000)))), "used"], one_more))
    left = []
    for now[0] in (DAY, 2 * DAY, 2 * DAY + 1, 2 * DAY + 2):
        store.update(Count, "used", one_more)
        left.append(len(list(filter(None, store.load_many(Count, old)))))
    assert (left[0], left[-1], store.load(Count, "used")) == (3000, 0, Count(5))


def test_a_full_disk_is_named_and_is_survived(path):
    store = SQLiteStore(path)
    store.update(Count, "k", one_more)
    store._file.connection.execute("PRAGMA max_page_count = 3")
    with pytest.raises(StoreError, match="its disk is full"):
        store.update_many(Count, dict.fromkeys(map(str, range(1000)), one_more))
    assert (store.load(Count, "0"), store.update(Count, "k", one_more)) == (None, Count(2))


def test_a_damaged_file_is_named_and_moves_no_loop(path):
    policy = new_policy(store=SQLiteStore(path))
    policy.commit(decide(policy, "small"))
    policy.store.close()
    data = path.read_bytes()
    path.write_bytes(data[:4096] + b"\xff" * (len(data) - 4096))
    decision = decide(policy, "large", messages=TOOL_LOOP)
    assert (decision.rejected, "store.sqlite is damaged" in decision.warnings[0]) == (True, True)


def test_a_damaged_value_is_replaced(path):
    SQLiteStore(path).update(Count, "k", one_more)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE entries SET value = x'ff1e39'")
    store = SQLiteStore(path)
    assert (store.load_many(Count, ["k"]), store.update(Count, "k", one_more)) == ([None], Count(1))


@pytest.mark.parametrize(
    ("script", "words"),
    [("PRAGMA application_id = 0", "another program's"), ("PRAGMA user_version = 2", "of a later release")],
)
def test_a_file_that_is_not_ours_is_left_alone(path, script, words):
    SQLiteStore(path).close()
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    before = path.read_bytes()
    with pytest.raises(StoreError, match=words):
        SQLiteStore(path)
    assert path.read_bytes() == before


def test_another_writers_lock_stops_no_reader(path):
    store = SQLiteStore(path, timeout_seconds=0.05)
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        assert store.load(Count, "k") is None
        with pytest.raises(StoreError, match="locked by another process"):
            store.update(Count, "k", one_more)


def test_the_file_is_private_and_holds_no_id(path):
    with closing(SQLiteStore(path)) as store:
        store.update(Count, "private-id", one_more)
    assert (path.stat().st_mode & 0o077, b"private-id" in path.read_bytes()) == (0, False)


@pytest.mark.parametrize("pattern", ["store.sqlite", "store.sqlite*"], ids=["the file", "with its log"])
def test_a_deleted_file_is_made_again_with_all_that_it_held(path, pattern):
    stores = [SQLiteStore(path), SQLiteStore(path)]
    for store in stores:
        store.update(Count, "k", one_more)
    for file in path.parent.glob(pattern):
        file.unlink()
    assert [store.update(Count, "k", one_more) for store in stores] == [Count(3), Count(4)]
    for store in stores:
        store.close()
    assert (SQLiteStore(path).load(Count, "k"), path.stat().st_mode & 0o077) == (Count(4), 0)


def test_a_file_that_was_deleted_just_before_the_end_is_made_again_too(path):
    with closing(SQLiteStore(path)) as store:
        store.update(Count, "k", one_more)
        path.unlink()
    assert SQLiteStore(path).load(Count, "k") == Count(1)


def test_a_damaged_file_that_is_moved_away_is_made_afresh(path):
    with closing(SQLiteStore(path)) as store:
        store.update(Count, "k", one_more)
    data = path.read_bytes()
    path.write_bytes(data[:4096] + b"\xff" * (len(data) - 4096))
    with pytest.raises(StoreError, match="move it away"):
        store.load(Count, "k")
    path.rename(path.with_name("damaged"))
    assert store.update(Count, "k", one_more) == Count(1)


def test_a_backup_that_is_moved_into_place_is_used_and_not_damaged(path):
    with closing(SQLiteStore(backup := path.with_name("backup"))) as store:
        store.update_many(Count, dict.fromkeys(map(str, range(500)), one_more))
    store = SQLiteStore(path)
    store.update(Count, "k", one_more)
    backup.rename(path)
    assert store.load_many(Count, ["499", "k"]) == [Count(1), Count(1)]
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_the_log_shrinks_again_once_a_reader_has_gone(path):
    store = SQLiteStore(path)
    log = path.with_name("store.sqlite-wal")

    def size_after_a_write():
        store.update(Count, "k", one_more)
        return log.stat().st_size

    with closing(sqlite3.connect(path)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM entries").fetchall()
        while size_after_a_write() < 12 << 20:
            pass
    soon(lambda: size_after_a_write() < 5 << 20, seconds=20)
    assert max(size_after_a_write() for _ in range(5000)) < 30 << 20


def test_no_other_process_can_write_during_a_checkpoint(path, monkeypatch):
    """Older releases of SQLite can lose a write that starts the log again at that moment."""
    connect = sqlite3.connect
    could_write = []

    def try_to_write(statement):
        if "wal_checkpoint" in statement:
            with closing(connect(path, timeout=0)) as other, suppress(sqlite3.OperationalError):
                could_write.append(False)
                other.execute("BEGIN IMMEDIATE")
                could_write[-1] = True

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(try_to_write)
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    store = SQLiteStore(path)
    for _ in range(3000):
        store.update(Count, "k", one_more)
    assert set(could_write) == {False}
    assert path.with_name("store.sqlite-wal").stat().st_size < 5 << 20


def test_a_log_that_is_deleted_alone_loses_nothing(path):
    store = SQLiteStore(path)
    store.update(Count, "k", one_more)
    for file in path.parent.glob("store.sqlite-*"):
        file.unlink()
    store.update(Count, "k", one_more)
    (after_a_crash := path.parent / "copy").mkdir()
    for file in path.parent.glob("store.sqlite*"):
        shutil.copy(file, after_a_crash)
    assert SQLiteStore(after_a_crash / path.name).load(Count, "k") == Count(2)


def test_a_path_that_cannot_be_used_is_a_store_error(path):
    path.touch()
    with pytest.raises(StoreError, match="cannot be opened"):
        SQLiteStore(path / "below-a-file")
