"""The command: its file, its start and its end."""

import json
import signal
import socket

import pytest
from aiohttp import web

from tests.proxy.world import HELLO, LAST, MESSAGES, WORD, Agent, client_of, proxy_file, running, soon
from tests.support import cli, code_blocks, free_port, write

URL = {"url": "http://127.0.0.1:1"}
EAST = {"east": URL}


@pytest.mark.parametrize(
    ("backends", "more", "words"),
    [
        ({"east": URL | {"key_env": "NO_SUCH_KEY"}}, {}, ":7:15: the environment variable NO_SUCH_KEY is not set"),
        ({"east": URL | {"key_env": "sk-pasted"}}, {}, "must be the name of an environment variable"),
        ({"east": URL | {"key_env": "EAST_KEY", "pass_client_key": True}}, {}, "either its own key or the client's"),
        ({"east": URL | {"modle": "m"}}, {}, 'did you mean "model"'),
        ({"east": {"url": "https://host/v1/messages/"}}, {}, "leave out /messages"),
        ({"east": {"url": "https://host/v1beta/models/m:generateContent"}}, {}, "leave out /models/m:generateContent"),
        ({"east": {"url": "https://me:pasted@host"}}, {}, "without a password"),
        ({"e\nast": URL}, {}, "cannot be sent in a header"),
        (EAST, {"host": "0.0.0.0"}, "add `clients`"),
        (EAST, {"host": "0.0.0.0", "clients": {}}, "must not be empty"),
        (EAST, {"routes": {"*": {"to": ["eats"]}}}, 'is not a backend (did you mean "east"?)'),
        (EAST, {"clients": {"a": {"key_env": "A_KEY"}, "b": {"key_env": "A_KEY"}}}, "a has the same key"),
        (EAST, {"clients": {"a": {"key_env": "A_KEY", "constraints": {"regions": ["eu"]}}}}, "not a backend's region"),
        (EAST, {"allowed_hosts": ["http://mine:80"]}, "a host's name alone"),
        (EAST, {"store": "postgres://me:pasted@host"}, "the store must be a redis://"),
        (EAST, {"store": "127.0.0.1:6379"}, "the store must be a redis://"),
        (EAST, {"store": "redis:/cache"}, "the store must be a redis://"),
        ({"east": {"url": "http://localhost:4567/v1"}}, {"port": 4567}, "this is the proxy's own address"),
        (EAST, {"port": "4000"}, "(write only digits, without quotes"),
        (EAST, {"store": "redis://me:pasted/x@127.0.0.1"}, "the store must be a valid redis://"),
    ],
)
def test_a_bad_file_stops_the_start(world, backends, more, words):
    result = cli("proxy", proxy_file(world.folder, backends, **more))
    assert (result.exit_code, words in result.stderr, "pasted" in result.stderr) == (2, True, False), result.stderr


def test_check_needs_no_keys(tmp_path):
    result = cli("check", proxy_file(tmp_path, {"east": URL | {"key_env": "NO_SUCH_KEY"}}))
    assert (result.exit_code, result.stdout) == (0, "Valid: a proxy with 1 backend\n")
    assert cli("check", proxy_file(tmp_path, EAST, routes={"*": {"to": ["west"]}})).exit_code == 2


def test_the_files_of_init_and_of_the_manual_are_valid(tmp_path):
    assert "routing-harness proxy proxy.yaml" in cli("init", tmp_path, "--proxy").stdout
    examples = [
        text for page in ("proxy", "platforms", "monitoring") for text in code_blocks(f"docs/{page}.md", "yaml")
    ]
    pages = [write(tmp_path, text, f"{place}.yaml") for place, text in enumerate(examples)]
    assert {cli("check", path).stdout[:14] for path in (tmp_path / "proxy.yaml", *pages)} == {"Valid: a proxy"}


