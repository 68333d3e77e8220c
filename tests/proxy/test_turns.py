"""Where a turn goes, and what its backend and its client get."""

import asyncio
import gzip
import json
import threading

import pytest
import zstandard
from aiohttp import web

from harness.providers.apis import APIS
from harness.providers.emulator import FaultScript
from tests.proxy.world import ANSWER, CHAT, GEMINI, HELLO, LAST, MESSAGES, WORD, Agent, soon

PATH = "/v1/chat/completions"


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("api", APIS)
def test_a_loop_is_held_against_a_proposal_and_then_released(world, api, stream):
    client, agent = world.proxy(world.emulators()), Agent(api, stream=stream)
    answers = [agent.ask(client, to) for to in ("east", "west", "west")]
    assert [(one.status_code, one.headers["x-routing-backend"]) for one in answers] == [(200, "east")] * 2 + [
        (200, "west")
    ]
    assert answers[1].headers["x-routing-reason"] == "tool_or_protocol_state"
    assert world.asked() == ["east", "east", "west"]


def test_conversations_are_spread_and_each_stays(world):
    client, agents = world.proxy(world.emulators()), [Agent(MESSAGES, f"Task {number}.") for number in range(30)]
    served = [{agent.ask(client).headers["x-routing-backend"] for _ in range(3)} for agent in agents]
    assert set(map(frozenset, served)) == {frozenset(["east"]), frozenset(["west"])}


ROUTES = {
    "claude-*": {"to": ["east"], "fallback": ["spare"]},
    "claude-haiku": {"to": ["west"]},
    "gpt": {"to": ["west"]},
}


def test_the_first_route_that_matches_wins(world):
    client = world.proxy(world.emulators("east", "west", "spare"), routes=ROUTES)
    answers = [Agent(CHAT, model=model).ask(client) for model in ("claude-haiku", "gpt", "other")]
    assert [one.headers["x-routing-backend"] for one in answers] == ["east", "west", "none"]
    assert (answers[2].status_code, answers[2].json()["error"]["code"]) == (404, "model_not_found")


def test_a_fallback_keeps_its_loop_and_then_gives_the_conversation_back(world):
    client, agent = (
        world.proxy(world.emulators("east", "west", "spare"), routes=ROUTES),
        Agent(MESSAGES, model="claude-1"),
    )
    world.providers.script = FaultScript(failures={"east": "500"})
    agent.ask(client)
    world.providers.script = FaultScript()
    agent.ask(client)
    agent.ask(client)
    assert world.asked() == ["east", "spare", "spare", "east"]
    assert soon(lambda: world.log)[0]["failures"] == [{"backend": "east", "kind": "down", "cause": "status 500"}]


def test_a_proposal_names_any_backend_of_the_route_and_no_other(world):
    client = world.proxy(world.emulators("east", "west", "spare"), routes=ROUTES)
    assert [Agent(CHAT, model="claude-1").ask(client, to).status_code for to in ("spare", "west")] == [200, 400]
    assert world.asked() == ["spare"]


def test_a_backend_gets_only_its_apis(world):
    client = world.proxy(world.emulators("east", apis=[CHAT]) | world.emulators("west", apis=[MESSAGES]))
    assert [Agent(api).ask(client).status_code for api in (CHAT, MESSAGES, CHAT, GEMINI)] == [200, 200, 200, 404]
    assert world.asked() == ["east", "west", "east"]


def test_observing_protects_nothing(world):
    client, agent = world.proxy(world.emulators(), mode="observe"), Agent(MESSAGES)
    assert [agent.ask(client, to).status_code for to in ("east", "west")] == [200, 400]


ODD = rb'{ "model":"agent",  "temperature": 1.0e0, "messages":[{"role":"user","content":"\u00e9 \ud83d"}] }'


@pytest.mark.parametrize(
    ("encoding", "compress"), [("identity", bytes), ("gzip", gzip.compress), ("zstd", zstandard.compress)]
)
def test_a_body_that_needs_no_change_keeps_its_bytes(world, encoding, compress):
    client = world.proxy(world.scripted("east"))
    assert client.post(PATH, content=compress(ODD), headers={"content-encoding": encoding}).json() == ANSWER
    assert (world.seen[0].data, world.seen[0].headers.get("content-encoding")) == (ODD, None)


