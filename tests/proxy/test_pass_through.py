"""What clients call beside the four APIs."""

import asyncio
import json

import pytest
from aiohttp import web

from tests.proxy.world import GEMINI, HELLO, MESSAGES, RESPONSES, Agent, backend_of, soon

TO_EAST, TO_WEST = ({"x-routing-proposal": name} for name in ("east", "west"))
ASKED = {"model": "agent", "input": "Hello."}


def test_counting_is_no_turn(world):
    client, agent = world.proxy(world.emulators()), Agent(MESSAGES, headers={"x-session-id": "s"})
    agent.ask(client, "east")
    count = agent.request(**TO_WEST) | {"url": "/v1/messages/count_tokens"}
    assert backend_of(client.post(**count)) == "east"
    agent.ask(client)
    counted = client.post(**agent.request(**TO_WEST) | {"url": "/v1/messages/count_tokens"})
    assert (backend_of(counted), counted.json()["input_tokens"] > 0) == ("west", True)
    assert backend_of(agent.ask(client)) == "east"


def test_gemini_may_wrap_what_it_counts(world):
    client = world.proxy(world.scripted("east", {"totalTokens": 1}, model="own"))
    inner = Agent(GEMINI).request()["json"] | {"model": "models/agent"}
    client.post("/v1beta/models/agent:countTokens", json={"generateContentRequest": inner})
    assert world.seen[0].path == "/v1beta/models/own:countTokens"
    assert json.loads(world.seen[0].data) == {"generateContentRequest": inner | {"model": "models/own"}}


def test_what_a_compaction_issued_leads_back_to_its_backend(world):
    client = world.proxy(world.emulators())
    output = client.post("/v1/responses/compact", json=ASKED, headers=TO_WEST).json()["output"]
    assert backend_of(client.post("/v1/responses", json=ASKED | {"input": output}, headers=TO_EAST)) == "west"
    assert world.asked() == ["west"]


def test_an_id_leads_to_its_issuer(world):
    client = world.proxy(world.emulators())
    conversation = client.post("/v1/conversations", headers=TO_WEST).json()["id"]
    turn = client.post("/v1/responses", json=ASKED | {"conversation": conversation}, headers=TO_EAST)
    path = f"/v1/responses/{turn.json()['id']}"
    uses = [client.get(f"/v1/conversations/{conversation}/items"), client.post(f"{path}/cancel"), client.delete(path)]
    assert [backend_of(answer) for answer in (turn, *uses)] == ["west"] * 4
    assert [line["failures"] for line in world.log] == [[]] * len(world.log)
    assert client.get(path).status_code == 404


def test_an_id_that_was_never_seen_is_looked_for(world):
    made = world.providers.handle("west", RESPONSES, ASKED, stream=False).payloads[0]
    client = world.proxy(world.emulators())
    assert backend_of(client.get(f"/v1/responses/{made['id']}")) == "west"
    assert "not found" in client.get("/v1/responses/resp_unknown").json()["error"]["message"]


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
def test_what_a_background_response_shows_is_recorded(world, stream):
    call = {"type": "function_call", "call_id": "call_Zq81LmN0pQ2rS3tU", "name": "read", "arguments": "{}"}

    def answer(request):
        if request.method == "POST":
            return web.json_response({"id": "resp_1", "status": "queued", "output": []})
        done = {"id": "resp_1", "status": "completed", "output": [call]}
        event = {"type": "response.completed", "response": done}
        return (
            web.Response(text=f"data: {json.dumps(event)}\n\n", content_type="text/event-stream")
            if stream
            else web.json_response(done)
        )

    client = world.proxy(world.scripted("east", answer) | world.scripted("west", answer))
    client.post("/v1/responses", json=ASKED | {"background": True}, headers=TO_WEST)
    assert call["call_id"] in client.get("/v1/responses/resp_1").text
    result = {"type": "function_call_output", "call_id": call["call_id"], "output": "ok"}
    assert backend_of(client.post("/v1/responses", json=ASKED | {"input": [call, result]}, headers=TO_EAST)) == "west"


def _files(request):
    return web.json_response({"id": f"file-{request.headers.get('x-name')}", "output": []})


