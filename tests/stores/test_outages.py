"""Redis dies, freezes, or drops a connection."""

import select
import socket
import threading
from contextlib import closing, contextmanager, suppress

import pytest

from harness.policy import RedisStore, StoreError
from harness.targets._outage import Unreliable
from tests.policy.builders import TOOL_LOOP, decide, new_policy, request, serve, who
from tests.redis_server import PATIENCE_SECONDS, RedisServer


@pytest.mark.parametrize("outage", [RedisServer.killed, RedisServer.frozen])
def test_decisions_before_during_and_after_an_outage(own_redis, outage):
    patient, policy = (new_policy(store=RedisStore(url)) for url in (own_redis.patient_url, own_redis.url))
    first = serve(patient, "small")
    policy.preflight(request())  # Leaves a connection for the outage to break.
    with outage(own_redis):
        portable, bound = decide(policy, "large"), decide(policy, "large", messages=TOOL_LOOP)
        assert (portable.model, portable.reason) == ("large", "store_unavailable")
        assert (bound.rejected, bound.reason) == (True, "store_unavailable")
        assert "the store is unavailable: Redis failed" in portable.warnings[0]
        assert [policy.commit(portable), policy.commit(portable)] == ["unavailable"] * 2
        assert policy.record_outcome(first, "progress") is False
        with pytest.raises(StoreError):
            policy.recall(who())
    # On a busy machine a healthy server can miss the short time-out too.
    assert any(decide(policy, "medium", messages=TOOL_LOOP).model == "small" for _ in range(20))
    policy = patient
    assert [policy.commit(portable), policy.commit(portable)] == ["committed", "skipped"]
    assert decide(policy, "medium", messages=TOOL_LOOP).model == "large"
    assert policy.recall(who()).turn_count == 2
    assert serve(policy, "medium").model == policy.recall(who()).owner == "medium"


@pytest.mark.usefixtures("redis_installed")
def test_an_emptied_server_has_lost_its_locks_and_takes_new_ones():
    with RedisServer(keep_data=False) as server:
        policy = new_policy(store=RedisStore(server.patient_url))
        serve(policy, "small")
        with server.killed():
            pass
        lost = serve(policy, "large", messages=TOOL_LOOP)
        assert (lost.model, lost.rule) == ("large", "no_owner")
        assert "no owner is remembered" in lost.warnings[0]
        assert decide(policy, "small", messages=TOOL_LOOP).model == "large"


def decide_unread(policy, model, **fields):
    policy.store.down = True
    decision = decide(policy, model, **fields)
    policy.store.down = False
    return decision


@pytest.mark.parametrize("arrival", [(0, 1), (1, 0)], ids=["in-order", "reversed"])
@pytest.mark.parametrize(
    "deciders",
    [(decide, decide_unread), (decide_unread, decide), (decide_unread, decide_unread)],
    ids=["before-and-during", "during-and-after", "both-during"],
)
def test_the_newer_decision_owns_across_an_outage(store, deciders, arrival):
    policy = new_policy(store=Unreliable(store))
    for _ in range(3):
        serve(policy, "small")
    decisions = []
    for decider, model in zip(deciders, ("medium", "large"), strict=True):
        policy.clock.now += 1
        decisions.append(decider(policy, model))
    assert [policy.commit(decisions[index]) for index in arrival] == ["committed"] * 2
    assert (policy.recall(who()).owner, policy.recall(who()).turn_count) == ("large", 5)
    assert decide(policy, "small", messages=TOOL_LOOP).model == "large"


def test_a_late_commit_from_an_outage_does_not_take_a_newer_holders_loop(store):
    policy = new_policy(store=Unreliable(store), scope="session")
    late = decide_unread(policy, "small")
    serve(policy, "large")
    serve(policy, "large", identity=who(conversation="side"))
    policy.commit(late)
    assert decide(policy, "small", messages=TOOL_LOOP).model == "large"


@contextmanager
def lossy_link(server):
    """A URL for the server, and a list: a command that is put there runs once more, but its reply is lost."""
    doomed = []

    def relay(listener):
        with suppress(OSError):
            while True:
                with listener.accept()[0] as near, socket.create_connection(("127.0.0.1", server.port)) as far:
                    carry(near, far)

    def carry(near, far):
        losing = False
        while True:
            source = select.select([near, far], [], [])[0][0]
            data = source.recv(1 << 16)
            if not data or (losing and source is far):
                return
            if doomed and doomed[0] in data:
                losing = doomed.pop()
            (far if source is near else near).sendall(data)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, args=[listener], daemon=True).start()
        yield f"redis://127.0.0.1:{listener.getsockname()[1]}", doomed


@pytest.fixture
def lossy(own_redis):
    with lossy_link(own_redis) as (url, doomed), closing(RedisStore(url, timeout_seconds=PATIENCE_SECONDS)) as store:
        policy = new_policy(store=store)
        serve(policy, "small")
        yield policy, doomed.append


def test_a_read_on_a_dead_connection_is_repeated(lossy):
    policy, lose_reply_to = lossy
    lose_reply_to(b"GET")
    assert decide(policy, "large", messages=TOOL_LOOP).model == "small"


def test_a_write_whose_reply_is_lost_counts_once(lossy):
    policy, lose_reply_to = lossy
    decision = decide(policy, "large")
    lose_reply_to(b"EVALSHA")
    assert [policy.commit(decision), policy.commit(decision)] == ["unavailable", "skipped"]
    lose_reply_to(b"EVALSHA")
    policy.record_outcome(decision, "progress")
    memory = policy.recall(who())
    assert (memory.owner, memory.turn_count, memory.outcomes) == ("large", 2, ("progress",))
