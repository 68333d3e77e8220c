"""`capture`, and from there to a scenario."""

import asyncio
import json
import os

import pytest
from aiohttp import web

from harness.providers.apis import APIS
from harness.providers.emulator import FaultScript
from harness.proxy.capture import CaptureFile
from tests.proxy.world import ANSWER, HELLO, MESSAGES, WORD, Agent, proxy_file, soon
from tests.scorecard.card import EXAMPLES, copy
from tests.support import cli, free_port, require_tool, write

CHAT = "/v1/chat/completions"
NAME = "capture.jsonl"


def records(world, count):
    path = world.folder / NAME
    soon(lambda: path.exists() and path.read_bytes().count(b"\n") >= count)
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def imported(world):
    return cli("import", world.folder / NAME, "--output", world.folder / "incident.yaml")


def test_nothing_is_captured_by_default_or_once_it_is_turned_off(world):
    backends = world.scripted("east")
    client = world.proxy(backends)
    for number, settings in enumerate(({}, {"capture": NAME}, {}, {"capture": NAME})):
        world.reload(backends, **settings)
        client.post(CHAT, json=HELLO | {"seed": number})
    assert [record["request"]["seed"] for record in records(world, 2)] == [1, 3]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(("mode", "incidents"), [("observe", "1 incident"), ("apply", "0 incidents")])
def test_import_finds_a_loop_that_moved_and_none_that_stayed(world, api, stream, mode, incidents):
    client, agent = world.proxy(world.emulators(), capture=NAME, mode=mode), Agent(api, stream=stream)
    answers = [agent.ask(client, to) for to in ("east", "west")]
    assert [record["id"] for record in records(world, 2)] == [answer.headers["x-routing-id"] for answer in answers]
    assert f"1 scenario, 2 steps, {incidents}" in imported(world).stdout


def test_an_incident_fails_on_a_balancer_and_passes_on_the_proxys_file(world):
    client, agent = world.proxy(world.emulators(), capture=NAME, mode="observe"), Agent(MESSAGES)
    assert [agent.ask(client, to).status_code for to in ("east", "west")] == [200, 400]
    records(world, 2)
    imported(world)
    require_tool("nginx")
    copy(EXAMPLES, world.folder)
    mended = proxy_file(world.folder, world.emulators(), capture=NAME)
    for target, verdict in ((f"gateway:{world.folder}/nginx-round-robin.yaml", "FAIL"), (f"proxy:{mended}", "PASS")):
        result = cli("run", world.folder / "incident.yaml", "--target", target, "--report", world.folder / "out.json")
        assert f"{verdict}: " in result.stdout, result.output
    assert len(records(world, 2)) == 2


def test_each_attempt_is_a_record_and_a_fallback_is_no_incident(world):
    gone = {"gone": {"url": f"http://127.0.0.1:{free_port()}"}}
    client = world.proxy(
        gone | world.emulators(), capture=NAME, routes={"*": {"to": ["gone"], "fallback": ["east", "west"]}}
    )
    world.providers.script = FaultScript(failures={"east": "500"})
    Agent(MESSAGES).ask(client)
    assert [(one["model"], one["status"]) for one in records(world, 3)] == [("gone", 502), ("east", 500), ("west", 200)]
    assert "0 incidents" in imported(world).stdout


def test_a_stream_that_its_client_leaves_is_kept_as_far_as_it_came(world):
    async def answer(request):
        await (stream := web.StreamResponse()).prepare(request)
        await stream.write(WORD)
        await asyncio.sleep(60)

    with world.proxy(world.scripted("east", answer), capture=NAME).stream("POST", CHAT, json=HELLO) as response:
        next(response.iter_bytes())
    assert records(world, 1)[0]["response"] == WORD.decode()


