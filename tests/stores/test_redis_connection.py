"""Setting the store up, and keeping its password out of every error."""

import sys
import traceback

import pytest

from harness.policy import PolicyError, RedisStore, StoreError
from tests.policy.builders import decide, new_policy, serve, who
from tests.redis_server import PATIENCE_SECONDS, RedisServer

pytestmark = pytest.mark.usefixtures("redis_installed")

SECRET = "swordfish"


def logged(error):
    return "".join(traceback.format_exception(error))


def policy_with(password, server):
    url = server.url.replace("//", f"//:{password}@")
    return new_policy(store=RedisStore(url, timeout_seconds=PATIENCE_SECONDS))


def assert_fails_discreetly(policy):
    decision = decide(policy, "small")
    assert decision.reason == "store_unavailable"
    with pytest.raises(StoreError) as caught:
        policy.recall(who())
    assert SECRET not in repr(decision) + logged(caught.value)


def test_a_password_is_used_and_never_shown():
    with RedisServer("--requirepass", f"{SECRET}/1") as server:
        policy = policy_with(f"{SECRET}%2F1", server)
        serve(policy, "small")
        assert policy.recall(who()).owner == "small"
        assert_fails_discreetly(policy_with(SECRET, server))
        server.kill()
        assert_fails_discreetly(policy)


def test_a_server_that_quotes_the_password_is_not_quoted():
    with RedisServer("--rename-command", "AUTH", "", "--rename-command", "HELLO", "") as server:
        assert_fails_discreetly(policy_with(SECRET, server))


@pytest.mark.parametrize(
    "url",
    [
        "redis://:{}/1@127.0.0.1",
        "redis://{}#1@127.0.0.1",
        "redis://{}?1@127.0.0.1",
        "redis://:[{}]@127.0.0.1:port",
        "redis://127.0.0.1:{}",
        "redis://127.0.0.1?{}=1",
        "http://:{}@127.0.0.1",
    ],
)
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(PolicyError, match="server: must be a valid") as caught:
        RedisStore(url.format(SECRET))
    assert SECRET not in logged(caught.value)


def test_an_asyncio_client_is_refused():
    from redis.asyncio import Redis

    with pytest.raises(PolicyError, match="server: must be a URL or a synchronous"):
        RedisStore(Redis())


@pytest.mark.parametrize("seconds", [0, float("inf"), float("nan")])
def test_a_time_out_must_end(shared_redis, seconds):
    with pytest.raises(PolicyError, match="timeout_seconds"):
        RedisStore(shared_redis.url, timeout_seconds=seconds)


def test_a_missing_package_names_the_extra(shared_redis, monkeypatch):
    monkeypatch.setitem(sys.modules, "redis", None)
    with pytest.raises(ImportError, match="redis extra"):
        RedisStore(shared_redis.url)


def test_closing_ends_only_its_own_connections(own_redis):
    with own_redis.client() as client:
        connection, store = client.client_id(), RedisStore(own_redis.patient_url)
        serve(new_policy(store=store), "small")
        assert len(client.client_list()) == 2
        store.close()
        RedisStore(client).close()
        assert client.client_id() == connection
        assert len(client.client_list()) == 1
