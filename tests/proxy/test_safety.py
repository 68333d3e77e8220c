"""Keys, web pages, tenants and bad requests."""

import gzip
import socket

import pytest
import zstandard
from aiohttp import web

from harness.providers.apis import APIS
from tests.proxy.world import CHAT, GEMINI, HELLO, MESSAGES, RESPONSES, Agent

PATH = "/v1/chat/completions"
CLIENTS = {"a": {"key_env": "A_KEY"}, "b": {"key_env": "B_KEY"}}
A, B = ({"authorization": f"Bearer secret-of-{name}"} for name in "ab")


@pytest.mark.parametrize(
    ("api", "header", "scheme"),
    [(CHAT, "authorization", "Bearer "), (MESSAGES, "x-api-key", ""), (GEMINI, "x-goog-api-key", "")],
)
def test_a_backend_gets_its_own_key_or_none_or_by_request_the_clients(world, api, header, scheme):
    backends = world.scripted("own", key_env="EAST_KEY") | world.scripted("none")
    client = world.proxy(backends | world.scripted("passed", pass_client_key=True))
    for name in ("own", "none", "passed"):
        client.post(**Agent(api).request(**{"x-routing-proposal": name, "cookie": "clients-own-key"}))
    assert [one.headers.get(header) for one in world.seen] == [
        f"{scheme}secret-of-east",
        None,
        f"{scheme}clients-own-key",
    ]
    assert [str(one.headers).count("clients-own-key") for one in world.seen] == [0, 0, 1]


def _error(status, words):
    return lambda _: web.json_response({"error": {"message": words}}, status=status, headers={"x-said": words})


@pytest.mark.parametrize("path", [PATH, "/v1/embeddings"])
@pytest.mark.parametrize(("status", "words"), [(401, "Bad sk-...east"), (400, "API_KEY_INVALID Bad")])
def test_a_refusal_of_our_key_is_a_502_without_its_words(world, path, status, words):
    answer = world.proxy(world.scripted("east", _error(status, words), key_env="EAST_KEY")).post(path, json=HELLO)
    assert (answer.status_code, answer.headers["x-routing-reason"]) == (502, "backend_key_refused")
    assert "Bad" not in answer.text + str(answer.headers)


def test_a_refusal_of_the_clients_key_is_the_clients(world):
    answer = world.proxy(world.scripted("east", _error(401, "Bad"), pass_client_key=True)).post(PATH, json=HELLO)
    assert (answer.status_code, answer.json()) == (401, {"error": {"message": "Bad"}})


def test_any_other_error_passes_without_our_key(world):
    client = world.proxy(world.scripted("east", _error(400, "for secret-of-east"), key_env="EAST_KEY"))
    answer = client.post(PATH, json=HELLO)
    assert (answer.status_code, answer.json()["error"]["message"], answer.headers["x-said"]) == (
        400,
        *["for [hidden]"] * 2,
    )


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "https://evil.example"}, 403),
        ({"origin": "null"}, 403),
        ({"origin": "http://["}, 403),
        ({"host": "127.0.0.1.evil.example:4000"}, 403),
        ({"host": "localhost:4000", "origin": "http://[::1]:3000"}, 200),
        ({"host": "Proxy.Internal", "origin": "https://proxy.internal"}, 200),
    ],
)
def test_a_web_page_cannot_spend_its_keys(world, headers, status):
    client = world.proxy(world.scripted("east"), allowed_hosts=["proxy.internal"])
    assert [
        client.post(PATH, json=HELLO, headers=headers).status_code,
        client.get("/metrics", headers=headers).status_code,
    ] == [status] * 2
    assert len(world.seen) == (status == 200)


def test_with_clients_a_request_needs_one_of_their_keys(world):
    client = world.proxy(world.scripted("east"), clients=CLIENTS)
    right = [
        {"headers": A | {"host": "any.example"}},
        {"headers": {"x-api-key": "secret-of-b"}},
        {"params": {"key": "secret-of-a"}},
    ]
    wrong = [{}, {"headers": {"authorization": "Bearer"}}, {"headers": {"x-api-key": "secret-of-east"}}]
    assert [client.post(PATH, json=HELLO, **one).status_code for one in right + wrong] == [200] * 3 + [401] * 3
    assert "secret-of" not in str(world.seen)
    assert client.get("/health").status_code == 200
    assert Agent(MESSAGES).ask(client).json()["error"]["type"] == "authentication_error"


