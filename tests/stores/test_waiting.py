"""How often a guard asks its store, and how long it waits for one that fails."""

import gc
import time
import weakref

import pytest

from harness.policy import Guard, MemoryStore, Model, RedisStore, StoreError, UnservedError
from tests.policy.wires import CALL, CHAT, HELLO, LOOP, Wires, ok, said, sse, status, streams
from tests.proxy.world import soon

SESSION = {"x-session-id": "s"}
STREAM = sse(
    {"choices": [{"delta": {"content": "Let me look."}}]},
    {"choices": [{"delta": {"tool_calls": [CALL]}}]},
    {"choices": [{"finish_reason": "tool_calls"}], "usage": {"prompt_tokens": 9}},
    "[DONE]",
)


class Failing:
    """A store of a user's, with only the two calls of the protocol. Those in `fails` raise after `seconds`."""

    def __init__(self, seconds=0):
        self._store, self._seconds = MemoryStore(), seconds
        self.fails, self.failures, self.loads = (), 0, 0

    def load(self, kind, key):
        self.loads += 1
        return self._unless_failing("load").load(kind, key)

    def update(self, kind, key, change):
        return self._unless_failing("update").update(kind, key, change)

    def _unless_failing(self, call):
        if call in self.fails:
            self.failures += 1
            time.sleep(self._seconds)
            raise StoreError("it does not answer")
        return self._store


def outcome(wires, *arguments, **fields):
    answer = wires.serve(*arguments, **fields)
    return answer.status if isinstance(answer, UnservedError) else wires.asked


@pytest.mark.parametrize("fails", [("load", "update"), ("update",)], ids=["all", "writes"])
def test_a_store_that_hangs_is_waited_for_once_and_then_left_alone_until_it_is_back(door, fails, monkeypatch):
    store = Failing(seconds=0.11)
    wires = Wires(door, store=store)
    store.fails = fails
    now = time.monotonic
    wires.serve({"a": status(500), "b": streams(STREAM)}, headers=SESSION)
    assert (wires.got, store.failures) == (STREAM, 1)
    stopped = now()
    monkeypatch.setattr(time, "monotonic", lambda: stopped)
    assert ([outcome(wires, {}) for _ in range(20)], store.failures) == (["a"] * 20, 1)
    monkeypatch.setattr(time, "monotonic", now)
    store.fails = ()
    soon(lambda: outcome(wires, {}, {"messages": LOOP}, proposal="a") == "b")


def test_a_retry_reads_nothing_more(door):
    store = Failing()
    wires = Wires(door, list("abcd"), store=store)
    wires.serve({}, headers=SESSION)
    loads, store.loads = store.loads, 0
    assert (outcome(wires, dict.fromkeys("abc", status(500)), headers=SESSION), store.loads) == ("abcd", loads)


@pytest.mark.parametrize("fails", [("update",), ("load", "update")], ids=["writes", "all"])
def test_while_writes_fail_a_loop_gets_its_own_backend_or_a_503(door, fails):
    store = Failing()
    first = Wires(Guard, store=store)
    second = Wires(door, store=store, clock=first.clock)
    store.fails = fails
    loop = first.open_loop()
    assert outcome(first, {}, loop, proposal="b") == (503 if "load" in fails else "a")
    assert outcome(second, {}, loop, proposal="b") == 503
    store.fails = ()
    assert outcome(second, {}, loop, proposal="b") == 503  # The first has yet to write what it knows.
    first.guard.catch_up()
    assert outcome(second, {}, loop, proposal="b") == "a"


def test_a_loop_that_nobody_knows_is_guessed_at_again_soon_after_that(door, monkeypatch):
    # On a busy machine even a failure at once can take long enough to count as a hang.
    monkeypatch.setattr("harness.policy.stores.breaker._SLOW_SECONDS", 60)
    store = Failing()
    wires = Wires(door, store=store)
    store.fails = ("update",)
    assert outcome(wires, {}, {"messages": LOOP}, proposal="b") == 503
    store.fails = ()
    wires.serve({})
    wires.clock.now += 1
    assert outcome(wires, {}, {"messages": LOOP}, proposal="b") == "b"


def test_one_boundary_has_no_wrong_account():
    store = Failing()
    store.fails = ("update",)
    wires = Wires(Guard, dict.fromkeys("ab", Model(boundary="acme")), store=store)
    assert outcome(wires, {}, {"messages": LOOP}, proposal="b") == "b"


def test_the_router_hears_of_each_failure():
    store, heard = Failing(), []
    wires = Wires(Guard, store=store, on_store_error=heard.append)
    wires.serve({})
    store.fails = ("update",)
    wires.serve({})
    assert list(map(str, heard)) == ["it does not answer"]


@pytest.mark.parametrize("headers", [{}, SESSION, SESSION | {"x-agent-id": "a1"}], ids=["no ids", "ids", "sub-agent"])
def test_a_whole_answer_takes_two_trips_to_redis(door, own_redis, headers):
    trips = []
    client = own_redis.client()
    send = client.execute_command
    client.execute_command = lambda *command, **options: trips.append(command[0]) or send(*command, **options)
    wires = Wires(door, store=RedisStore(client))
    loop = wires.open_loop(headers=headers)
    trips.clear()
    wires.serve({"a": ok(said(tool_calls=[CALL | {"id": "call_0a1b2c3d4e5f"}]))}, loop, headers=headers)
    assert trips == ["MGET", "EVALSHA"]


def test_a_subclass_of_a_shipped_store_is_asked_through_the_calls_that_it_overrides(own_redis):
    class Watched(RedisStore):
        def update(self, kind, key, change):
            written.append(key)
            return super().update(kind, key, change)

    written = []
    Wires(Guard, store=Watched(own_redis.patient_url)).serve({}, headers=SESSION)
    assert "1:s1:s0:" in written


class Body(dict):
    """A plain dict cannot be watched."""


@pytest.mark.parametrize(
    "backend",
    [
        lambda _: status(429),
        lambda _: status(400),
        lambda _: (_ for _ in ()).throw(TimeoutError()),
        streams(STREAM[:1]),
    ],
    ids=["429", "400", "time-out", "broken stream"],
)
def test_a_request_that_failed_is_freed_without_the_collector(backend):
    guard = Guard(["a", "b"], retries=0)
    body = Body(messages=[HELLO])
    watched = weakref.ref(body)
    gc.disable()
    try:
        with pytest.raises((UnservedError, OSError)):
            list(guard.serve(CHAT, {}, body, backend).body)
        del body
        assert watched() is None
    finally:
        gc.enable()
