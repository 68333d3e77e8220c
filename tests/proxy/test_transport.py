"""What lies between the proxy and its backends: headers, broken HTTP, time-outs and kept connections."""

import asyncio
import gzip
import json
import socket
import struct
import threading
import time
from contextlib import aclosing, suppress
from typing import get_args

import aiohttp
import httpx
import psutil
import pytest
import zstandard
from aiohttp import web

from harness.policy import AsyncGuard, Dialect, MemoryStore, Reply
from harness.support.connections import Connections
from tests.proxy.wire import Answer, as_chunk, listen, read_request
from tests.proxy.world import ANSWER, CHAT, HELLO, LAST, WORD, client_of, proxy_file, running, soon

PATH = "/v1/chat/completions"
JSON = {"content-type": "application/json"}
DATA = json.dumps(ANSWER).encode()
OK = b"".join(Answer(200, JSON, [DATA]).writes())
STREAM_HEAD = Answer(200, {"content-type": "text/event-stream"}, [], "chunks").writes()[0]
MEGABYTES = 8
"""This is more than the buffers of two sockets hold."""
LARGE = json.dumps({"model": "m", "messages": [{"role": "user", "content": "x" * (MEGABYTES << 20)}]}).encode()


def to(backend):
    return {"x-routing-proposal": backend}


def served(answer):
    return answer.headers["x-routing-backend"] if answer.status_code == 200 else answer.status_code


def writing(*pieces):
    """A backend that answers with these bytes, and then keeps silent."""

    async def converse(reader, writer):
        await read_request(reader)
        for piece in pieces:
            writer.write(piece)
            await asyncio.sleep(0.02)
        await reader.read()

    return converse


# Calls without ids


def _call(**fields):
    return {"type": "function", "function": {"name": "read", "arguments": "{}"}, **fields}


def _calling(call, stream):
    if not stream:
        return {"choices": [{"message": {"role": "assistant", "tool_calls": [call]}, "finish_reason": "tool_calls"}]}
    rest = {"function": {"arguments": " "}}
    choices = [{"delta": {"tool_calls": [{"index": 0, **piece}]}} for piece in (call, rest)]
    events = [f"data: {json.dumps({'choices': [choice]})}\n\n".encode() for choice in choices]
    return lambda _: web.Response(body=b"".join(events) + LAST, content_type="text/event-stream")


def _loop(calls, results):
    reply = {"role": "assistant", "tool_calls": calls}
    answers = [{"role": "tool", "content": "ok", **result} for result in results]
    return HELLO | {"messages": [*HELLO["messages"], reply, *answers]}


UNIQUE = "chatcmpl-tool-Xq7Zr2Lm9K"
IDS = {
    "none at all": ({}, {}, {}),
    "null": ({"id": None}, {"id": None}, {"tool_call_id": None}),
    "dropped from both": ({"id": UNIQUE}, {}, {}),
    "dropped from the call": ({"id": UNIQUE}, {}, {"tool_call_id": UNIQUE}),
    "dropped from the result": ({"id": UNIQUE}, {"id": UNIQUE}, {}),
}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("case", IDS)
def test_a_loop_without_ids_keeps_its_backend_and_its_bytes(world, case, stream):
    issued, in_call, in_result = IDS[case]
    client = world.proxy(world.scripted("east", _calling(_call(**issued), stream)) | world.scripted("west"))
    # Nothing in the body is left of an id that was dropped from both, so only its session can tell.
    session = {"x-session-id": "s"} if case == "dropped from both" else {}
    client.post(PATH, json=HELLO, headers=to("east") | session)
    data = json.dumps(_loop([_call(**in_call)], [in_result]), indent=1).encode()
    assert served(client.post(PATH, content=data, headers=to("west") | session)) == "east"
    assert world.seen[-1].data == data


@pytest.mark.parametrize("stream", [False, True])
def test_a_call_without_an_id_is_known_when_another_backend_was_asked_the_same_since(world, stream):
    client = world.proxy(world.scripted("east", _calling(_call(), stream)) | world.scripted("west"))
    client.post(PATH, json=HELLO, headers=to("east") | {"x-session-id": "s"})
    assert served(client.post(PATH, json=HELLO, headers=to("west"))) == "west"
    assert served(client.post(PATH, json=_loop([_call()], [{}]), headers=to("west") | {"x-session-id": "s"})) == "east"