def test_a_client_cannot_use_what_another_was_issued(world):
    client = world.proxy(world.emulators(), clients=CLIENTS)
    asked = {"model": "agent", "input": "Hello.", "reasoning": {"effort": "low"}}
    made = client.post("/v1/responses", json=asked, headers=A).json()
    thought = {"type": "reasoning", "id": made["output"][0]["id"], "summary": []}
    conversation = client.post("/v1/conversations", json={}, headers=A).json()["id"]
    uses = [
        ("POST", "/v1/responses", asked | {"previous_response_id": made["id"]}),
        ("POST", "/v1/responses/input_tokens", asked | {"previous_response_id": made["id"]}),
        ("POST", "/v1/responses", asked | {"conversation": {"id": conversation}}),
        (
            "POST",
            "/v1/responses",
            asked | {"input": [thought, made["output"][1], {"role": "user", "content": "More."}]},
        ),
        ("POST", "/v1/conversations", {"items": [{"type": "item_reference", "id": made["output"][1]["id"]}]}),
        ("GET", f"/v1/conversations/{conversation}/items", None),
        ("DELETE", f"/v1/responses/{made['id']}", None),
    ]
    world.asked()
    assert {
        client.request(method, path, json=body, headers=B).headers["x-routing-reason"] for method, path, body in uses
    } == {"not_found"}
    assert world.asked() == []
    assert [client.request(method, path, json=body, headers=A).status_code for method, path, body in uses] == [200] * 7


def _with_file(name):
    return {"model": "agent", "input": [{"role": "user", "content": [{"type": "input_file", "file_id": name}]}]}


def test_a_shared_id_is_anyones_and_leads_to_its_backend(world):
    client = world.proxy(
        world.emulators("east") | world.emulators("west", shared_ids=["file-manual*"]), clients=CLIENTS
    )
    headers = B | {"x-routing-proposal": "east"}
    answers = [
        client.post("/v1/responses", json=_with_file(name), headers=headers) for name in ("file-manual2", "file-x")
    ]
    assert ([one.status_code for one in answers], world.asked()) == ([200, 404], ["west"])


def _in_a_prompt(name):
    variables = {"manual": {"type": "input_file", "file_id": name}}
    return {"url": "/v1/responses", "json": {"model": "agent", "prompt": {"id": "pmpt_1", "variables": variables}}}


def _in_a_form(name):
    return {"url": "/v1/containers/cntr_shared/files", "files": {"file_id": (None, name)}}


def _beside_geminis_envelope(name):
    body = {"generateContentRequest": {"contents": []}, "cachedContent": name}
    return {"url": "/v1beta/models/agent:countTokens", "json": body}


@pytest.mark.parametrize("naming", [_in_a_prompt, _in_a_form, _beside_geminis_envelope])
def test_a_file_is_its_clients_alone_wherever_it_is_named(world, naming):
    backend = world.scripted("east", {"id": "file-of-a", "output": []}, shared_ids=["pmpt_*", "cntr_shared"])
    client = world.proxy(backend, clients=CLIENTS)
    client.post("/v1/files", files={"file": b"private"}, headers=A)
    assert [client.post(**naming("file-of-a"), headers=key).status_code for key in (B, A)] == [404, 200]
    assert len(world.seen) == 2


def test_a_clients_constraints_hold_for_every_request(world):
    backends = world.scripted("east", region="us") | world.scripted("west", region="eu")
    client = world.proxy(backends, clients=CLIENTS | {"a": {"key_env": "A_KEY", "constraints": {"regions": ["eu"]}}})
    for path in (PATH, "/v1/embeddings", "/v1/files", "/v1/messages/count_tokens"):
        client.post(path, json=HELLO, headers=A | {"x-routing-proposal": "east"})
    sub_agent = {"x-routing-proposal": "east", "x-session-id": "child", "x-parent-session-id": "unknown"}
    client.post(PATH, json=HELLO, headers=B | sub_agent)
    assert [one.backend for one in world.seen] == ["west"] * 4 + ["east"]


def _raw(client, request):
    with socket.create_connection((client.base_url.host, client.base_url.port), timeout=60) as line:
        line.sendall(request.encode("latin-1"))
        return line.recv(4096).split()[1].decode()