def test_a_port_in_use_or_a_store_that_fails_stops_the_start(tmp_path):
    write(tmp_path, "These are my notes, and no database.", "notes")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        starts = {
            "Address already in use": {"port": taken.getsockname()[1]},
            "is damaged": {"store": "notes"},
            "No such file or directory": {"store": "no/folder.sqlite"},
        }
        for words, more in starts.items():
            with (
                pytest.raises(AssertionError, match=f"^routing-harness: .*{words}"),
                running(proxy_file(tmp_path, EAST, **more)),
            ):
                pass


def test_a_loop_outlives_kill_9(world):
    path, agent = proxy_file(world.folder, world.emulators()), Agent(MESSAGES, stream=True)
    for proposals in (["east"], ["west", "west"]):
        with running(path) as process, client_of(process.url) as client:
            assert {agent.ask(client, to).status_code for to in proposals} == {200}
    assert world.asked() == ["east", "east", "west"]


def _is_closed(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) != 0


def test_sigterm_lets_a_stream_finish(world, held):
    backends, release = held
    with running(proxy_file(world.folder, backends)) as process, client_of(process.url) as client:
        with client.stream("POST", "/v1/chat/completions", json=HELLO | {"stream": True}) as response:
            process.send_signal(signal.SIGTERM)
            soon(lambda: _is_closed((client.base_url.host, client.base_url.port)))
            release.set()
            assert response.read() == WORD + LAST
        out, err = process.communicate(timeout=60)
    assert (process.returncode, err, json.loads(out)["ending"]) == (0, "", "whole")


@pytest.mark.long
@pytest.mark.parametrize(("finishes", "status"), [(True, b"200"), (False, b"503")], ids=["finished", "stalled"])
def test_sigterm_lets_an_upload_finish_and_does_not_wait_for_one_that_stalls(world, finishes, status):
    body = json.dumps(HELLO).encode()
    head = f"POST /v1/chat/completions HTTP/1.1\r\nhost: localhost\r\ncontent-length: {len(body)}\r\n\r\n".encode()
    with running(proxy_file(world.folder, world.scripted("east"))) as process, client_of(process.url) as client:
        address = client.base_url.host, client.base_url.port
        with socket.create_connection(address, timeout=40) as upload:
            upload.sendall(head + body[:10])
            soon(lambda: "routing_open_requests 1.0" in client.get("/metrics").text)
            process.send_signal(signal.SIGTERM)
            soon(lambda: client.get("/ready").status_code == 503)
            upload.sendall(body[10:] if finishes else b"")
            assert upload.recv(4096).split()[1] == status
            assert process.wait(40) == 0


def test_a_log_that_nobody_reads_stops_nothing(world):
    with running(proxy_file(world.folder, EAST)) as process, client_of(process.url) as client:
        assert {client.get("/nothing").status_code for _ in range(500)} == {404}


@pytest.mark.parametrize(
    ("text", "version"),
    [
        ("backends: {east: {url: 'http://127.0.0.1:1'}}", "proxy"),
        ("url: 'http://127.0.0.1:1'\nbackends: {east: {port: 2}}", "gateway"),
        ("arms: {}", "measure"),
    ],
)
def test_a_file_without_its_version_is_told_which_to_write(tmp_path, text, version):
    said = cli("check", write(tmp_path, text)).stderr
    assert (f"schema_version: routing-harness-{version}.v1" in said, "unknown field" in said) == (True, False)


def test_a_request_that_comes_back_to_the_proxy_ends_there(world):
    ports = free_port(), free_port()
    for port, other in (ports, ports[::-1]):
        client = world.proxy({"other": {"url": f"http://127.0.0.1:{other}"}}, port=port)
    response = Agent(MESSAGES).ask(client)
    assert (response.status_code, "has come back" in response.text) == (508, True)


def test_a_backend_that_cannot_be_used_is_named_with_the_cause(world):
    refused = Agent(MESSAGES).ask(world.proxy({"east": {"url": f"http://127.0.0.1:{free_port()}"}}))
    assert "east failed with ConnectionRefusedError" in refused.text
    keyless = Agent(MESSAGES).ask(world.proxy(world.scripted("west", lambda _: web.Response(status=401))))
    assert "has no key_env" in keyless.text