@pytest.mark.parametrize("dialect", get_args(Dialect))
@pytest.mark.parametrize("case", IDS)
def test_calls_without_ids_can_be_edited_for_another_backend(world, case, dialect):
    _, in_call, in_result = IDS[case]
    signed = _call(id="call_Lm9KXq7Zr2__thought__c2lnbmVk")
    client = world.proxy(
        world.scripted("east", _calling(signed, stream=False)) | world.scripted("west", dialect=dialect)
    )
    client.post(PATH, json=HELLO, headers=to("east"))
    body = _loop([signed, _call(**in_call)], [{"tool_call_id": signed["id"]}, in_result])
    body["messages"] += [{"role": "assistant", "content": "Done."}, {"role": "user", "content": "More."}]
    assert served(client.post(PATH, json=body, headers=to("west"))) == "west"
    assert b"c2lnbmVk" not in world.seen[-1].data
    if dialect in ("openai", "anthropic", "mistral"):
        _, reply, *results, _, _ = json.loads(world.seen[-1].data)["messages"]
        ids = [call["id"] for call in reply["tool_calls"]]
        assert [result["tool_call_id"] for result in results] == ids
        assert len(set(ids) - {"", None}) == 2


# Headers

READABLE = [
    "x-amzn-bedrock-input-token-count",
    "x-amzn-bedrock-cache-read-input-token-count",
    "x-ratelimit-remaining-tokens",
    "x-ratelimit-remaining-token",
    "x-ratelimit-reset-api-key",
    "x-token-limit",
    "x-token-usage",
    "x-tokenizer",
    "x-litellm-key-spend",
    "x-litellm-key-max-budget",
    "x-litellm-key-tpm-limit",
    "x-openai-authorization-error",
    "x-oauth-scopes",
    "www-authenticate",
]
SECRET = [
    "set-cookie",
    "set-cookie2",
    "authorization",
    "authentication-info",
    "proxy-authenticate",
    "x-api-key",
    "x-goog-api-key",
    "x-amz-security-token",
    "x-auth-token",
    "x-token-account",
    "x-account-token",
    "x-count-token",
    "x-password-reset-token",
    "x-password-reset",
    "x-ratelimit-key",
    "x-litellm-key-hash",
    "cf-access-jwt-assertion",
    "cf-access-client-secret",
]


@pytest.mark.parametrize("status", [200, 400])
def test_the_client_gets_what_is_said_about_a_key_or_a_token_and_never_one_itself(world, status):
    headers = dict.fromkeys(READABLE + SECRET, "9")
    client = world.proxy(world.scripted("east", lambda _: web.json_response(ANSWER, status=status, headers=headers)))
    answer = client.post(PATH, json=HELLO, headers=headers)
    assert [name for name in headers if name in answer.headers] == READABLE
    assert [name for name in headers if name in world.seen[0].headers] == READABLE


# Answers that cannot be read


def _encoded(encoding, data):
    return b"".join(Answer(200, JSON | {"content-encoding": encoding}, [data]).writes())


UNPARSED = {
    "no HTTP": [b"SSH-2.0-OpenSSH_9.9\r\n\r\n"],
    "two lengths": [OK.replace(b"content-length", b"content-length: 7\r\ncontent-length")],
    "a length and chunks": [OK.replace(b"content-length", b"transfer-encoding: chunked\r\ncontent-length")],
    "a bad first chunk": [STREAM_HEAD + b"no size\r\n"],
    "bad gzip": [_encoded("gzip", DATA)],
    "bad zstd": [_encoded("zstd", DATA)],
    "bad brotli": [_encoded("br", DATA)],
}
UNREADABLE = UNPARSED | {
    "a bad chunk after the head": [STREAM_HEAD, b"no size\r\n"],
    "two encodings": [_encoded("gzip, gzip", gzip.compress(gzip.compress(DATA)))],
    "an old encoding": [_encoded("compress", b"\x1f\x9d\x90{")],
    "another protocol": [b"HTTP/1.1 101 Switching Protocols\r\nconnection: upgrade\r\nupgrade: websocket\r\n\r\n"],
}


