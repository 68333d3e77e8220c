"""The emulators over HTTP, and the command that serves them."""

import http.client
import json
import signal
import socket
import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings

from harness.providers.apis import APIS
from harness.providers.emulator import FaultScript
from harness.providers.server import MAX_BODY_BYTES
from tests.policy.wire.test_fuzz import JSON, places
from tests.providers.test_refusals import Talk
from tests.support import agent_request, cli, free_port, write

PATHS = {api: speech.PATH.format(model="m", method="generateContent") for api, speech in APIS.items()}
FILE = """\
schema_version: routing-harness-gateway.v1
url: http://127.0.0.1:4000
model: agent
apis: [openai-chat]
backends:
  east: {port: 9101}
  west: {port: 9102, dialect: kimi}
"""


def fetch(url, path, body=None, **headers):
    with closing(http.client.HTTPConnection(url.removeprefix("http://"), timeout=30)) as connection:
        connection.request(
            "GET" if body is None else "POST", path, body, {k.replace("_", "-"): v for k, v in headers.items()}
        )
        response = connection.getresponse()
        return response.status, json.loads(response.read())


@pytest.mark.parametrize("api", APIS)
def test_bad_input_gets_the_providers_error_and_the_server_stays_up(server, api):
    url, marks = server.url("east"), {"anthropic-messages": "type", "gemini": "status"}
    for body in (b"{", b"[]", b"\xff", b'{"a":' + b"[" * 100_000, b'{"messages": 1, "input": 1, "contents": 1}'):
        status, answer = fetch(url, PATHS[api], body)
        assert (status, marks.get(api, "param") in answer["error"]) == (400, True)
    assert fetch(url, PATHS[api], b"", content_length=str(MAX_BODY_BYTES + 1))[0] == 413
    assert fetch(url, PATHS[api], json.dumps(APIS[api].request(Talk(api).history, "m")))[0] == 200


@pytest.mark.parametrize("api", APIS)
@settings(max_examples=15, suppress_health_check=list(HealthCheck))
@given(value=JSON)
def test_no_value_anywhere_in_a_request_crashes_a_backend(api, value):
    talk = Talk(api, dialect="openrouter", prefix_check=True).turn(calls=2).turn()
    body = agent_request(talk.api, talk.history)
    talk.providers.script = FaultScript()
    for parent, key in places(body):
        original, parent[key] = parent[key], value
        assert talk.providers.handle("east", api, body, stream=True).status in (200, 400, 404)
        parent[key] = original


def test_probes_are_answered(server):
    url = server.url("east")
    assert [fetch(url, path)[0] for path in ("/health", "/v1/models", "/v1/files")] == [200, 200, 404]


def test_a_cut_stream_ends_without_its_last_chunk(server, providers):
    providers.script = FaultScript(failures={"east": "cut"})
    with pytest.raises(http.client.IncompleteRead):
        fetch(server.url("east"), PATHS["openai-chat"], json.dumps({"messages": [], "stream": True}))


def test_the_command_serves_until_it_is_stopped(tmp_path):
    east, west = free_port(), free_port()
    path = write(tmp_path, FILE.replace("9101", str(east)).replace("9102", str(west)))
    with subprocess.Popen(
        [sys.executable, "-m", "harness", "providers", path], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            assert (
                process.stdout.readline()
                == f"Ready: east at http://127.0.0.1:{east}, west at http://127.0.0.1:{west}\n"
            )
            _, answer = fetch(f"http://127.0.0.1:{west}", PATHS["openai-chat"], '{"messages": []}')
            assert "reasoning_content" in answer["choices"][0]["message"]
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = cli("providers", write(tmp_path, FILE.replace("9101", str(port))))
    assert (result.exit_code, result.stderr) == (
        3,
        f"routing-harness: the backend east cannot listen on 127.0.0.1:{port}: Address already in use\n",
    )


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("model:", "modle:", '3:1: unknown field "modle" (did you mean "model"?)'),
        ("kimi", "kimmi", '7:31: dialect cannot be "kimmi"'),
        ("9102", "9101", "7:16: east already has the port 9101"),
        ("west:", "east:", '7:3: duplicate key "east"'),
        ("9102", "9101, key: two", "7:16: east already has the port 9101"),
        (FILE, "[1]", "1:1: the file must be a mapping"),
    ],
)
def test_a_bad_file_gets_its_position(tmp_path, old, new, problem):
    result = cli("providers", path := write(tmp_path, FILE.replace(old, new)))
    assert result.exit_code == 2
    assert result.stderr.startswith(f"{path}:{problem}")
