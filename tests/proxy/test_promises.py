"""Promises of the manual's pages on the proxy, the front door and compatibility."""

import os
import re
import signal
from copy import deepcopy
from pathlib import Path

import httpx
import pytest
import yaml

import harness.proxy
from harness.policy import Guard, Reply
from tests.proxy.test_weights import CALL, CLOUD, SAID, SEARCH
from tests.proxy.world import ANSWER, CHAT, HELLO, backend_of, client_of, proxy_file, running, soon
from tests.support import cli, code_blocks, write

PROXY_OF_0_1_0 = """\
schema_version: routing-harness-proxy.v1
host: 127.0.0.1
port: 4000
backends:
  east: {url: "http://127.0.0.1:9101", key_env: EAST_KEY, shared_ids: ["file-*"], region: eu}
  west: {url: "http://127.0.0.1:9102", pass_client_key: true, model: other, apis: [openai-chat]}
routes:
  "*": {to: [east], fallback: [west]}
clients:
  a: {key_env: A_KEY, constraints: {regions: [eu]}}
store_env: STORE
tuning: {loop_failover: reject}
mode: apply
max_body_mib: 8
timeout_seconds: 60
"""
GATEWAY_OF_0_1_0 = """\
schema_version: routing-harness-gateway.v1
url: http://127.0.0.1:4000
model: agent
apis: [openai-chat, openai-responses, anthropic-messages, gemini]
headers:
  x-session-id: "{session}"
backends:
  east: {port: 9101}
  west: {port: 9102}
start: [nginx, -p, ., -c, nginx-round-robin.conf]
"""


@pytest.mark.parametrize("text", [PROXY_OF_0_1_0, GATEWAY_OF_0_1_0], ids=["proxy", "gateway"])
def test_a_file_of_an_earlier_release_opens(tmp_path, text):
    result = cli("check", write(tmp_path, text, "old.yaml"))
    assert result.exit_code == 0, result.stderr


def test_the_manuals_first_file_uses_both_accounts_and_keeps_one_team_in_the_eu(world):
    file = yaml.safe_load(code_blocks("docs/proxy.md", "yaml")[0])
    for name, backend in file["backends"].items():
        backend |= world.scripted(name, SAID, key_env="EAST_KEY")[name]
    file["clients"]["team-a"]["key_env"] = "A_KEY"
    file["clients"]["team-b"]["key_env"] = "B_KEY"
    client = world.proxy(file["backends"], routes=file["routes"], clients=file["clients"])

    def backends_for(key):
        headers = [{"x-api-key": key, "x-session-id": str(number)} for number in range(12)]
        body = HELLO | {"model": "claude-sonnet"}
        return {backend_of(client.post("/v1/messages", json=body, headers=one)) for one in headers}

    assert backends_for(os.environ["A_KEY"]) == {"east", "west"}
    assert backends_for(os.environ["B_KEY"]) == {"west"}


@pytest.mark.parametrize(("failover", "expected"), [("boundary", ["cloud", "own"]), ("reject", ["cloud", "cloud"])])
def test_reject_keeps_a_loop_on_a_platform_that_lacks_what_it_now_needs(world, failover, expected):
    calling = SAID | {"content": [CALL], "stop_reason": "tool_use"}
    backends = world.scripted("cloud", calling, **CLOUD) | world.scripted("own", SAID)
    routes = {"*": {"to": ["cloud"], "fallback": ["own"]}}
    client = world.proxy(backends, routes=routes, tuning={"loop_failover": failover})
    client.post("/v1/messages", json=HELLO)
    result = {"type": "tool_result", "tool_use_id": CALL["id"], "content": "ok"}
    history = [*HELLO["messages"], {"role": "assistant", "content": [CALL]}, {"role": "user", "content": [result]}]
    client.post("/v1/messages", json=HELLO | {"messages": history, "tools": [SEARCH]})
    assert [seen.backend for seen in world.seen] == expected


def test_a_second_signal_does_not_wait_for_a_stream(world, held):
    backends, _ = held
    with (
        running(proxy_file(world.folder, backends)) as process,
        client_of(process.url) as client,
        client.stream("POST", "/v1/chat/completions", json=HELLO | {"stream": True}) as response,
    ):
        process.send_signal(signal.SIGTERM)
        soon(lambda: client.get("/ready").status_code == 503)
        process.send_signal(signal.SIGTERM)
        process.wait(20)
        with pytest.raises(httpx.TransportError):
            response.read()


def test_each_attempt_has_its_own_copy_of_the_body():
    body = deepcopy(HELLO)
    sent = []

    def send(attempt):
        sent.append(deepcopy(attempt.body))
        attempt.body["messages"][0]["content"] = "Changed."
        return Reply(status=500, body=b"{}") if attempt.model == "east" else ANSWER

    Guard(["east", "west"]).serve(CHAT, {}, body, send, proposal="east")
    assert [*sent, body] == [HELLO] * 3


def test_the_proxy_imports_only_the_librarys_public_names():
    sources = Path(harness.proxy.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if re.search(r"(from|import) harness\.policy\.", path.read_text())] == []