@pytest.mark.parametrize("case", UNREADABLE)
def test_an_answer_that_cannot_be_read_is_a_failure_of_its_backend(world, case):
    client = world.proxy({"east": {"url": listen(world, writing(*UNREADABLE[case]))}} | world.scripted("west"))
    assert served(client.post(PATH, json=HELLO, headers=to("east"), timeout=10)) == "west"
    assert 'routing_backend_failures_total{backend="east",kind="down"} 1.0' in client.get("/metrics").text


@pytest.mark.parametrize("case", UNPARSED)
def test_so_it_is_for_a_router_that_uses_aiohttp(world, case):
    urls = {"east": listen(world, writing(*UNPARSED[case])), "west": listen(world, writing(OK))}

    async def send(dispatch):
        async with aiohttp.request("POST", urls[dispatch.model], json=dispatch.body) as response:
            return Reply(status=response.status, body=await response.read())

    assert asyncio.run(AsyncGuard(list(urls)).serve(CHAT, {}, HELLO, send, proposal="east")).body == DATA


def test_a_forward_proxy_s_refusal_is_not_the_backend_s_reply(world):
    gate = listen(world, writing(b"HTTP/1.1 400 No Tunnel\r\ncontent-length: 0\r\n\r\n"))

    async def send(dispatch):
        if dispatch.model == "east":
            async with aiohttp.request("POST", gate.replace("http", "https"), proxy=gate):
                pass
        return Reply(status=200, body=DATA)

    assert asyncio.run(AsyncGuard(["east", "west"]).serve(CHAT, {}, HELLO, send, proposal="east")).body == DATA


def test_a_bad_chunk_after_output_breaks_the_stream(world):
    client = world.proxy({"east": {"url": listen(world, writing(STREAM_HEAD, as_chunk(WORD), b"no size\r\n"))}})
    with pytest.raises(httpx.RemoteProtocolError):
        client.post(PATH, json=HELLO, timeout=10)


@pytest.mark.parametrize(
    ("encoding", "encode"),
    [("zstd", zstandard.compress), ("gzip", gzip.compress), ("identity", bytes), ("utf-8", bytes)],
)
def test_an_encoded_answer_is_read(world, encoding, encode):
    """Some servers name a character set there, which clients ignore."""
    client = world.proxy({"east": {"url": listen(world, writing(_encoded(encoding, encode(DATA))))}})
    answer = client.post(PATH, json=HELLO)
    assert (answer.status_code, answer.content, answer.headers.get("content-encoding")) == (200, DATA, None)


def test_what_came_just_before_a_drop_is_not_lost(world):
    """The end of the stream and the drop both come while the proxy waits for its store."""
    call = f"data: {json.dumps({'choices': [{'delta': {'tool_calls': [_call(id=UNIQUE)]}}]})}\n\n".encode()
    has_begun = threading.Event()
    is_saving = threading.Event()

    class SlowStore(MemoryStore):
        def update(self, *arguments):
            if has_begun.is_set() and not is_saving.is_set():
                is_saving.set()
                time.sleep(0.2)
            return super().update(*arguments)

    async def converse(reader, writer):
        await read_request(reader)
        has_begun.set()
        writer.write(STREAM_HEAD + as_chunk(call))
        await asyncio.to_thread(is_saving.wait, 10)
        writer.write(as_chunk(LAST))

    client = world.proxy({"east": {"url": listen(world, converse)}}, SlowStore())
    pieces = []
    with client.stream("POST", PATH, json=HELLO) as answer, suppress(httpx.RemoteProtocolError):
        pieces.extend(answer.iter_raw())
    assert (is_saving.is_set(), b"".join(pieces)) == (True, call + LAST)


# Time-outs