def test_uploads_stay_together_and_take_their_turns_along(world):
    client = world.proxy(world.scripted("east", _files) | world.scripted("west", _files))
    uploads = [client.post("/v1/files", files={"file": b"\xff"}, headers={"x-name": str(one)}) for one in range(8)]
    assert ({backend_of(answer) for answer in uploads}, b"\xff" in world.seen[0].data) == ({"east"}, True)
    parts = [{"type": "input_file", "file_id": answer.json()["id"]} for answer in uploads]
    turn = client.post("/v1/responses", json=ASKED | {"input": [{"role": "user", "content": parts}]}, headers=TO_WEST)
    container = client.post("/v1/containers", json={"file_ids": ["file-1"]}, headers=TO_WEST)
    assert (backend_of(turn), backend_of(container)) == ("east", "east")


def test_an_upload_goes_where_its_session_is(world):
    client, ids = world.proxy(world.scripted("east", _files) | world.scripted("west", _files)), {"x-session-id": "s"}
    client.post("/v1/responses", json=ASKED, headers=TO_WEST | ids)
    assert backend_of(client.post("/v1/files", files={"file": b"x"}, headers=ids)) == "west"


def test_geminis_upload_ends_where_it_began(world):
    def answer(request):
        if "upload_id" in request.query:
            return web.json_response({"file": {"name": "files/abc"}})
        return web.Response(headers={"x-goog-upload-url": "https://any.example/upload/v1beta/files?upload_id=U1"})

    client = world.proxy(world.scripted("east", answer) | world.scripted("west", answer))
    client.post("/upload/v1beta/files", json={}, headers=TO_WEST)
    client.post("/upload/v1beta/files?upload_id=U1", content=b"\xff")
    client.get("/v1beta/files/abc")
    assert [one.backend for one in world.seen] == ["west"] * 3


def test_a_list_of_models_comes_from_those_that_answer(world):
    client = world.proxy(world.scripted("east", lambda _: web.Response(status=503)) | world.emulators("west"))
    assert client.get("/v1/models").json()["data"][0]["id"] == "west"


def test_embeddings_never_fall_back_to_another_model(world):
    backends = world.scripted("east", lambda _: web.Response(status=503), model="small")
    backends |= world.scripted("west", model="large") | world.scripted("spare", model="small")
    client = world.proxy(backends, routes={"vectors": {"to": list(backends)}, "*": {"to": ["west"]}})
    for model in ("vectors", "as-named"):
        client.post("/v1/embeddings", json={"model": model, "input": "x"})
    asked = [(one.backend, json.loads(one.data)["model"]) for one in world.seen]
    assert asked == [("east", "small"), ("spare", "small"), ("west", "as-named")]


def test_a_limit_on_counting_rests_no_turns(world):
    def answer(request):
        is_count = request.path.endswith("count_tokens")
        return (
            web.Response(status=429, headers={"retry-after": "60"}) if is_count else web.json_response({"content": []})
        )

    client = world.proxy(world.scripted("east", answer) | world.emulators("west"))
    paths = ("/v1/messages/count_tokens", "/v1/messages")
    assert [backend_of(client.post(path, json=HELLO, headers=TO_EAST)) for path in paths] == ["west", "east"]


def test_a_backend_that_limits_embeddings_is_left_alone_until_its_wait_is_over(world):
    limited = world.scripted("east", lambda _: web.Response(status=429, headers={"retry-after": "60"}))
    client = world.proxy(limited | world.scripted("west"))
    for model in ("vectors", "vectors", "other"):
        client.post("/v1/embeddings", json={"model": model, "input": "x"})
    assert [one.backend for one in world.seen] == ["east", "west", "west", "east", "west"]


def test_embeddings_that_time_out_are_sent_only_once_more(world):
    backends = {}
    for name in "abcd":
        backends |= world.scripted(name, lambda _: asyncio.sleep(60))
    answer = world.proxy(backends, timeout_seconds=0.3).post("/v1/embeddings", json={"model": "m", "input": "x"})
    assert (answer.status_code, [one["backend"] for one in soon(lambda: world.log)[0]["failures"]]) == (502, ["a", "b"])


def test_a_files_content_arrives_as_it_is(world):
    content = b"\x1f\x8b" + b'{"error": "This is a file, and no error."}' * 1000
    client = world.proxy(world.scripted("east", lambda _: web.Response(body=content)))
    assert client.get("/v1/files/file-1/content").content == content
