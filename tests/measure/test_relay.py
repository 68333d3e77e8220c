"""What an arm is sent for a program's request, and what the program gets back."""

import asyncio
import json
from itertools import count, cycle
from unittest.mock import Mock

import psutil
import pytest
from aiohttp import web

from harness.measure.client import ArmReply, ArmRequest
from harness.measure.outcomes import MeteredRequest
from harness.measure.tasks.marks import add_mark
from harness.measure.tasks.meter import Meter
from harness.providers.apis import APIS, as_sent, parts_of
from harness.providers.emulator import Providers
from harness.providers.parts import Backend, Part, Tool
from tests.measure.runs import PRICES, USAGE, arms_of, saying
from tests.measure.tasks import measure_task, notes, outcomes
from tests.proxy.world import LAST, WORD, Agent
from tests.support import free_port

KEY = "sk-made-up-for-the-arm"
COUNTS = b"data: " + json.dumps({"model": "m1", "choices": [], "usage": USAGE}).encode() + b"\n\n"


def request_in(api, history, *, stream=False):
    tools = [Tool("read", "Reads a file.", {"type": "object", "properties": {}})]
    body = APIS[api].request(APIS[api].render(history), "", system="Be brief. " * 500, tools=tools, stream=stream)
    path, headers, body = as_sent(api, body, "own", "", stream=stream)
    return body, path, {name: value for name, value in headers.items() if name == "anthropic-version"}


async def opened(request):
    await (stream := web.StreamResponse(headers={"content-type": "text/event-stream"})).prepare(request)
    return stream


def test_each_api_gets_the_arms_model_and_no_play_warms_another(world):
    """Both arms are one backend, whose cache takes a prompt of this size."""
    requests = [request_in(api, [Part("user", "Hello.")], stream=stream) for api in APIS for stream in (True, False)]
    code = f"for request in {requests!r}: assert ask(*request).read()"
    arms = {name: {"url": world.server.url("east"), "model": f"m-{name}"} for name in ("old", "new")}
    _, report = measure_task(world, arms, code, prices={"*": PRICES["m*"]})
    is_warm = [entry.cached_tokens > 0 for entry in world.providers.journal]
    assert (is_warm[:2], is_warm[:8]) == ([False, True], is_warm[8:])
    asked_for = [f"m-{outcome['arm']}" for outcome in outcomes(world) for _ in requests]
    assert [entry.model for entry in world.providers.journal] == asked_for
    for outcome in outcomes(world):
        assert ["first_token_seconds" in one for one in outcome["exchanges"]] == [True, False] * 4
    assert [arm["cost"] > 0 for arm in report["arms"].values()] == [True, True]


@pytest.mark.parametrize("api", APIS)
def test_the_mark_opens_the_tools_and_the_system_prompt_even_of_a_request_without_one(api):
    body, _, _ = request_in(api, [Part("user", "Hello.")])
    bare = APIS[api].request(APIS[api].render([Part("user", "Hello.")]), "own")
    for one in (body, bare):
        add_mark(api, one, "42")
        assert parts_of(api, one)[0].text.startswith("[42]")
    assert APIS[api].ask(body).tools[0].description == "[42] Reads a file."


def test_claude_codes_block_for_billing_stays_first():
    body = {"system": [{"type": "text", "text": "x-anthropic-billing-header: cch=1"}, {"type": "text", "text": "Be."}]}
    add_mark("anthropic-messages", body, "42")
    assert [block["text"][:4] for block in body["system"]] == ["x-an", "[42]", "Be."]


def test_an_arm_gets_its_key_headers_body_and_proposals_even_for_a_compressed_request(world):
    code = """
    import gzip
    headers = {"content-encoding": "gzip", "x-own": "kept", "anthropic-beta": "a", "openai-organization": "mine"}
    for _ in range(8):
        assert ask(gzip.compress(json.dumps(HELLO).encode()), headers=headers).status == 200
    """
    more = {"key_env": "MY_KEY", "headers": {"x-play": "{session}", "anthropic-beta": "b"}, "proposals": ["e", "w"]}
    arms = {name: arm | more | {"body": {"top_p": 1}} for name, arm in arms_of(world).items()}
    measure_task(world, arms, code, body={"seed": 3}, env={"MY_KEY": KEY})
    headers = world.seen[0].headers
    body = json.loads(world.seen[0].data)
    assert [headers.get(name) for name in ("authorization", "x-own", "anthropic-beta", "openai-organization")] == [
        f"Bearer {KEY}",
        "kept",
        "a,b",
        None,
    ]
    assert (body["model"], body["seed"], body["top_p"]) == ("m", 3, 1)
    assert body["messages"][0]["content"] == f"[{headers['x-play']}]"
    proposals = [one.headers["x-routing-proposal"] for one in world.seen]
    assert (proposals[:8] == proposals[8:], set(proposals)) == (True, {"e", "w"})


