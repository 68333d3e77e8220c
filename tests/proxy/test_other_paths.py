"""Requests without state, batches, vector stores, cached contents, and the paths that a file opens."""

import json

import anthropic
import pytest
from aiohttp import web

from tests.proxy.world import HELLO, backend_of, proxy_file
from tests.support import cli

ROUTES = {"claude-*": {"to": ["east"]}, "gpt-*": {"to": ["west"]}}
CLIENTS = {"a": {"key_env": "A_KEY"}, "b": {"key_env": "B_KEY"}}
A, B = ({"authorization": f"Bearer secret-of-{name}"} for name in "ab")
TO_WEST = {"x-routing-proposal": "west"}
FILE = {"file": b"\xff\r\n--x"}


def both(world, answer=None, **wests):
    answer = answer or {"id": "made_1"}
    return world.scripted("east", answer) | world.scripted("west", answer, **wests)


def batch_file(*bodies, url="/v1/responses"):
    bodies = [{"input": "Hi."} | body if isinstance(body, dict) else body for body in bodies]
    lines = [json.dumps({"custom_id": "1", "method": "POST", "url": url, "body": body}) + "\n" for body in bodies]
    return {"url": "/v1/files", "data": {"purpose": "batch"}, "files": {"file": "".join(lines).encode()}}


@pytest.mark.parametrize(
    "path",
    ["images/generations", "audio/speech", "moderations", "completions", "alpha/search", "memories/trace_summarize"],
)
def test_a_request_without_state_follows_its_model(world, path):
    client = world.proxy(both(world, models={"gpt-1": "own"}), routes=ROUTES)
    assert backend_of(client.post(f"/v1/{path}", json={"model": "gpt-1"})) == "west"
    assert (world.seen[0].path, json.loads(world.seen[0].data)) == (f"/v1/{path}", {"model": "own"})
    assert client.post(f"/v1/{path}", json={"model": "other"}).status_code == 404


@pytest.mark.parametrize("path", ["/v1/audio/transcriptions", "/v1/images/edits"])
def test_a_form_follows_its_model_and_changes_in_nothing_else(world, path):
    client = world.proxy(both(world, models={"gpt-1": "own"}), routes=ROUTES)
    answer = client.post(path, data={"model": "gpt-1", "prompt": "Hi."}, files=FILE)
    assert (backend_of(answer), world.seen[0].data) == ("west", answer.request.read().replace(b"gpt-1", b"own"))
    assert client.post(path, data={"model": ["gpt-1", "claude-1"]}, files=FILE).status_code == 400


def test_a_backends_model_replaces_only_one_for_text(world):
    client = world.proxy(world.scripted("east", model="own"))
    for path in ("/v1/completions", "/v1/images/generations"):
        client.post(path, json={"model": "named"})
    assert [json.loads(one.data)["model"] for one in world.seen] == ["own", "named"]


def test_an_upload_goes_to_a_backend_of_its_own_api(world):
    client = world.proxy(both(world), routes=ROUTES)
    assert backend_of(client.post("/v1/files", files=FILE)) == "west"
    assert backend_of(client.post("/v1/files", files=FILE, headers={"anthropic-version": "2023-06-01"})) == "east"


@pytest.mark.parametrize(("status", "words"), [(404, "No."), (400, "anthropic-version: header is required")])
def test_an_upload_goes_on_where_a_backend_has_no_such_path(world, status, words):
    east = world.scripted("east", lambda _: web.json_response({"error": {"message": words}}, status=status))
    assert backend_of(world.proxy(east | world.scripted("west")).post("/v1/files", files=FILE)) == "west"


@pytest.mark.parametrize(
    ("path", "body", "made", "uses"),
    [
        ("/v1/vector_stores", {}, {"id": "vs_1"}, ["GET /vs_1", "POST /vs_1/search", "DELETE /vs_1/files/file-1"]),
        ("/v1/batches", {}, {"id": "batch_1"}, ["GET /batch_1", "POST /batch_1/cancel"]),
        ("/v1/messages/batches", {"requests": []}, {"id": "b_1"}, ["GET /b_1/results", "DELETE /b_1"]),
        ("/v1beta/cachedContents", {"model": "models/m"}, {"name": "cachedContents/c"}, ["GET /c", "PATCH /c"]),
    ],
)
def test_what_is_stored_follows_its_id_and_belongs_to_its_tenant(world, path, body, made, uses):
    client = world.proxy(both(world, made), clients=CLIENTS)
    client.post(path, json=body, headers=A | TO_WEST)
    for method, rest in map(str.split, uses):
        assert backend_of(client.request(method, path + rest, headers=A)) == "west"
        assert client.request(method, path + rest, headers=B).status_code == 404
    assert (client.get(path, headers=A).status_code, len(world.seen)) == (404, 1 + len(uses))