def test_a_backend_is_asked_for_its_own_model_under_its_own_path(world):
    backend = world.scripted("east", model="its/name")
    backend["east"]["url"] += "/api/v4/"
    client = world.proxy(backend)
    client.post(PATH, content=ODD)
    client.post("/v1beta/models/agent:generateContent?alt=sse&key=mine", json={"contents": []})
    assert json.loads(world.seen[0].data) == json.loads(ODD) | {"model": "its/name"}
    assert [one.path for one in world.seen] == [
        "/api/v4/chat/completions",
        "/api/v4/models/its/name:generateContent?alt=sse",
    ]


def test_headers_pass_both_ways(world):
    theirs = {"x-codex-turn-state": "t", "openai-model": "m", "anthropic-ratelimit-tokens-remaining": "5"}
    client = world.proxy(world.scripted("east", lambda _: web.json_response(ANSWER, status=201, headers=theirs)))
    mine = {"anthropic-beta": "b", "user-agent": "mine", "x-codex-turn-metadata": "x" * 20_000}
    answer = client.post(f"{PATH}?beta=true", json=HELLO, headers=mine | {"x-routing-proposal": "east"})
    assert (answer.status_code, {name: answer.headers[name] for name in theirs}) == (201, theirs)
    assert ({name: world.seen[0].headers[name] for name in mine}, world.seen[0].path) == (mine, f"{PATH}?beta=true")
    assert "x-routing-proposal" not in world.seen[0].headers


def _holding(release, ended=None):
    async def answer(request):
        await (stream := web.StreamResponse(headers={"content-type": "text/event-stream"})).prepare(request)
        try:
            await stream.write(WORD)
            while not release.is_set():
                await asyncio.sleep(0.05)
            await stream.write(LAST)
        finally:
            (ended or threading.Event()).set()
        return stream

    return answer


def test_no_stream_waits_for_another_or_for_its_own_end(world):
    release = threading.Event()
    client = world.proxy(world.scripted("east", _holding(release)))
    request = client.build_request("POST", PATH, json=HELLO | {"stream": True})
    streams = [client.send(request, stream=True).iter_raw() for _ in range(110)]
    assert {next(stream) for stream in streams} == {WORD}
    assert "routing_open_requests 110.0" in client.get("/metrics").text
    release.set()
    assert {b"".join(stream) for stream in streams} == {LAST}


def test_a_client_that_leaves_frees_its_backend(world):
    ended = threading.Event()
    client = world.proxy(world.scripted("east", _holding(threading.Event(), ended)))
    with client.stream("POST", PATH, json=HELLO | {"stream": True}) as response:
        chunks = response.iter_raw()
        assert next(chunks) == WORD
        assert not ended.is_set()
        chunks.close()
    assert ended.wait(60)
    assert soon(lambda: world.log)[0]["ending"] == "client_left"


def test_a_backend_that_stays_silent_is_left(world):
    backends = world.scripted("east", lambda _: asyncio.sleep(60)) | world.scripted("west")
    client = world.proxy(backends, timeout_seconds=1)
    assert client.post(PATH, json=HELLO, headers={"x-routing-proposal": "east"}).json() == ANSWER
    assert soon(lambda: world.log)[0]["failures"][0]["kind"] == "timed_out"


def test_the_log_and_the_metrics_tell_who_served_and_hold_no_text(world):
    client, agent = world.proxy(world.emulators(key_env="EAST_KEY")), Agent(MESSAGES, "private words", stream=True)
    agent.headers, world.providers.script = {"x-session-id": "private-id"}, FaultScript(failures={"east": "cut"})
    with pytest.raises(Exception, match="incomplete chunked read"):
        agent.ask(client, "east")
    client.post("/private-path", content="private words")
    broken, unknown = soon(lambda: len(world.log) == 2 and world.log)
    assert (broken["backend"], broken["reason"], broken["ending"]) == ("east", "new_conversation", "broken")
    assert (unknown["status"], unknown["reason"]) == (404, "unknown_path")
    metrics = client.get("/metrics").text
    assert 'routing_backend_failures_total{backend="east",kind="broken_stream"} 1.0' in metrics
    assert [word for word in ("private", "secret", "own-key") if word in json.dumps(world.log) + metrics] == []


def test_a_kept_connection_that_the_backend_drops_moves_nothing(world):
    used = set()

    def answer(request):
        if request.transport in used:
            request.transport.close()
        used.add(request.transport)
        return web.json_response(ANSWER)

    client = world.proxy(world.scripted("east", answer) | world.scripted("west"))
    answers = [client.post(PATH, json=HELLO, headers={"x-routing-proposal": "east"}) for _ in range(2)]
    assert ([one.headers["x-routing-backend"] for one in answers], len(world.seen)) == (["east", "east"], 3)