def _stops_reading(answer):
    async def converse(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(answer)
        await asyncio.Event().wait()

    return converse


def _sockets_to(url, process):
    port = int(url.rpartition(":")[2])
    return [one for one in psutil.Process(process.pid).net_connections() if one.raddr and one.raddr.port == port]


EARLY_ANSWERS = {
    "none": (b"", "west"),
    "an error": (b"".join(Answer(413, JSON, [b'{"error": {"message": "Too large."}}']).writes()), 413),
    "a success": (OK, "east"),
    "a head": (STREAM_HEAD, "west"),
    "no HTTP": (b"What?\r\n\r\n", "west"),
}


@pytest.mark.long
@pytest.mark.parametrize("case", EARLY_ANSWERS)
def test_a_backend_that_stops_reading_keeps_neither_its_socket_nor_the_body(world, case):
    answer, outcome = EARLY_ANSWERS[case]
    url = listen(world, _stops_reading(answer))
    requests = 12
    backends = {"east": {"url": url}, "west": {"url": listen(world, _stops_reading(OK))}}
    path = proxy_file(world.folder, backends, timeout_seconds=0.2 if outcome == "west" else 60)
    with running(path) as process, client_of(process.url) as client:
        sizes = []
        for number in range(requests):
            # Each names a new model, for which the backend has not cooled down.
            data = LARGE.replace(b'"m"', b'"m%d"' % number, 1)
            assert served(client.post(PATH, content=data, headers=to("east"), timeout=10)) == outcome
            sizes.append(psutil.Process(process.pid).memory_info().rss >> 20)
        soon(lambda: not _sockets_to(url, process), seconds=5)
    assert max(sizes) - sizes[0] < MEGABYTES * requests / 2


def test_a_backend_that_reads_slowly_is_not_silent(world):
    async def converse(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        for _ in range(12):
            await asyncio.sleep(0.1)
            await reader.readexactly(2 << 20)
        await reader.readexactly(len(body) - (24 << 20))
        writer.write(OK)

    body = LARGE + b" " * (23 << 20)
    client = world.proxy({"east": {"url": listen(world, converse)}}, timeout_seconds=0.8)
    assert served(client.post(PATH, content=body)) == "east"


def test_connecting_times_out_too_and_cannot_have_been_billed(world):
    """Only one attempt follows one that may have been billed."""
    url = listen(world, lambda reader, _: reader.read()).replace("http", "https")
    backends = {"east": {"url": url}, "west": {"url": url}} | world.scripted("north")
    routes = {"*": {"to": ["east"], "fallback": ["west", "north"]}}
    client = world.proxy(backends, routes=routes, timeout_seconds=0.5)
    assert served(client.post(PATH, json=HELLO, timeout=8)) == "north"


# Kept connections, which `measure` has too


def test_a_connection_has_keep_alive(world):
    async def options():
        async with aclosing(Connections()) as connections, await connections.request("GET", url) as response:
            own = response.connection.transport.get_extra_info("socket")
            idle = getattr(socket, "TCP_KEEPIDLE", None) or socket.TCP_KEEPALIVE
            return own.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE), own.getsockopt(socket.IPPROTO_TCP, idle)

    url = listen(world, writing(STREAM_HEAD))
    is_on, idle_seconds = asyncio.run(options())
    assert is_on
    assert idle_seconds <= 60


@pytest.mark.parametrize("method", ["POST", "GET"])
@pytest.mark.parametrize("resets", [False, True], ids=["closed", "reset"])
@pytest.mark.parametrize(
    ("earlier", "last_words", "seconds", "sends"),
    [
        pytest.param(0, b"", 0, 1, id="new"),
        pytest.param(1, b"", 0, 2, id="reused"),
        pytest.param(1, b"H", 0.02, 1, id="reused, after a byte"),
        pytest.param(1, b"HTTP/1.1 100 Continue\r\n\r\n", 0.02, 1, id="reused, after an interim answer"),
        pytest.param(1, b"", 0.6, 1, id="reused, after a while"),
    ],
)
def test_a_request_is_replayed_only_if_a_reused_connection_closed_at_once(
    world, method, resets, earlier, last_words, seconds, sends
):
    received = []

    async def converse(reader, writer):
        while (await read_request(reader))[0] == "/earlier":
            writer.write(OK)
        received.append(method)
        writer.write(last_words)
        await asyncio.sleep(seconds)
        if resets:
            writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    async def ask():
        async with aclosing(Connections()) as connections:
            for _ in range(earlier):
                await (await connections.request("GET", f"{url}/earlier")).read()
            await connections.request(method, url, data=b"{}" if method == "POST" else None)

    url = listen(world, converse)
    with pytest.raises(aiohttp.ClientError):
        asyncio.run(ask())
    assert len(received) == sends