def test_a_name_that_a_tenant_chose_gives_it_nothing(world):
    client = world.proxy(both(world, {"id": "vs_1", "name": "cachedContents/c"}), clients=CLIENTS)
    assert client.post("/v1/vector_stores", json={"name": "cachedContents/c"}, headers=B).status_code == 200
    assert client.get("/v1beta/cachedContents/c", headers=B).status_code == 404


def test_a_batch_runs_where_its_models_are_and_its_files_are_its_tenants(world):
    def answer(request):
        done = {"id": "batch_1", "output_file_id": "file-out" if request.method == "GET" else None}
        return web.json_response({"id": "file-in"} if request.path == "/v1/files" else done)

    backends = both(world, answer, models={"gpt-1": "own"})
    client = world.proxy(backends, routes={"o": {"to": ["east"]}, "gpt-*": {"to": ["west"]}}, clients=CLIENTS)
    assert backend_of(client.post(**batch_file({"model": "gpt-1"}), headers=A)) == "west"
    assert b'"model":"own"' in world.seen[0].data
    assert client.post("/v1/batches", json={"input_file_id": "file-in"}, headers=B).status_code == 404
    assert backend_of(client.post("/v1/batches", json={"input_file_id": "file-in"}, headers=A)) == "west"
    client.get("/v1/batches/batch_1", headers=A)
    assert [client.get("/v1/files/file-out/content", headers=key).status_code for key in (A, B)] == [200, 404]


def _with_a_file(model):
    document = {"type": "document", "source": {"type": "file", "file_id": "made_1"}}
    params = HELLO | {"model": model, "messages": [{"role": "user", "content": [document]}]}
    return {"url": "/v1/messages/batches", "json": {"requests": [{"params": params}]}}


def _geminis(**input_config):
    return {"url": "/v1beta/models/gpt-1:batchGenerateContent", "json": {"batch": {"inputConfig": input_config}}}


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (batch_file({"model": "gpt-1", "previous_response_id": "made_1"}), 404),
        (batch_file({"model": "gpt-1", "images": [{"file_id": "made_1"}]}, url="/v1/images/edits"), 404),
        (batch_file({"model": "gpt-1"}, {"model": "claude-1"}), 400),
        (batch_file({"model": "other"}), 404),
        (batch_file({"model": "gpt-1"}, url="/v1/videos"), 400),
        (batch_file({"model": "gpt-1"}, "no object"), 400),
        (_with_a_file("claude-1"), 404),
        (_geminis(requests={"requests": [{"request": {"cachedContent": "cachedContents/c"}}]}), 404),
        (_geminis(requests={"requests": [{"request": {"model": "models/claude-1"}}]}), 400),
        (_geminis(file_name="files/unread"), 400),
        ({"url": "/v1/alpha/search", "json": {"model": "gpt-1", "input": [{"content": [{"file_id": "made_1"}]}]}}, 404),
    ],
)
def test_nothing_inside_a_batch_escapes_its_tenant_or_its_route(world, sent, status):
    client = world.proxy(both(world), routes=ROUTES, clients=CLIENTS)
    client.post("/v1/files", files=FILE, headers=A)
    answer = client.post(**sent, headers=B)
    assert (answer.status_code, len(world.seen)) == (status, 1)
    assert answer.headers["x-routing-reason"] != "unknown_path"


def test_a_batch_does_not_follow_its_file_out_of_its_route(world):
    client = world.proxy(both(world, models={"gpt-1": "own"}), routes=ROUTES)
    client.post("/v1/files", files=FILE, headers=TO_WEST)
    assert client.post(**_with_a_file("claude-1")).headers["x-routing-reason"] == "state_outside_route"
    assert backend_of(client.post(**_with_a_file("gpt-1"))) == "west"
    assert json.loads(world.seen[-1].data)["requests"][0]["params"]["model"] == "own"


