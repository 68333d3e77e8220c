"""What every store promises."""

import itertools
import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec import Struct

from harness.policy import Policy, RedisStore, SQLiteStore
from harness.report.model import to_json
from harness.support.files import shipped
from harness.targets import PolicyTarget
from tests.policy.builders import TOOL_LOOP, decide, new_policy, serve, who
from tests.support import replayed


class Count(Struct, frozen=True, tag_field="format", tag="count.v1"):
    value: int


class Tally(Struct, frozen=True, tag_field="format", tag="tally.v1"):
    value: int


def one_more(count):
    return Count(count.value + 1 if count else 1)


def test_an_update_sees_the_last_value_and_returns_the_new_one(store):
    assert store.load(Count, "k") is None
    assert [store.update(Count, "k", one_more) for _ in range(2)] == [Count(1), Count(2)]
    assert store.load(Count, "k") == Count(2)


def test_a_change_to_none_writes_nothing(store):
    store.update(Count, "old", one_more)
    assert [store.update(Count, key, lambda _: None) for key in ("old", "new")] == [None, None]
    assert [store.load(Count, key) for key in ("old", "new")] == [Count(1), None]


def test_a_change_that_raises_writes_nothing(store):
    store.update(Count, "k", one_more)
    with pytest.raises(ZeroDivisionError):
        store.update(Count, "k", lambda count: Count(count.value // 0))
    assert store.update(Count, "k", one_more) == Count(2)


def test_kinds_do_not_share_keys(store):
    store.update(Count, "k", one_more)
    store.update(Tally, "k", lambda _: Tally(7))
    assert (store.load(Count, "k"), store.load(Tally, "k")) == (Count(1), Tally(7))


def test_writers_that_compute_the_same_value_all_count(store):
    with ThreadPoolExecutor(8) as pool:
        written = list(pool.map(lambda _: store.update(Count, "k", one_more).value, range(200)))
    assert sorted(written) == list(range(1, 201))


def test_no_two_identities_share_a_record(store):
    ids = ["x", "y", "x:y", "x%3Ay", "X:y", "1:x", "x*", "x\0", "x?", "x\ud800", "x" * 500, "x" * 501]
    identities = [who(*pair) for pair in itertools.product(ids, ids)] + [who("x", "y", agent) for agent in ids]
    policy = new_policy(store=store)
    for number, identity in enumerate(identities):
        serve(policy, f"m{number}", identity=identity, candidates=[f"m{number}"])
    assert [policy.recall(identity).owner for identity in identities] == [f"m{n}" for n in range(len(identities))]


def test_a_lock_holds_and_releases(store):
    policy = new_policy(store=store)
    serve(policy, "small")
    assert [decide(policy, "large", messages=TOOL_LOOP).model, decide(policy, "large").model] == ["small", "large"]


@pytest.mark.long
@pytest.mark.parametrize("kind", ["redis", "sqlite"])
def test_the_shipped_corpus_gives_the_same_rows_on_every_store(request, tmp_path, kind, shipped_report):
    client = request.getfixturevalue("shared_redis").client() if kind == "redis" else None
    files = SQLiteStore(tmp_path / "store.sqlite")

    def make_policy(config, clock):
        files._file.connection.execute("DELETE FROM entries")
        files._cache.clear()
        return Policy(config, store=RedisStore(client, prefix=f"{uuid.uuid4()}:") if client else files, clock=clock)

    report = to_json(replayed(shipped("corpus"), PolicyTarget(make_policy)))
    assert json.loads(report)["rows"] == json.loads(shipped_report.read_bytes())["rows"]
