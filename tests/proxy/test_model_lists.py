"""The list of the models that a client may ask for."""

import asyncio
import json

import anthropic
import pytest
from aiohttp import web

from harness.proxy import catalog

CLOUD = {"platform": "bedrock", "key_env": "EAST_KEY"}
AS_ANTHROPIC = {"anthropic-version": "2023-06-01"}


def listing(*names):
    def answer(request):
        name = request.path.partition("/models/")[2]
        whole = {"data": [{"id": one, "own": True} for one in names]}
        return web.json_response(
            {"id": name, "own": True} if name else whole, status=404 if name not in ("", *names) else 200
        )

    return answer


def listed(client, **headers):
    return [model["id"] for model in client.get("/v1/models", headers=headers).json()["data"]]


def test_it_joins_the_backends_lists_as_far_as_the_routes_lead_there(world):
    backends = world.scripted("east", listing("a-1", "b-2", "c")) | world.scripted("west", listing("b-1", "a-1"))
    backends |= world.scripted("cloud", models={"claude-1": "own", "claude-2*": ""}, **CLOUD)
    routes = {"a-*": {"to": ["east", "west"]}, "b-*": {"to": ["west"]}, "named": {"to": ["east"]}}
    client = world.proxy(backends, routes=routes | {"claude-*": {"to": ["cloud"]}})
    assert listed(client) == ["a-1", "named", "b-1"]
    assert listed(client, **AS_ANTHROPIC) == ["a-1", "named", "b-1", "claude-1"]
    assert "cloud" not in [one.backend for one in world.seen]


def test_a_client_sees_only_what_its_constraints_allow(world):
    backends = world.scripted("east", listing("a"), region="eu") | world.scripted("west", listing("b"))
    client = world.proxy(backends, clients={"a": {"key_env": "A_KEY", "constraints": {"regions": ["eu"]}}})
    key = {"authorization": "Bearer secret-of-a"}
    assert (listed(client, **key), client.get("/v1/models/b", headers=key).status_code) == (["a"], 404)
    assert {one.backend for one in world.seen} == {"east"}


@pytest.mark.parametrize("trouble", [lambda _: asyncio.sleep(60), lambda _: web.Response(status=500), {"data": 1}])
def test_one_backend_in_trouble_does_not_hold_it_up(world, monkeypatch, trouble):
    monkeypatch.setattr(catalog, "WAIT_SECONDS", 1)
    assert listed(world.proxy(world.scripted("east", trouble) | world.scripted("west", listing("b")))) == ["b"]


def test_an_outage_of_all_is_no_empty_list(world):
    def down(_):
        return web.Response(status=500)

    assert world.proxy(world.scripted("east", down) | world.scripted("west", down)).get("/v1/models").status_code == 502


def test_one_plain_backend_is_a_wire(world):
    data = b'{"data":  [], "odd": 1}'
    client = world.proxy(world.scripted("east", lambda _: web.Response(body=data)))
    paths = ["/v1/models?limit=1", "/v1/models/acme/coder", "/v1/models/acme%2Fcoder"]
    assert ([client.get(path).content for path in paths], [one.path for one in world.seen]) == ([data] * 3, paths)
    for path in ("/v1/models/a%2F..%2F..%2Ffiles", "/v1beta/models/veo/operations/1"):
        assert client.get(path).status_code == 404


def test_geminis_pages_are_followed_and_made(world):
    def pages(request):
        if "pageToken" in request.query:
            return web.json_response({"models": [{"name": "models/b"}]})
        return web.json_response({"models": [{"name": "models/a"}], "nextPageToken": "next"})

    client = world.proxy(world.scripted("east", pages) | world.scripted("west", {}, models={"c": ""}))
    first = client.get("/v1beta/models?pageSize=2").json()
    rest = client.get("/v1beta/models", params={"pageToken": first["nextPageToken"]}).json()
    assert [model["name"] for model in first["models"] + rest["models"]] == ["models/a", "models/b", "models/c"]


def test_codex_keeps_its_own_form_of_the_list(world):
    backends = world.scripted("east", {"models": [{"slug": "a"}]}) | world.scripted("west", {"models": [{"slug": "b"}]})
    assert world.proxy(backends).get("/v1/models").json()["models"] == [{"slug": "a"}, {"slug": "b"}]


def test_anthropics_sdk_lists_and_fetches_what_only_a_platform_has(world):
    client = world.proxy(world.scripted("cloud", models={"a": "", "acme/b": "", "c-*": "own"}, **CLOUD))
    with anthropic.Anthropic(base_url=str(client.base_url), api_key="any") as sdk:
        assert [model.id for model in sdk.models.list(limit=1)] == ["a", "acme/b"]
        assert [sdk.models.retrieve(name).id for name in ("acme/b", "c-1")] == ["acme/b", "c-1"]
    assert (client.get("/v1/models/d", headers=AS_ANTHROPIC).status_code, world.seen) == (404, [])


def test_a_renamed_model_is_described_by_its_backend_under_the_clients_name(world):
    client = world.proxy(world.scripted("east", listing("own", "other"), models={"acme/coder": "own"}))
    for path in ("", "/acme/coder", "/acme%2Fcoder"):
        answer = json.loads(client.get(f"/v1/models{path}").content)
        assert [(one["id"], one["own"]) for one in answer.get("data", [answer])] == [("acme/coder", True)]


def test_a_client_s_key_goes_to_no_other_vendor_and_one_backend_that_takes_it_is_enough(world):
    passed, refuses = {"pass_client_key": True}, lambda _: web.Response(status=401)
    backends = world.scripted("anthropic", listing("claude-1"), **passed)
    backends |= world.scripted("openai", refuses, **passed) | world.scripted("other", refuses, **passed)
    assert listed(world.proxy(backends), **AS_ANTHROPIC) == ["claude-1"]
    assert {one.backend for one in world.seen} == {"anthropic", "other"}
