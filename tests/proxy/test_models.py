"""A backend's `models`: which ones it has, and its names for them."""

import json

import pytest
from aiohttp import web

from harness.providers.emulator import FaultScript
from tests.proxy.world import GEMINI, HELLO, MESSAGES, Agent, proxy_file
from tests.support import cli

CHAT = "/v1/chat/completions"


def asked(world):
    return [(one.backend, json.loads(one.data)["model"]) for one in world.seen]


@pytest.mark.parametrize("path", [CHAT, "/v1/messages/count_tokens", "/v1/embeddings"])
def test_a_backend_gets_only_its_models_and_by_its_own_names(world, path):
    east = world.scripted("east", models={"big-1": "first", "big-*": "other"})
    client = world.proxy(east | world.scripted("west", models={"small": "", "tiny": None}))
    for model in ("big-1", "big-2", "small", "tiny"):
        assert "x-routing-edits" not in client.post(path, json=HELLO | {"model": model}).headers
    assert asked(world) == [("east", "first"), ("east", "other"), ("west", "small"), ("west", "tiny")]


def test_a_model_that_no_backend_of_its_route_has_gets_404(world):
    backends = world.scripted("east", models={"big": ""}) | world.scripted("west")
    answer = world.proxy(backends, routes={"*": {"to": ["east"]}}).post(CHAT, json=HELLO)
    assert (answer.status_code, answer.json()["error"]["code"], world.seen) == (404, "model_not_found", [])


def test_geminis_path_gets_the_name(world):
    world.proxy(world.scripted("east", models={"agent": "own"})).post(**Agent(GEMINI).request())
    assert world.seen[0].path == "/v1beta/models/own:generateContent"


def test_another_name_is_still_the_same_model(world):
    backends = world.emulators("east") | world.emulators("west", models={"agent": "its-name"})
    client, agent = world.proxy(backends), Agent(MESSAGES)
    agent.ask(client, "east")
    world.providers.script = FaultScript(failures={"east": "401"})
    assert agent.ask(client).headers["x-routing-backend"] == "west"


def test_embeddings_fall_back_to_another_name_of_their_model(world):
    backends = world.scripted("east", lambda _: web.Response(status=503))
    backends |= world.scripted("west", models={"vectors": "own"})
    world.proxy(backends).post("/v1/embeddings", json={"model": "vectors", "input": "x"})
    assert asked(world) == [("east", "vectors"), ("west", "own")]


def test_model_and_models_exclude_each_other(tmp_path):
    result = cli("check", proxy_file(tmp_path, {"a": {"url": "http://a.example", "model": "x", "models": {"y": ""}}}))
    assert (result.exit_code, "proxy.yaml:8:4: give either model or models" in result.stderr) == (2, True)