@pytest.mark.parametrize(
    "target",
    [
        "GET /v1/files",
        "GET /v1/organization/users",
        "GET /v1/files/..",
        "GET /v1/files/%2e%2e%2fbatches",
        "GET /v1/files/a%3Fb",
        "POST //127.0.0.1:1/v1/chat/completions",
        "POST /v1beta/models/a%2F..%2Fb:generateContent",
        "PUT /v1/chat/completions",
    ],
)
def test_no_other_path_is_served(world, target):
    assert _raw(world.proxy(world.scripted("east")), f"{target} HTTP/1.1\r\nhost: localhost\r\n\r\n") == "404"
    assert world.seen == []


@pytest.mark.parametrize(
    ("rest", "status"),
    [
        ("content-length: 2000000\r\n\r\n", "413"),
        ("content-length: 2000000\r\nexpect: 100-continue\r\n\r\n", "413"),
        ("content-length: 2\r\nexpect: 100-continue\r\n\r\n", "100"),
        ("transfer-encoding: chunked\r\n\r\n200000\r\n" + "x" * 1_100_000, "413"),
        ("connection: upgrade\r\nupgrade: websocket\r\n\r\n", "426"),
        ('x-name: caf\xe9\r\ncontent-length: 15\r\n\r\n{"input": "Hi"}', "200"),
    ],
    ids=["length", "expecting", "continue", "chunked", "websocket", "latin-1"],
)
def test_the_answer_does_not_wait_for_the_body(world, rest, status):
    client = world.proxy(world.scripted("east"), max_body_mib=1)
    assert _raw(client, f"POST /v1/responses HTTP/1.1\r\nhost: localhost\r\n{rest}") == status


@pytest.mark.parametrize(
    ("data", "encoding", "status"),
    [
        (gzip.compress(b" " * 2**21), "gzip", 413),
        (zstandard.compress(b" " * 2**21), "zstd", 413),
        (b"{}", "gzip", 400),
        (b"{}", "zstd", 400),
        (b"{}", "br", 415),
        *[(data, "", 400) for data in (b"", b"{", b"\xff")],
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_body_gets_its_apis_error(world, data, encoding, status):
    client = world.proxy(world.scripted("east"), max_body_mib=1)
    answers = {
        api: client.post(Agent(api).request()["url"], content=data, headers={"content-encoding": encoding})
        for api in APIS
    }
    assert ({one.status_code for one in answers.values()}, world.seen, world.problems) == ({status}, [], [])
    assert (answers[MESSAGES].json()["type"], answers[GEMINI].json()["error"]["code"]) == ("error", status)
    assert answers[RESPONSES].json()["error"]["type"] == "invalid_request_error"


@pytest.mark.parametrize("data", [b"[]", b"[" * 100_000, b'{"messages":1,"input":1,"contents":1}'], ids=len)
@pytest.mark.parametrize(("more", "status"), [({}, 200), ({"clients": CLIENTS}, 400)], ids=["open", "with clients"])
def test_json_that_cannot_be_read_is_passed_on_unless_its_ids_must_be_checked(world, data, more, status):
    client = world.proxy(world.scripted("east"), **more)
    answers = [client.post(Agent(api).request()["url"], content=data, headers=A) for api in APIS]
    assert {answer.status_code for answer in answers} == {status}
    assert [one.data for one in world.seen] == ([data] * 4 if status == 200 else [])


def test_an_upload_id_leads_nowhere_but_to_geminis_upload_and_only_one_is_taken(world):
    backends = world.scripted("local", lambda _: web.Response(status=500)) | world.scripted("cloud")
    client = world.proxy(backends, clients=CLIENTS, routes={"private": {"to": ["local"]}, "*": {"to": ["cloud"]}})
    embedded = client.post("/v1/embeddings?upload_id=x", json={"model": "private"}, headers=A)
    twice = client.post("/upload/v1beta/files?upload_id=%20&upload_id=of-b", content=b"x", headers=A)
    assert (embedded.status_code, twice.status_code, {one.backend for one in world.seen}) == (500, 400, {"local"})


@pytest.mark.parametrize(
    ("path", "files", "status"),
    [
        ("/v1/containers/cntr_shared/files", {"file": ("a.eml", b"Hello.\r\n\r\n--x", "multipart/related")}, 200),
        ("/v1/containers", {"file_ids[]": (None, "file-of-b")}, 400),
    ],
)
def test_a_forms_file_is_not_looked_into_and_no_form_stands_for_json(world, path, files, status):
    client = world.proxy(world.scripted("east", shared_ids=["cntr_shared"]), clients=CLIENTS)
    assert client.post(path, files=files, headers=A).status_code == status