def test_other_requests_are_passed_on_or_refused_and_not_counted(world):
    code = """
    key = os.environ["GEMINI_API_KEY"]
    note([one.status for one in (
        ask(path="/v1/messages/count_tokens?beta=true"),
        ask({"contents": []}, f"/v1beta/models/own:countTokens?key={key}", {"authorization": ""}),
        ask({"model": "small", "input": "Hi."}, "/v1/embeddings"),
        ask(None, "/v1/models"),
        ask(headers={"authorization": "Bearer a-guess"}),
        ask(None, "/v1/responses", {"upgrade": "websocket"}),
        ask(path="/v1/organization/admin_api_keys"),
        ask(b"{"),
    )])
    """
    _, report = measure_task(world, arms_of(world, *[lambda _: web.Response(status=404)] * 2), code)
    assert notes(world) == [[404, 404, 404, 404, 401, 426, 404, 400]] * 2
    assert [(one.path, json.loads(one.data or "{}").get("model")) for one in world.seen] == [
        ("/v1/messages/count_tokens?beta=true", "m"),
        ("/v1beta/models/m:countTokens", None),
        ("/v1/embeddings", "small"),
        ("/v1/models", None),
    ] * 2
    assert [arm["requests"] for arm in report["arms"].values()] == [0, 0]


def test_a_compaction_and_geminis_stream_without_events_are_priced(world):
    def answer(request):
        if request.path.endswith("/compact"):
            return web.json_response({"output": [], "usage": {"input_tokens": 1000, "output_tokens": 0}})
        last = {"candidates": [{"finishReason": "STOP"}], "usageMetadata": {"promptTokenCount": 500}}
        return web.json_response([last | {"modelVersion": "m1"}])

    code = "ask({'input': []}, '/v1/responses/compact').read(); ask({}, '/v1/models/own:streamGenerateContent').read()"
    _, report = measure_task(world, arms_of(world, answer, answer), code)
    assert report["arms"]["new"]["cost"] == pytest.approx(1500e-6)


def test_a_stream_arrives_at_once_and_is_metered_although_its_client_asks_for_no_usage_or_leaves(world):
    asked = count(1)

    async def answer(request):
        number = next(asked)
        await (stream := await opened(request)).write(WORD)
        while len(notes(world)) < number:
            await asyncio.sleep(0.01)
        await stream.write(LAST + (COUNTS if b"include_usage" in world.seen[-1].data else b""))
        return stream

    code = """
    for options in ({}, {"include_usage": True}):
        stream = ask(HELLO | {"stream": True, "stream_options": options})
        note(stream.readline().decode())
        assert (b"usage" in stream.read()) == bool(options)
    ask(HELLO | {"stream": True}).close()
    note("left")
    """
    _, report = measure_task(world, arms_of(world, answer, answer), code, task_timeout_seconds=20, timeout_seconds=20)
    assert [(arm["solved"], arm["cost"]) for arm in report["arms"].values()] == [(1, pytest.approx(3 * 950e-6))] * 2


def test_an_answer_that_comes_after_the_program_has_gone_is_metered(world):
    async def late(_):
        pid = notes(world)[-1]
        (world.folder / f"asked-{pid}").touch()
        while psutil.pid_exists(pid):
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.3)
        return web.json_response(saying())

    code = """
    import threading, time
    note(os.getpid())
    threading.Thread(target=ask, daemon=True).start()
    while not (HERE / f"asked-{os.getpid()}").exists():
        time.sleep(0.01)
    """
    _, report = measure_task(world, arms_of(world, late, late), code, task_timeout_seconds=20)
    assert [arm["cost"] for arm in report["arms"].values()] == [pytest.approx(950e-6)] * 2


def test_an_answer_that_breaks_off_breaks_off_for_the_program(world):
    async def cut(request):
        await (stream := await opened(request)).write(WORD)
        request.transport.close()
        return stream

    def silence(request):
        request.transport.close()
        return web.Response()

    code = "response = ask(HELLO | {'stream': True}); note(response.status); response.read()"
    _, report = measure_task(world, arms_of(world, old=cut, new=silence), code)
    assert (sorted(notes(world)), report["arms"]["old"]["errors"]) == ([200, 502], 1)