@pytest.mark.parametrize("is_chunked", [False, True])
def test_anthropics_sdk_gets_a_batchs_results_through_the_proxy(world, is_chunked):
    def answer(request):
        result = {"custom_id": "1", "result": {"type": "expired"}}
        batch = {"id": "b_1", "results_url": f"http://{request.host}/v1/messages/batches/b_1/results"}
        response = web.json_response(result if request.path.endswith("results") else batch)
        if is_chunked:
            response.enable_chunked_encoding()
        return response

    url = str(world.proxy(world.scripted("east", answer, key_env="EAST_KEY")).base_url)
    with anthropic.Anthropic(base_url=url, api_key="clients-own") as sdk:
        assert [one.custom_id for one in sdk.messages.batches.results("b_1")] == ["1"]
    assert [one.headers["x-api-key"] for one in world.seen] == ["secret-of-east"] * 2


def test_the_file_opens_more_paths_and_no_others(world):
    client = world.proxy(both(world), routes=ROUTES, paths=["POST /v1/rerank", "GET /v1/jobs/*"])
    assert backend_of(client.post("/v1/rerank", json={"model": "gpt-1"})) == "west"
    assert client.get("/v1/jobs/1").status_code == 200
    closed = ["rerank", "jobs", "jobs/1/2", "jobs/%2e%2e", "jobs/..%2Ffiles", "jobs/%252e%252e", "jobs/a%5Cb"]
    assert ({client.get(f"/v1/{path}").status_code for path in closed}, len(world.seen)) == ({404}, 2)


@pytest.mark.parametrize("path", ["/v1/rerank", "POST v1/rerank", "GET /v1/../x", "GET /v1/a?b", "TRACE /v1/a"])
def test_a_bad_path_is_refused_at_its_position(tmp_path, path):
    result = cli("check", proxy_file(tmp_path, {"a": {"url": "http://a.example"}}, paths=[path]))
    assert (result.exit_code, "proxy.yaml:10:3: " in result.stderr) == (2, True)


def test_a_batch_may_use_the_skills_that_belong_to_nobody(world):
    params = HELLO | {"container": {"skills": [{"type": "anthropic", "skill_id": "pptx"}]}}
    client = world.proxy(both(world), clients=CLIENTS)
    assert client.post("/v1/messages/batches", json={"requests": [{"params": params}]}, headers=A).status_code == 200


@pytest.mark.parametrize("status", [404, 405])
def test_a_backend_that_lacks_a_path_passes_its_request_on(world, status):
    backends = world.scripted("own", lambda _: web.Response(status=status)) | world.scripted("west")
    client = world.proxy(backends, routes={"*": {"to": ["own"], "fallback": ["west"]}}, paths=["GET /v1/jobs/*"])
    answers = [client.post("/v1/images/generations", json={"model": "m"}), client.get("/v1/jobs/1")]
    assert list(map(backend_of, answers)) == ["west", "west"]


def test_a_request_that_names_no_model_goes_last_to_a_backend_with_models(world):
    client = world.proxy(world.scripted("own", models={"bge": None}) | world.scripted("west"))
    assert backend_of(client.post("/v1/moderations", json={"input": "Hi."})) == "west"


def test_a_batch_of_embeddings_never_falls_back_to_another_model(world):
    backends = world.scripted("east", lambda _: web.Response(status=500)) | world.scripted("spare", model="bge")
    client = world.proxy(backends, routes={"vectors": {"to": ["east"], "fallback": ["spare"]}})
    assert client.post(**batch_file({"model": "vectors"}, url="/v1/embeddings")).status_code == 500
    assert client.post(**batch_file({"model": "vectors"})).status_code == 200


def test_what_is_shared_can_be_read_and_searched_and_not_changed(world):
    client = world.proxy(both(world, shared_ids=["file-*", "vs_kb"]), clients=CLIENTS)
    asked = [
        ("GET", "files/file-abc", 200),
        ("POST", "vector_stores/vs_kb/search", 200),
        ("DELETE", "files/file-abc", 403),
        ("POST", "vector_stores/vs_kb", 403),
        ("DELETE", "vector_stores/vs_kb/files/file-abc", 403),
        ("POST", "files", 200),
        ("POST", "vector_stores/made_1/files", 200),
        ("DELETE", "files/made_1", 200),
    ]
    assert [
        (method, path, client.request(method, f"/v1/{path}", headers=A).status_code) for method, path, _ in asked
    ] == asked
