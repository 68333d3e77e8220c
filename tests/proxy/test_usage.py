"""Tokens, cost and the names in the log."""

import asyncio
import hashlib
import json
import os
import re
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import pytest
from aiohttp import web
from prometheus_client.parser import text_string_to_metric_families

from harness.providers.apis import APIS, asking_for_usage
from harness.providers.emulator import FaultScript
from harness.providers.parts import Counts, Reply
from tests.proxy.world import ANSWER, CHAT, HELLO, LAST, MESSAGES, RESPONSES, WORD, Agent, proxy_file, soon
from tests.support import cli, code_blocks, require_tool, write

PRICES = {"prompt": 3, "cached_input": 0.3, "output": 15}
PATH = "/v1/chat/completions"
USED = {"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 600}}


def lines(world, count):
    soon(lambda: len(world.log) >= count)
    return world.log


def samples(client, name):
    families = text_string_to_metric_families(client.get("/metrics").text)
    found = [sample for family in families for sample in family.samples if sample.name == name]
    return {tuple(value for _, value in sorted(sample.labels.items())): sample.value for sample in found}


def sse(*events):
    return b"".join(b"data: %b\n\n" % json.dumps(event).encode() for event in events)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", APIS)
def test_tokens_and_cost_are_counted_by_client_and_backend(world, monkeypatch, api, stream):
    monkeypatch.setenv("TEAM_KEY", "clients-own-key")
    world.providers.script = FaultScript(reply=Reply(usage=Counts(input=1000, cached=600, output=100, reasoning=40)))
    client = world.proxy(world.emulators("east", prices=PRICES), clients={"team": {"key_env": "TEAM_KEY"}})
    assert set(samples(client, "routing_tokens_total").values()) == {0}
    request = Agent(api, stream=stream).request()
    for _ in range(2):
        client.post(**request | {"json": asking_for_usage(api, request["json"]) if stream else request["json"]})
    line = lines(world, 2)[0]
    assert (line["usage"], line["cost"]) == ({"input": 1000, "cached": 600, "output": 100}, 0.00288)
    tokens = {("east", "team", kind): 2 * count for kind, count in line["usage"].items()}
    assert samples(client, "routing_tokens_total") == tokens
    assert samples(client, "routing_cost_total") == {("east", "team"): pytest.approx(0.00576)}


def test_a_stream_that_did_not_ask_for_its_usage_is_not_changed_and_has_none(world):
    client = world.proxy(world.scripted("east", lambda _: web.Response(body=WORD + LAST), prices=PRICES))
    client.post(PATH, json=HELLO | {"stream": True})
    assert json.loads(world.seen[0].data) == HELLO | {"stream": True}
    assert (lines(world, 1)[0]["usage"], world.log[0]["cost"]) == (None, None)
    assert samples(client, "routing_unknown_cost_total") == {("east", "", "usage"): 1}


@pytest.mark.parametrize(
    ("settings", "model", "cost"),
    [
        ({}, "agent", None),
        ({"prices": {"prompt": 3, "cached_input": 0.3}}, "agent", None),
        ({"prices": {"prompt": 3, "output": 15}}, "agent", None),
        ({"model_prices": {"small-*": PRICES}}, "agent", None),
        ({"model_prices": {"small-*": PRICES | {"output": 5}}, "prices": PRICES}, "agent", 0.00288),
        ({"model_prices": {"small-*": PRICES | {"output": 5}}, "prices": PRICES}, "small-1", 0.00188),
    ],
)
def test_a_cost_needs_a_price_for_the_model_and_for_each_kind_of_token(world, settings, model, cost):
    client = world.proxy(world.scripted("east", ANSWER | {"usage": USED}, **settings))
    client.post(PATH, json=HELLO | {"model": model})
    assert (lines(world, 1)[0]["cost"], world.log[0]["usage"]["input"], world.log[0]["model"]) == (cost, 1000, model)
    assert samples(client, "routing_unknown_cost_total") == ({} if cost else {("east", "", "price"): 1})


def test_anthropic_s_writes_and_iterations_are_billed(world):
    writing = {"input_tokens": 10, "output_tokens": 5, "cache_creation_input_tokens": 100}
    advice = {"input_tokens": 200, "output_tokens": 20, "model": "large"}
    answer = {
        "type": "message",
        "role": "assistant",
        "content": [],
        "usage": writing | {"iterations": [writing, advice]},
    }
    prices = {"prices": PRICES | {"cache_write": 4}, "model_prices": {"large": {"prompt": 10, "output": 50}}}
    world.proxy(world.scripted("east", answer, **prices)).post("/v1/messages", json=HELLO)
    line = lines(world, 1)[0]
    assert line["usage"] == {"input": 310, "cached": 0, "output": 25}
    assert line["cost"] == pytest.approx((10 * 3 + 100 * 4 + 5 * 15 + 200 * 10 + 20 * 50) / 1e6)


def test_a_client_that_leaves_has_used_its_input_and_an_unknown_output(world):
    async def answer(request):
        await (stream := web.StreamResponse()).prepare(request)
        start = {"type": "message_start", "message": {"content": [], "usage": {"input_tokens": 9, "output_tokens": 1}}}
        await stream.write(sse(start, {"type": "content_block_start", "index": 0, "content_block": {"type": "text"}}))
        await asyncio.sleep(60)

    client = world.proxy(world.scripted("east", answer, prices=PRICES))
    with client.stream("POST", "/v1/messages", json=HELLO | {"stream": True}) as response:
        next(response.iter_bytes())
    line = lines(world, 1)[0]
    assert (line["ending"], line["usage"], line["cost"]) == (
        "client_left",
        {"input": 9, "cached": 0, "output": None},
        None,
    )


def test_a_response_that_fails_late_is_billed_as_it_says(world):
    failed = {"error": {"code": "server_error"}, "usage": {"input_tokens": 9, "output_tokens": 4}}
    body = sse({"type": "response.output_text.delta", "delta": "Hi"}, {"type": "response.failed", "response": failed})
    client = world.proxy(world.scripted("east", lambda _: web.Response(body=body)))
    client.post("/v1/responses", json={"model": "agent", "input": "Hi.", "stream": True})
    assert lines(world, 1)[0]["usage"] == {"input": 9, "cached": 0, "output": 4}


def test_only_the_backend_that_served_is_billed_and_an_error_or_a_count_is_free(world):
    down = world.scripted("down", lambda _: web.json_response({"usage": USED}, status=500))
    routes = {"alone": {"to": ["down"]}, "*": {"to": ["down"], "fallback": ["west"]}}
    client = world.proxy(down | world.scripted("west", ANSWER | {"usage": USED}), routes=routes)
    client.post(PATH, json=HELLO)
    client.post(PATH, json=HELLO | {"model": "alone"})
    client.post("/v1/messages/count_tokens", json=HELLO)
    assert [bool(line["usage"]) for line in lines(world, 3)] == [True, False, False]
    assert {key[0] for key, count in samples(client, "routing_tokens_total").items() if count} == {"west"}
    assert samples(client, "routing_unknown_cost_total") == {("west", "", "price"): 1}


def test_no_label_takes_its_value_from_a_request(world):
    client = world.proxy(world.scripted("east"))
    body = json.dumps(HELLO | {"model": "marker\ud800" + "x" * 999})
    client.post(PATH, content=body, headers={"x-session-id": "marker", "traceparent": "marker"})
    client.get("/marker")
    assert "marker" not in client.get("/metrics").text
    assert (len(lines(world, 2)[0]["model"]), "traceparent" in world.log[0]) == (200, False)


def test_an_edit_is_counted(world):
    client, agent = world.proxy(world.emulators()), Agent(MESSAGES)
    edits = [agent.ask(client, to).headers.get("x-routing-edits") for to in ("east", "east", "west")]
    assert samples(client, "routing_edits_total") == {("west", edits[-1]): 1}


def test_an_answer_and_its_line_have_the_same_id_and_a_trace_goes_on(world):
    trace = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
    client = world.proxy(world.scripted("east"))
    answers = [client.post(PATH, json=HELLO, headers={"traceparent": trace}), client.get("/nothing")]
    assert [answer.headers["x-routing-id"] for answer in answers] == [line["id"] for line in lines(world, 2)]
    assert world.log[0]["id"] != world.log[1]["id"]
    assert world.log[0]["traceparent"] == world.seen[0].headers["traceparent"] == trace


def name_in(response):
    assert response.status_code == 200, response.text
    return response.headers["x-routing-conversation"]


@pytest.mark.parametrize("api", APIS)
def test_a_conversation_without_ids_keeps_its_name_on_any_replica_and_backend(world, api):
    clients = [world.proxy(world.emulators()) for _ in range(2)]
    agents = [Agent(api, task) for task in ("Read it.", "Write it.")]
    names = [
        {name_in(agent.ask(clients[turn % 2], "east" if turn < 2 else "west")) for turn in range(4)} for agent in agents
    ]
    assert (len(names[0]), len(names[1]), len(names[0] | names[1])) == (1, 1, 2)
    assert {line["conversation"] for line in lines(world, 8)} == names[0] | names[1]


def test_conversations_that_open_with_the_same_preamble_have_their_own_names(world):
    client = world.proxy(world.scripted("east"))
    bodies = [HELLO | {"messages": [*HELLO["messages"], {"role": "user", "content": task}]} for task in "ab"]
    assert len({name_in(client.post(PATH, json=body)) for body in bodies}) == 2


def test_the_name_outlasts_a_history_that_has_lost_its_start(world):
    client, agent = world.proxy(world.emulators()), Agent(CHAT)
    name = name_in(agent.ask(client))
    agent.history[0] = {"role": "user", "content": "A summary."}
    assert name_in(agent.ask(client)) == name


def test_a_chain_of_stored_responses_keeps_its_name(world):
    client, names, body = world.proxy(world.emulators()), set(), {"model": "agent"}
    for turn in range(3):
        answer = client.post("/v1/responses", json=body | {"input": f"Turn {turn}."})
        names.add(name_in(answer))
        body["previous_response_id"] = answer.json()["id"]
    assert len(names) == 1


def test_a_session_s_id_leads_to_the_lines_of_all_its_agents(world):
    client = world.proxy(world.emulators())
    for agent in ("main", "helper"):
        Agent(RESPONSES, headers={"x-session-id": "alice-7", "x-agent-id": agent}).ask(client)
    assert {line["session"] for line in lines(world, 2)} == {hashlib.sha256(b"alice-7").hexdigest()[:24]}
    assert (len({line["conversation"] for line in world.log}), "alice" in repr(world.log)) == (2, False)


def test_the_manual_s_queries_answer_their_questions(world, monkeypatch):
    require_tool("jq")
    monkeypatch.setenv("A_KEY", "a")
    monkeypatch.setenv("B_KEY", "b")
    backends = world.scripted("east", lambda _: web.Response(status=500))
    backends |= world.scripted("west", ANSWER | {"usage": USED}, model_prices={"agent": PRICES})
    client = world.proxy(backends, clients={"a": {"key_env": "A_KEY"}, "b": {"key_env": "B_KEY"}})
    for key, model, session in (("a", "agent", "mine"), ("a", "agent", "2"), ("a", "other", "3"), ("b", "agent", "4")):
        headers = {"x-api-key": key, "x-session-id": session, "x-routing-proposal": "east"}
        client.post(PATH, json=HELLO | {"model": model}, headers=headers)
    yesterday = [line | {"time": (datetime.now(UTC) - timedelta(1)).isoformat()} for line in lines(world, 4)]
    write(world.folder, "\n".join(["Ready: here", *map(json.dumps, [*yesterday, world.log[-1]])]), "proxy.log")

    def answers(query):
        said = subprocess.check_output(query, shell=True, cwd=world.folder, env=os.environ | {"SESSION": "mine"})
        return [json.loads(line) for line in said.splitlines()]

    spent, moved = map(answers, code_blocks("docs/monitoring.md", "sh")[:2])
    assert spent == [
        {"client": "a", "cost": 0.00576, "tokens": 3300, "unknown": 1},
        {"client": "b", "cost": 0.00288, "tokens": 1100, "unknown": 0},
    ]
    assert [(line["backend"], line["failures"][0]["cause"]) for line in moved] == [("west", "status 500")]
    assert code_blocks("docs/monitoring.md", "json")[0].count('":') == json.dumps(world.log[0]).count('":')


def test_the_manual_names_every_metric(world):
    families = text_string_to_metric_families(world.proxy(world.scripted("east")).get("/metrics").text)
    names = {family.name for family in families if family.name.startswith("routing_")}
    page = (Path(__file__).parents[2] / "docs/monitoring.md").read_text()
    named = {name.removesuffix("_total") for name in re.findall(r"`(routing_\w+)`", page)}
    assert {name.removesuffix("_created") for name in names} == named


def test_a_backend_with_a_model_of_its_own_costs_what_that_does(world):
    model_prices = {"agent": PRICES, "small": {"prompt": 1, "cached_input": 1, "output": 1}}
    client = world.proxy(world.scripted("east", ANSWER | {"usage": USED}, model="small", model_prices=model_prices))
    client.post(PATH, json=HELLO)
    assert lines(world, 1)[0]["cost"] == 0.0011


@pytest.mark.parametrize("settings", [{"prices": {"output": 15}}, {"model_prices": {"*": {"output": 15}}}])
def test_input_without_a_price_is_not_taken_to_be_free(world, settings):
    result = cli("check", proxy_file(world.folder, world.emulators("east", **settings)))
    assert (result.exit_code, "a price for output needs one for prompt" in result.stderr) == (2, True)


def test_a_stream_that_only_opened_has_its_input_counted(world):
    opening = sse({"type": "message_start", "message": {"role": "assistant", "usage": {"input_tokens": 1000}}})
    client = world.proxy(world.scripted("east", lambda _: web.Response(body=opening, content_type="text/event-stream")))
    with pytest.raises(httpx.RemoteProtocolError):
        client.post("/v1/messages", json=HELLO | {"stream": True})
    assert lines(world, 1)[0]["usage"] == {"input": 1000, "cached": 0, "output": None}
    assert samples(client, "routing_unknown_cost_total") == {("east", "", "usage"): 1}
