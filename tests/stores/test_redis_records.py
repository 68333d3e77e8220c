"""What lies in Redis: names, lifetimes and formats."""

import json

import msgspec
import pytest

from harness.policy import Recollection, RedisStore, StoreError
from harness.policy.memory.record import Record
from tests.policy.builders import DAY, TOOL_LOOP, decide, new_policy, serve, who
from tests.stored.values import contains

# Users' servers hold records like this one, under names like this one. Never edit either to make a test pass.
NAME = "routing:session:1de2d96d2e2db5a8184c5366e4433da31128219934c1deb9beb50554ab52c996"
SESSION_V1 = """{
  "format": "session.v1", "epoch": 71234567890123456, "owner": "large", "last_seen": 990.5, "version": 7,
  "order": [6, 990.25, 41],
  "holders": {"": {"model": "large", "order": [6, 990.25, 41], "issuers": {
    "by_digest": {"0a1b": "small", "2c3d": "large"}, "forgot": true, "crossed": true, "since": ["2c3d", "large"]}}},
  "forgot_holders": true, "turn_count": 7, "switch_count": 1, "switch_times": [950.0], "decision_name": "code",
  "outcomes": [[940.0, "regression"], [991.0, "progress"]], "recent_commits": [71234567890123456, 5]
}"""


@pytest.fixture
def client(own_redis):
    with own_redis.client() as client:
        yield client


@pytest.fixture
def policy(client):
    return new_policy(store=RedisStore(client))


def test_a_stored_session_v1_record_opens_whole(client, policy):
    client.set(NAME, SESSION_V1)
    assert policy.recall(who()) == Recollection(
        owner="large",
        last_seen=990.5,
        turn_count=7,
        switch_count=1,
        decision_name="code",
        outcomes=("regression", "progress"),
    )
    assert contains(json.loads(msgspec.json.encode(policy.store.load(Record, "1:s4:main0:"))), json.loads(SESSION_V1))
    assert serve(policy, "small", messages=TOOL_LOOP).model == "large"
    assert contains(json.loads(client.get(NAME)), {"format": "session.v1", "turn_count": 8})


def test_a_field_from_a_later_release_is_no_damage(client, policy):
    client.set(NAME, json.dumps({**json.loads(SESSION_V1), "added": [1]}))
    assert decide(policy, "small", messages=TOOL_LOOP).model == "large"


def test_a_write_sets_and_refreshes_the_ttl_and_a_read_does_not(client, policy):
    serve(policy, "small")
    assert client.keys() == [NAME.encode()]
    assert DAY < client.ttl(NAME) <= DAY + 3600
    client.expire(NAME, 1000)
    decision = decide(policy, "small")
    assert 0 < client.ttl(NAME) <= 1000
    policy.commit(decision)
    assert client.ttl(NAME) > DAY


def test_prefixes_keep_routers_apart(client, policy):
    serve(policy, "small")
    assert new_policy(store=RedisStore(client, prefix="other:")).recall(who()) is None
    assert new_policy(store=RedisStore(client)).recall(who()).owner == "small"


DAMAGE = {
    "empty": b"",
    "binary": b"\xff\x00",
    "one": b"1",
    "cut-short": SESSION_V1[:80],
    "wrong-type": SESSION_V1.replace('"turn_count": 7', '"turn_count": "7"'),
    "no-format": "{}",
    "deep": '{"x":' + "[" * 100_000,
}


@pytest.mark.parametrize("damaged", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_record_is_reported_and_the_next_portable_commit_heals_it(client, policy, damaged):
    client.set(NAME, damaged)
    bound = serve(policy, "large", messages=TOOL_LOOP)
    assert (bound.rejected, bound.reason) == (True, "store_unavailable")
    portable = decide(policy, "small")
    assert "a record is damaged" in portable.warnings[0]
    assert policy.commit(portable) == "committed"
    healed = decide(policy, "large", messages=TOOL_LOOP)
    assert (healed.model, healed.warnings) == ("small", ())


def test_a_record_in_an_unknown_format_is_never_overwritten(client, policy):
    earlier = serve(policy, "small")
    client.set(NAME, later := SESSION_V1.replace("session.v1", "session.v2").encode())
    portable = decide(policy, "small")
    assert "unknown format 'session.v2'" in portable.warnings[0]
    assert decide(policy, "small", messages=TOOL_LOOP).rejected
    assert (policy.commit(portable), policy.record_outcome(earlier, "progress")) == ("unavailable", False)
    assert client.get(NAME) == later


def test_a_kind_may_name_its_own_tag_field(policy):
    old, new = (msgspec.defstruct("Note", [], tag=f"note.v{version}") for version in (1, 2))
    policy.store.update(new, "k", lambda _: new())
    with pytest.raises(StoreError, match="unknown format"):
        policy.store.update(old, "k", lambda _: old())


def test_a_client_that_decodes_responses_works(own_redis):
    policy = new_policy(store=RedisStore(own_redis.client(decode_responses=True)))
    for _ in range(2):
        serve(policy, "small", decision_name="código")
    assert policy.recall(who()).turn_count == 2
