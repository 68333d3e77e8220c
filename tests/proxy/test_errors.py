"""What the proxy's client gets when nothing serves, and what it is told of edits."""

import asyncio
import socket
from contextlib import nullcontext

import httpx
import pytest
from aiohttp import web

from tests.proxy.world import CHAT, HELLO, LAST, MESSAGES, WORD, Agent, soon

PATH = "/v1/chat/completions"
ASKED = {"model": "agent", "input": "Hello.", "stream": True}
LIMIT = b'{"code":"rate_limit_exceeded","message":"Please try again in 31s."}'
EVENTS = [
    b'event: response.created\ndata: {"type":"response.created","response":{"id":"resp_1"}}\n\n',
    b'event: error\ndata: {"type":"error","error":%s}\n\n' % LIMIT,
    b'event: response.failed\ndata: {"type":"response.failed","response":{"error":%s}}\n\n' % LIMIT,
]


def _streams(events, *, drops=False):
    async def answer(request):
        await (stream := web.StreamResponse(headers={"content-type": "text/event-stream"})).prepare(request)
        for event in events:
            await stream.write(event)
            await asyncio.sleep(0.01)
        if drops:
            request.transport.close()
        return stream

    return answer


def test_an_error_inside_a_stream_comes_in_that_stream(world):
    answer = world.proxy(world.scripted("east", _streams(EVENTS))).post("/v1/responses", json=ASKED)
    assert (answer.status_code, answer.headers["content-type"]) == (200, "text/event-stream")
    assert answer.content == b"".join(EVENTS)


@pytest.mark.parametrize("drops", [True, False])
def test_a_stream_that_only_opens_is_a_broken_one_and_no_502(world, drops):
    client = world.proxy(world.scripted("east", _streams(EVENTS[:1], drops=drops)))
    with client.stream("POST", "/v1/responses", json=ASKED) as answer:
        pieces = answer.iter_raw()
        assert (answer.status_code, next(pieces), len(world.seen)) == (200, EVENTS[0], 2)
        with pytest.raises(httpx.RemoteProtocolError):
            next(pieces)


def test_an_error_after_output_does_not_show_our_key(world):
    async def quotes_it(request):
        error = f'data: {{"error":{{"message":"Bad: {request.headers["authorization"]}"}}}}\n\n'
        return await _streams([WORD, error.encode()])(request)

    answer = world.proxy(world.scripted("east", quotes_it, key_env="EAST_KEY")).post(PATH, json=HELLO)
    assert answer.text.endswith('"Bad: Bearer [hidden]"}}\n\n')


def test_an_error_names_the_edits_of_its_own_attempt(world):
    def fails(_):
        return web.Response(status=500, headers={"x-should-retry": "false"})

    client = world.proxy(
        world.scripted("east", fails) | world.scripted("west", fails, max_output_tokens=5),
        routes={"*": {"to": ["west"], "fallback": ["east"]}},
    )
    answer = client.post(PATH, json=HELLO | {"max_tokens": 9}, headers={"x-routing-proposal": "east"})
    assert (answer.headers["x-routing-backend"], answer.headers.get("x-routing-edits")) == ("east", None)


def test_a_403_is_no_refusal_of_our_key_and_goes_to_no_other_backend(world):
    def blocks(_):
        return web.Response(status=403, text="Blocked by rule 41.")

    client = world.proxy(world.scripted("east", blocks, key_env="EAST_KEY") | world.scripted("west", blocks))
    answer = client.post(PATH, json=HELLO)
    assert (answer.status_code, answer.text, len(world.seen)) == (403, "Blocked by rule 41.", 1)


@pytest.mark.parametrize(("passes", "status", "asked"), [(True, 401, ["east"]), (False, 200, ["east", "paid"])])
def test_a_login_that_has_expired_is_the_clients_to_mend(world, passes, status, asked):
    backends = world.scripted("east", lambda _: web.Response(status=401), pass_client_key=passes) | world.scripted(
        "paid"
    )
    client = world.proxy(backends, routes={"*": {"to": ["east"], "fallback": ["paid"]}})
    answer = client.post(PATH, json=HELLO, headers={"authorization": "Bearer expired"})
    assert (answer.status_code, [one.backend for one in world.seen]) == (status, asked)


@pytest.mark.parametrize(("errors", "status"), [([], 400), ([{"words": "out of tea", "blames": "account"}], 200)])
def test_a_backend_can_add_rows_of_blame(world, errors, status):
    east = world.scripted("east", lambda _: web.Response(status=400, text="Out of tea."), errors=errors)
    answer = world.proxy(east | world.scripted("west")).post(PATH, json=HELLO, headers={"x-routing-proposal": "east"})
    assert answer.status_code == status


def test_compressed_bytes_that_say_nothing_of_it_are_the_backends_fault(world):
    client = world.proxy(world.scripted("east", lambda _: web.Response(body=b"\x1f\x8b...")) | world.scripted("west"))
    answer = client.post(PATH, json=HELLO, headers={"x-routing-proposal": "east"})
    assert (answer.status_code, answer.headers["x-routing-backend"], world.problems) == (200, "west", [])


@pytest.mark.parametrize("is_cut", [True, False])
def test_over_http_1_0_a_broken_stream_looks_broken(world, is_cut):
    client = world.proxy(world.scripted("east", _streams([WORD] if is_cut else [WORD, LAST], drops=True)))
    with socket.create_connection((client.base_url.host, client.base_url.port), timeout=60) as line:
        line.sendall(b'POST /v1/chat/completions HTTP/1.0\r\ncontent-length: 15\r\n\r\n{"messages":[]}')
        with pytest.raises(ConnectionResetError) if is_cut else nullcontext():
            while line.recv(4096):
                pass


def test_an_edit_is_named_in_a_header_and_in_the_log(world):
    client, agent = world.proxy(world.emulators()), Agent(MESSAGES)
    answers = [agent.ask(client, to) for to in ("east", "east", "west")]
    assert [answer.headers.get("x-routing-edits") for answer in answers] == [None, None, "reasoning"]
    assert [line["edits"] for line in soon(lambda: len(world.log) == 3 and world.log)] == [[], [], ["reasoning"]]


def test_observing_sends_all_to_the_first_backend_and_logs_what_applying_would_have_done(world):
    client = world.proxy(world.emulators(), mode="observe")
    for number in range(10):
        Agent(CHAT, f"Task {number}.").ask(client)
    assert set(world.asked()) == {"east"}
    agent = Agent(CHAT)
    agent.ask(client)
    agent.ask(client, "west")
    would = soon(lambda: len(world.log) == 12 and world.log)[-1]["apply_would"]
    assert would == {"backend": "east", "reason": "tool_or_protocol_state", "edits": []}