@pytest.mark.parametrize("settings", [{"key_command": "echo made-up-backend-key"}, {"pass_client_key": True}])
def test_no_credential_is_kept(world, monkeypatch, settings):
    def answer(request):
        return web.json_response({"error": {"message": repr([request.headers, world.seen[-1].data])}}, status=400)

    monkeypatch.setenv("TEAM_KEY", "made-up-team-key")
    backends = world.scripted("east", answer, headers={"x-front": "made-up-front"}, **settings)
    client = world.proxy(backends, capture=NAME, clients={"team": {"key_env": "TEAM_KEY"}})
    tool = {
        "type": "mcp",
        "server_label": "docs",
        "headers": {"x-mine": "made-up-header"},
        "authorization": "made-up-oauth",
    }
    headers = {"x-routing-key": "made-up-team-key", "authorization": "Bearer made-up-login", "cookie": "a=made-up"}
    client.post(
        "/v1/responses?key=made-up-query", json={"model": "m", "input": "Hi.", "tools": [tool]}, headers=headers
    )
    (record,) = records(world, 1)
    assert ("made-up" in repr(record), "x-front" in repr(record)) == (False, True), record
    assert record["request"] == {"model": "m", "input": "Hi.", "tools": [{"type": "mcp", "server_label": "docs"}]}


@pytest.mark.parametrize("earlier", [None, '{"cut": "short'])
def test_only_its_owner_can_read_it_and_a_damaged_end_spoils_no_new_record(world, earlier):
    path = world.folder / NAME
    if earlier:
        write(world.folder, earlier, NAME).chmod(0o644)
    world.proxy(world.scripted("east"), capture=NAME).post(CHAT, json=HELLO)
    soon(lambda: path.exists() and path.read_bytes().endswith(b"\n"))
    assert (path.stat().st_mode & 0o777, json.loads(path.read_text().splitlines()[-1])["response"]) == (0o600, ANSWER)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("no/folder", "No such file"),
        (".", "Is a directory"),
        ("proxy.sqlite", "something else"),
        ("pipe", "something else"),
    ],
)
def test_a_capture_that_cannot_be_written_is_reported_once_and_fails_no_request(world, name, cause):
    os.mkfifo(world.folder / "pipe")
    client = world.proxy(world.scripted("east"), capture=name)
    for _ in range(2):
        assert {client.post(CHAT, json=HELLO).status_code for _ in range(10)} == {200}
        soon(lambda: world.problems)
    world.last_server._lasting.capture.close()
    assert [cause in problem.decode() for problem in world.problems] == [True]


def test_it_ends_at_its_size_and_begins_again_when_it_is_moved_away(world):
    client, path = world.proxy(world.scripted("east"), capture=NAME, capture_max_mib=1), world.folder / NAME
    for padding in (400_000, 400_000, 400_000, 0):
        assert client.post(CHAT, json=HELLO | {"padding": "x" * padding}).status_code == 200
    assert b"its limit of 1 MiB" in soon(lambda: world.problems)[0]
    path.rename(world.folder / "full.jsonl")
    client.post(CHAT, json=HELLO)
    assert "padding" not in soon(lambda: [one for one in records(world, 1) if one["request"] == HELLO])[0]["request"]
    assert (world.folder / "full.jsonl").read_bytes().count(b"\n") == 2


def test_no_small_record_follows_one_that_did_not_fit(tmp_path):
    capture = CaptureFile(lambda _: None)
    capture.use(tmp_path / NAME, 1)
    for line in (b'{"first": 1}\n', b"x" * 2**20, b'{"small": 1}\n'):
        capture._write([line])
    capture.close()
    assert (tmp_path / NAME).read_bytes() == b'{"first": 1}\n'


def test_a_credential_inside_a_value_is_not_kept_and_a_schema_is(world):
    headers = {
        "x-gateway-config": '{"api_key":"made-up"}',
        "x-virtual": "sk-made-up-made-up-made-up",
        "referer": "https://app.example/?token=made-up",
    }
    schema = {"$defs": {"ApiKey": {"type": "string"}}, "$ref": "#/$defs/ApiKey"}
    body = HELLO | {"api_base": "https://user:made-up@host.example", "response_format": schema}
    world.proxy(world.scripted("east"), capture=NAME).post(CHAT, json=body, headers=headers)
    (record,) = records(world, 1)
    assert ("made-up" in repr(record), record["request"]["response_format"]) == (False, schema), record


def test_a_path_in_the_home_of_no_user_is_an_ordinary_path(world):
    world.proxy(world.scripted("east"), capture="~no-such-user/capture.jsonl").post(CHAT, json=HELLO)
    assert b"No such file or directory" in soon(lambda: world.problems)[0]
