"""Reloads, keys that rotate, readiness, and a stop."""

import json
import signal

import pytest
from aiohttp import web

from harness.policy import RedisStore
from harness.providers.emulator import FaultScript
from tests.proxy.world import HELLO, LAST, MESSAGES, WORD, Agent, backend_of, client_of, proxy_file, running, soon
from tests.support import free_port, write

CHAT = "/v1/chat/completions"


def test_sighup_takes_the_new_file_and_cuts_no_stream_of_a_backend_that_is_gone(world, held):
    backends, release = held
    with running(proxy_file(world.folder, backends)) as process, client_of(process.url) as client:
        with client.stream("POST", CHAT, json=HELLO | {"stream": True}) as response:
            proxy_file(world.folder, world.scripted("new"))
            process.send_signal(signal.SIGHUP)
            assert process.stderr.readline().endswith("proxy.yaml, in front of new\n")
            assert backend_of(client.post(CHAT, json=HELLO)) == "new"
            release.set()
            assert response.read() == WORD + LAST
        assert 'backend="old",endpoint="openai-chat turn"' in client.get("/metrics").text


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"routes": {"*": {"to": ["wets"]}}}, 'proxy.yaml:12:5: "wets" is not a backend'),
        ({"port": 1}, "a new port needs a restart"),
        ({"store": "other.sqlite"}, "a new store needs a restart"),
        ({"clients": {"a": {"key_env": "NO_SUCH_KEY"}}}, "NO_SUCH_KEY is not set"),
        ({"clients": {"a": {"key_file": "none.txt"}}}, "the client a has no key: its key_file cannot be read"),
        ({"clients": {"a": {"key_file": "key.txt"}, "b": {"key_file": "key.txt"}}}, "a and b have the same key"),
        ({"clients": {"a": {}}}, "add key_env or key_file"),
    ],
)
def test_a_bad_file_changes_nothing_and_says_why(world, change, words):
    write(world.folder, "made-up", "key.txt")
    client, west = world.proxy(world.scripted("east")), world.scripted("west")
    said = world.reload(west, **change)
    assert ("nothing has changed" in said, words in said) == (True, True), said
    assert backend_of(client.post(CHAT, json=HELLO)) == "east"
    assert "routing_reload_failed 1.0" in client.get("/metrics").text
    world.reload(west)
    assert backend_of(client.post(CHAT, json=HELLO)) == "west"
    assert "routing_reload_failed 0.0" in client.get("/metrics").text


def test_a_backend_s_key_is_read_again_and_one_that_is_gone_changes_nothing(world):
    path = write(world.folder, "first-key", "key.txt")
    backends = world.scripted("east", key_file="key.txt")
    client = world.proxy(backends)
    for change in (lambda: path.write_text("second-key"), path.unlink):
        change()
        said = world.reload(backends)
        client.post(CHAT, json=HELLO)
    assert "the backend east has no credentials" in said
    assert [seen.headers["authorization"] for seen in world.seen] == ["Bearer second-key"] * 2


def test_a_client_s_key_rotates_in_mid_loop(world, monkeypatch):
    monkeypatch.setenv("OLD_KEY", "old-key")
    monkeypatch.setenv("NEW_KEY", "new-key")
    write(world.folder, "\ufeffnewest-key\r\n", "key.txt")
    backends = world.emulators()
    client = world.proxy(backends, clients={"team": {"key_env": ["OLD_KEY", "NEW_KEY"]}})
    agent = Agent(MESSAGES, headers={"x-api-key": "old-key"})
    assert backend_of(agent.ask(client, "east")) == "east"

    def accepted():
        keys = ("old-key", "new-key", "newest-key")
        return [key for key in keys if client.get("/nothing", headers={"x-api-key": key}).status_code != 401]

    assert accepted() == ["old-key", "new-key"]
    world.reload(backends, clients={"team": {"key_env": "NEW_KEY", "key_file": "key.txt"}})
    assert accepted() == ["new-key", "newest-key"]
    agent.headers = {"x-api-key": "newest-key"}
    assert backend_of(agent.ask(client, "west")) == "east"


