"""The proxy while its store hangs, cannot write, or loses its file."""

import sqlite3
from contextlib import closing, contextmanager

import pytest

from harness.policy import RedisStore, SQLiteStore
from tests.proxy.world import CHAT, MESSAGES, Agent, client_of, proxy_file, running, soon

ACCOUNTS = ("east", "west", "north", "south")


@contextmanager
def locked(path):
    with closing(sqlite3.connect(path, timeout=60)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def read_only(server):
    with server.client() as client:
        client.config_set("maxmemory", 1)
        yield
        client.config_set("maxmemory", 0)


def served(answer):
    return answer.headers["x-routing-backend"] if answer.status_code == 200 else answer.status_code


def test_a_loop_that_opens_while_the_file_is_locked_keeps_its_backend(world):
    path = world.folder / "store.sqlite"
    client = world.proxy(world.emulators(), SQLiteStore(path, timeout_seconds=0))
    agent = Agent(CHAT)
    with locked(path):
        assert [served(agent.ask(client, to)) for to in ("east", "west", "west")] == ["east", "east", "west"]
    assert [b"stays locked by another process" in line for line in world.problems] == [True]


def test_a_request_that_waits_for_the_lock_holds_up_no_other(world):
    path = world.folder / "store.sqlite"
    client = world.proxy(world.emulators(), SQLiteStore(path, timeout_seconds=3600))
    with locked(path):
        with pytest.raises(Exception, match="timed out"):
            client.post(**Agent(CHAT).request(), timeout=0.5)
        assert client.get("/health").status_code == 200


def test_a_loop_that_changes_its_replica_waits_for_a_store_that_cannot_write(world, own_redis):
    first, second = (world.proxy(world.emulators(*ACCOUNTS), RedisStore(own_redis.patient_url)) for _ in range(2))
    agents = [Agent(CHAT, f"Task {number}.", headers={"x-session-id": "s" * (number % 2)}) for number in range(8)]
    with read_only(own_redis):
        assert {served(agent.ask(first, "east")) for agent in agents} == {"east"}
        assert {served(agent.ask(second, "west")) for agent in agents} == {503}
    for agent in agents:
        soon(lambda agent=agent: served(agent.ask(second, "west")) != 503)
    assert set(world.asked()) == {"east"}


def test_a_tenants_own_id_gets_503_until_it_is_stored_and_a_strangers_then_gets_404(world, own_redis):
    stores = [RedisStore(own_redis.patient_url) for _ in range(2)]
    first, second = (world.proxy(world.emulators(), store, clients={"a": {"key_env": "A_KEY"}}) for store in stores)
    key = {"authorization": "Bearer secret-of-a"}

    def statuses(name):
        turn = second.post("/v1/responses", json={"input": "More.", "previous_response_id": name}, headers=key)
        return {turn.status_code, second.get(f"/v1/responses/{name}", headers=key).status_code}

    with read_only(own_redis):
        own = first.post("/v1/responses", json={"input": "Hello."}, headers=key).json()["id"]
        assert statuses(own) == {503}
    soon(lambda: statuses(own) == {200})
    soon(lambda: statuses("resp_of_a_stranger") == {404})


def test_a_deleted_file_is_made_again_with_its_loops(world):
    path = proxy_file(world.folder, world.emulators())
    agent = Agent(CHAT)
    with running(path) as process, client_of(process.url) as client:
        agent.ask(client, "east")
        for file in world.folder.glob("proxy.sqlite*"):
            file.unlink()
        soon((world.folder / "proxy.sqlite").exists, seconds=20)
        Agent(MESSAGES).ask(client)  # The copy is whole once a request has been served from it.
    with running(path) as process, client_of(process.url) as client:
        assert [served(agent.ask(client, "west")) for _ in range(2)] == ["east", "west"]
