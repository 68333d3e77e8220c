"""Gemini's files, which come in two requests and may have names of their clients' choosing."""

import io

import pytest
from aiohttp import web

CLIENTS = {"a": {"key_env": "A_KEY"}, "b": {"key_env": "B_KEY"}}
A, B = ({"x-goog-api-key": f"secret-of-{name}"} for name in "ab")
UPLOAD = "/upload/v1beta/files"


def gemini(request):
    file = {"name": "files/abc", "uri": "https://files.example/v1beta/files/abc", "mimeType": "text/plain"}
    if "upload_id" in request.query:
        return web.json_response({"file": file}, headers={"x-goog-upload-status": "final"})
    if "/upload/" in request.path:
        url = f"http://{request.host}{UPLOAD}?upload_id=U1&upload_protocol=resumable"
        return web.json_response({}, headers={"x-goog-upload-url": url})
    return web.json_response(file | {"candidates": [{"content": {"parts": [{"text": "Hi."}]}, "finishReason": "STOP"}]})


@pytest.mark.parametrize("version", ["v1", "v1beta"])
def test_the_sdk_uploads_uses_and_deletes_a_file_that_no_other_client_can(world, version):
    from google import genai

    client = world.proxy(world.scripted("east", gemini), clients=CLIENTS)
    sdk = genai.Client(api_key="secret-of-a", http_options={"base_url": str(client.base_url), "api_version": version})
    file = sdk.files.upload(file=io.BytesIO(b"Notes."), config={"mime_type": "text/plain"})
    assert sdk.models.generate_content(model="agent", contents=[file, "Read it."]).text == "Hi."
    assert client.get(f"/{version}/files/abc", headers=B).status_code == 404
    assert sdk.files.get(name=file.name).name == file.name
    assert world.seen[1].path == f"{UPLOAD}?upload_id=U1&upload_protocol=resumable"


def test_the_url_of_an_upload_opens_nothing_else(world):
    client = world.proxy(world.scripted("east", gemini), clients=CLIENTS)
    url = client.post(UPLOAD, json={}, headers=A).headers["x-goog-upload-url"]
    others = [url.replace("U1", "U2"), url.replace(UPLOAD, "/v1beta/models/agent:generateContent"), url[:-1]]
    assert [client.post(one, json={}).status_code for one in (*others, url)] == [401, 401, 401, 200]


@pytest.mark.parametrize(("clients", "status"), [(CLIENTS, 400), (None, 200)])
@pytest.mark.parametrize(
    "sent", [{"json": {"file": {"name": "files/a"}}}, {"files": {"metadata": b"{file: {name: 'files/a'}}"}}]
)
def test_a_name_that_another_client_could_choose_later_is_refused(world, clients, status, sent):
    assert (
        world.proxy(world.scripted("east", gemini), clients=clients).post(UPLOAD, **sent, headers=A).status_code
        == status
    )


def test_a_url_may_end_in_its_version(world):
    backends = world.scripted("east", gemini)
    backends["east"]["url"] += "/v1beta"
    client = world.proxy(backends)
    client.post(UPLOAD, json={})
    client.get("/download/v1beta/files/abc:download")
    assert [one.path for one in world.seen] == [UPLOAD, "/download/v1beta/files/abc:download"]