def test_a_backend_is_drained_by_a_reload(world):
    backends = world.emulators()
    client, agent = world.proxy(backends), Agent(MESSAGES)
    agent.ask(client, "east")
    backends["east"]["weight"] = 0
    world.reload(backends)
    assert [backend_of(agent.ask(client)) for _ in range(2)] == ["east", "west"]
    assert [backend["draining"] for backend in client.get("/ready").json()["backends"].values()] == [True, False]


def test_a_loop_that_began_in_an_outage_of_the_store_outlives_a_reload(world, own_redis):
    backends, agent = world.emulators(), Agent(MESSAGES)
    client = world.proxy(backends, store=RedisStore(own_redis.patient_url))
    with own_redis.killed():
        assert backend_of(agent.ask(client, "west")) == "west"
        world.reload(backends)
    soon(lambda: own_redis.client().keys("*issuer*"))
    assert backend_of(agent.ask(client, "east")) == "west"


def test_ready_shows_a_cooldown_also_after_a_reload_and_then_its_end(world):
    backends = world.emulators()
    client = world.proxy(backends)

    def states():
        return [backend["state"] for backend in client.get("/ready").json()["backends"].values()]

    assert states() == ["up", "up"]
    world.providers.script = FaultScript(failures={"east": "500"})
    for number in range(3):
        Agent(MESSAGES, f"Task {number}").ask(client, "east")
    world.reload(backends)
    assert states() in (["cooldown", "up"], ["failing", "up"])
    soon(lambda: states() == ["failing", "up"])
    world.providers.script = FaultScript()
    Agent(MESSAGES).ask(client, "east")
    assert states() == ["up", "up"]


def test_a_named_wait_has_a_metric(world):
    client = world.proxy(world.scripted("east", lambda _: web.Response(status=429, headers={"retry-after": "99"})))
    client.post(CHAT, json=HELLO)
    assert 'routing_backend_cooldown_seconds{backend="east"} 9' in client.get("/metrics").text


def test_it_starts_although_redis_is_down_and_ready_follows_the_store(world, own_redis):
    own_redis.kill()
    path = proxy_file(world.folder, world.scripted("east"), store=own_redis.url)
    with running(path) as process, client_of(process.url) as client:
        assert "Redis failed" in process.stderr.readline()
        assert (client.get("/ready").status_code, client.get("/ready").json()["store"]) == (200, "down")
        assert backend_of(client.post(CHAT, json=HELLO)) == "east"
        own_redis.start()
        soon(lambda: client.get("/ready").json()["store"] == "up")
        with own_redis.frozen():
            assert client.get("/ready").json()["store"] == "down"
        soon(lambda: "routing_store_up 1.0" in client.get("/metrics").text)


def test_a_password_that_redis_refuses_stops_the_start(world, own_redis):
    own_redis.client().config_set("requirepass", "right")
    store = own_redis.patient_url.replace("//", "//:made-up@")
    path = proxy_file(world.folder, {"east": {"url": f"http://127.0.0.1:{free_port()}"}}, store=store)
    with pytest.raises(AssertionError, match="Redis failed: invalid username-password"), running(path):
        pass


def test_while_it_stops_it_is_not_ready_and_takes_no_request(world, held):
    backends, release = held
    with running(proxy_file(world.folder, backends)) as process, client_of(process.url) as client:
        with client.stream("POST", CHAT, json=HELLO | {"stream": True}) as response:
            process.send_signal(signal.SIGTERM)
            soon(lambda: client.get("/ready").status_code == 503)
            refused = client.post(CHAT, json=HELLO)
            release.set()
            assert response.read() == WORD + LAST
        out, _ = process.communicate(timeout=60)
    assert (refused.status_code, refused.headers["connection"], process.returncode) == (503, "close", 0)
    assert json.loads(out.splitlines()[0])["reason"] == "stopping"