def test_only_a_tools_result_can_move(world):
    """Every request of the new arm goes to another model. The old arm has another model only for side calls."""

    def answering(model_for):
        def answer(request):
            calls = [{"id": "call_1", "type": "function", "function": {"name": "read", "arguments": "{}"}}]
            message = {"role": "assistant", "content": None, "tool_calls": calls}
            is_first = world.seen[-1].data.count(b'"role"') == 2 and b"Hello" in world.seen[-1].data
            whole = saying(model=model_for(world.seen[-1].data))
            return web.json_response(whole | {"choices": [{"message": message}]} if is_first else whole)

        return answer

    code = """
    history = [*HELLO["messages"], json.load(ask())["choices"][0]["message"]]
    ask({"messages": [{"role": "user", "content": "Give this a title."}]}).read()
    history.append({"role": "tool", "tool_call_id": "call_1", "content": "ok"})
    history.append(json.load(ask({"messages": history}))["choices"][0]["message"])
    ask({"messages": [*history, {"role": "user", "content": "Thanks."}]}).read()
    """
    old = answering(lambda data: "m-small" if b"title" in data else "m-large")
    new = answering(lambda _: f"m{len(world.seen)}")
    _, report = measure_task(world, arms_of(world, old, new), code, prices=PRICES)
    assert [(arm["solved"], arm["moves_in_loops"]) for arm in report["arms"].values()] == [(1, 0), (1, 1)]


@pytest.mark.parametrize("api", APIS)
def test_a_move_is_seen_in_each_api(api):
    """The emulator makes the calls, and its two backends take turns."""
    providers = Providers({}, default=Backend(boundary="one"))
    backends = cycle(("east", "west"))

    class Arm:
        async def send(self, request, *_):
            backend = next(backends)
            (whole,) = providers.handle(backend, api, json.loads(request.data), stream=False).payloads
            agent.hear(json.dumps(whole))
            return ArmReply(MeteredRequest(seconds=1, backend=backend), whole)

    agent = Agent(api)
    meter = Meter(Arm(), Mock(), lambda _: "")
    for _ in range(4):
        body = agent.request()["json"]
        asyncio.run(meter.send(ArmRequest(api, "", {}, json.dumps(body).encode()), body, None))
    assert meter.moves_in_loops() == 2


def test_no_real_key_reaches_the_program_or_an_output_and_no_proxy_diverts_it(world):
    async def echo(request):
        if b"refuse" in world.seen[-1].data:
            return web.Response(status=401, text=f"Wrong key: {KEY[:12]}...")
        await (stream := web.StreamResponse(headers={"x-echo": KEY})).prepare(request)
        for piece in json.dumps(saying(KEY)).partition("made"):
            await stream.write(piece.encode())
            await asyncio.sleep(0.02)
        return stream

    code = f"""
    answers = [ask(), ask(HELLO | {{"user": "refuse"}})]
    note([dict(os.environ), [(one.status, str(one.headers), one.read().decode()) for one in answers]])
    sys.exit("From a file: " + {KEY[::-1]!r}[::-1])
    """
    environment = {"MY_KEY": KEY, "COPY": f"Bearer {KEY}", "KEPT": "yes", "CLAUDE_CODE_USE_BEDROCK": "1"}
    environment |= dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GROQ_API_KEY"), "sk-made-up-own")
    environment |= {"http_proxy": f"http://127.0.0.1:{free_port()}", "no_proxy": None, "NO_PROXY": "localhost"}
    arms = {name: arm | {"key_env": "MY_KEY"} for name, arm in arms_of(world, echo, echo).items()}
    result, _ = measure_task(world, arms, code, env=environment)
    assert "sk-made-up" not in result.output + "".join(path.read_text() for path in world.folder.iterdir())
    assert "From a file: [hidden]" in result.stdout
    (variables, answers), (others, _) = notes(world)
    assert [status for status, _, _ in answers] == [200, 401]
    assert variables["MY_KEY"] == variables["ANTHROPIC_API_KEY"] != others["ANTHROPIC_API_KEY"]
    assert (variables["KEPT"], variables["no_proxy"]) == ("yes", "localhost,127.0.0.1")
    assert "CLAUDE_CODE_USE_BEDROCK" not in variables


def test_a_key_that_is_a_common_word_garbles_nothing(world):
    async def says_it(request):
        return web.json_response(saying("<input placeholder>"))

    code = 'note([ask().read().decode(), os.environ["TOOLS"], os.environ["COPY"]])'
    keys = {"MY_KEY": "placeholder", "OPENAI_API_KEY": "lm-studio"}
    arms = {name: arm | {"key_env": "MY_KEY"} for name, arm in arms_of(world, says_it, says_it).items()}
    measure_task(world, arms, code, env=keys | {"TOOLS": "/opt/lm-studio/bin", "COPY": "Bearer placeholder"})
    answer, tools, copy = notes(world)[0]
    assert ("<input placeholder>" in answer, tools, copy) == (True, "/opt/lm-studio/bin", "Bearer [hidden]")
