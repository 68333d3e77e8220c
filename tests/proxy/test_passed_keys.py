"""Backends that are sent the client's own key."""

import pytest
from aiohttp import web

from tests.proxy.world import ANSWER, HELLO

PATH = "/v1/chat/completions"
CLIENTS = {"a": {"key_env": "A_KEY"}, "b": {"key_env": "B_KEY"}}
ROUTES = {"*": {"to": ["passed"], "fallback": ["paid"]}}


def _limits_ann(request):
    if "ann" in request.headers.get("authorization", "") + request.query.get("key", ""):
        return web.Response(status=429, headers={"retry-after": "60"})
    return web.json_response(ANSWER)


@pytest.mark.parametrize(
    "signed_in",
    [lambda user: {"headers": {"authorization": f"Bearer {user}"}}, lambda user: {"params": {"key": user}}],
    ids=["header", "query"],
)
def test_one_users_limit_holds_up_only_that_user(world, signed_in):
    client = world.proxy(
        world.scripted("passed", _limits_ann, pass_client_key=True) | world.scripted("paid"), routes=ROUTES
    )
    for user in ("ann", "bob", "ann"):
        client.post(PATH, json=HELLO, **signed_in(user))
    assert [one.backend for one in world.seen] == ["passed", "paid", "passed", "paid"]


def test_a_limit_on_the_proxys_own_key_holds_for_every_user(world):
    limited = world.scripted("passed", lambda _: web.Response(status=429, headers={"retry-after": "60"}))
    client = world.proxy(limited | world.scripted("paid"), routes=ROUTES)
    for user in ("ann", "bob"):
        client.post(PATH, json=HELLO, headers={"authorization": f"Bearer {user}"})
    assert [one.backend for one in world.seen] == ["passed", "paid", "paid"]


@pytest.mark.parametrize("path", [PATH, "/v1/embeddings"])
@pytest.mark.parametrize(
    "sent",
    [
        {"headers": {"authorization": "Bearer secret-of-a"}},
        {"headers": {"x-api-key": "secret-of-a", "x-goog-api-key": "secret-of-b"}},
        {"headers": [("authorization", "Bearer secret-of-a"), ("authorization", "Bearer other")]},
        {"headers": {"x-routing-key": "secret-of-a", "x-note": "secret-of-a"}},
        {"params": {"key": "secret-of-a", "api_key": "secret-of-a"}},
    ],
    ids=["bearer", "two keys", "repeated", "elsewhere too", "query"],
)
def test_the_key_of_a_client_never_leaves_the_proxy(world, path, sent):
    client = world.proxy(world.scripted("passed", pass_client_key=True), clients=CLIENTS)
    assert client.post(path, json=HELLO, **sent).status_code == 200
    assert "secret-of" not in str(world.seen)


def test_a_login_is_passed_on_beside_that_key(world):
    client = world.proxy(world.scripted("passed", pass_client_key=True), clients=CLIENTS)
    login = {"authorization": "Bearer my-login"}
    answers = [client.post(PATH, json=HELLO, headers=login | key) for key in ({"x-routing-key": "secret-of-a"}, {})]
    assert [one.status_code for one in answers] == [200, 401]
    assert [one.headers["authorization"] for one in world.seen] == ["Bearer my-login"]
