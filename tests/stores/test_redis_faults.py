"""Redis under load, and as it is misconfigured or deployed."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from harness.policy import RedisStore
from tests.policy.builders import TOOL_LOOP, decide, new_policy, serve, who
from tests.policy.test_responses import CALL, offer
from tests.policy.test_responses import serve as answer
from tests.policy.wire.bodies import CHAT, Exchange
from tests.redis_server import PATIENCE_SECONDS, RedisServer
from tests.support import free_port


@pytest.fixture
def policy(own_redis):
    with closing(RedisStore(own_redis.patient_url)) as store:
        yield new_policy(store=store)


def test_150_threads_are_all_served(policy, own_redis):
    serve(policy, "small")
    with ThreadPoolExecutor(150) as pool, own_redis.client() as client:
        client.client_pause(500)  # So that every thread holds a connection at once.
        models = set(pool.map(lambda _: decide(policy, "large", messages=TOOL_LOOP).model, range(300)))
    assert models == {"small"}


def test_64_threads_on_one_session_lose_no_commit(own_redis):
    with closing(RedisStore(own_redis.patient_url)) as one, closing(RedisStore(own_redis.patient_url)) as other:
        replicas = [new_policy(store=store, scope="session") for store in (one, other)]

        def commit(number):
            policy = replicas[number % 2]
            return policy.commit(decide(policy, "small", identity=who(conversation=str(number))))

        with ThreadPoolExecutor(64) as pool:
            assert set(pool.map(commit, range(320))) == {"committed"}
        assert replicas[0].recall(who()).turn_count == 320


@pytest.mark.parametrize(
    ("command", "cause"),
    [("ACL SETUSER default -@scripting", "permissions"), ("CONFIG SET maxmemory 1", "maxmemory")],
)
def test_a_server_that_cannot_write_is_named_as_the_cause(policy, own_redis, command, cause, caplog):
    with own_redis.client() as client:
        client.execute_command(*command.split())
    assert policy.commit(decide(policy, "small")) == "unavailable"
    assert cause in caplog.text


def test_a_connection_to_a_demoted_primary_is_dropped(policy, own_redis, shared_redis, caplog):
    serve(policy, "small")
    with own_redis.client() as client:
        client.replicaof("127.0.0.1", shared_redis.port)
        before = {one["id"] for one in client.client_list("normal")} - {str(client.client_id())}
        assert policy.commit(decide(policy, "small")) == "unavailable"
        decide(policy, "small")
        assert before
        assert before.isdisjoint(one["id"] for one in client.client_list("normal"))
    assert "read only" in caplog.text


def test_a_time_out_in_the_url_wins(own_redis):
    with closing(RedisStore(f"{own_redis.url}?socket_timeout=0.05", timeout_seconds=3600)) as store:
        policy = new_policy(store=store)
        with own_redis.frozen():
            assert decide(policy, "small").reason == "store_unavailable"


def test_the_url_of_a_cluster_s_node_works(redis_installed):
    buses = free_port(), free_port()
    options = [("--cluster-enabled", "yes", "--cluster-port", str(bus)) for bus in buses]
    with RedisServer(*options[0]) as one, RedisServer(*options[1]) as other, one.client() as a, other.client() as b:
        a.execute_command("CLUSTER ADDSLOTSRANGE", 0, 8191)
        b.execute_command("CLUSTER ADDSLOTSRANGE", 8192, 16383)
        a.execute_command("CLUSTER MEET", "127.0.0.1", other.port, buses[1])
        deadline = time.monotonic() + PATIENCE_SECONDS
        while any(node.execute_command("CLUSTER INFO")["cluster_state"] != "ok" for node in (a, b)):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        with closing(RedisStore(one.patient_url)) as store:
            policy = new_policy(store=store)
            assert {policy.commit(decide(policy, "small", identity=who(str(n)))) for n in range(20)} == {"committed"}
            assert answer(policy, CHAT, [], "small", CALL)[1] == ()
            assert offer(policy, CHAT, [CALL], "large").model == "small"
        assert a.dbsize()
        assert b.dbsize()


def test_the_commands_of_a_turn_do_not_grow_with_its_history(policy, own_redis):
    def commands(rounds):
        history = [Exchange(f"seal{number}") for number in range(rounds)]
        with own_redis.client() as client:
            client.config_resetstat()
            answer(policy, CHAT, history, "small", CALL, identity=who(str(rounds)))
            return client.info("stats")["total_commands_processed"]

    commands(2)  # This one also connects, and loads the script.
    assert commands(200) == commands(1)
