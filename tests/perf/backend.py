"""The mock backend. It runs in the benchmark's own process, which tells it what to answer and sees what it got."""

import asyncio
import json
from contextlib import asynccontextmanager
from itertools import cycle, islice
from typing import NamedTuple
from uuid import uuid4

from aiohttp import web

from tests.perf.conversations import MODEL
from tests.proxy.clouds import chunk
from tests.support import free_port


class Stream(NamedTuple):
    """An answer with one word in each event."""

    events: int
    pause_seconds: float


class Backend:
    def __init__(self, url):
        self.url = url
        self.answer: bytes | Stream = b""
        self.last_body = b""

    async def handle(self, request):
        self.last_body = await request.read()
        if isinstance(self.answer, Stream):
            return await _stream(request, self.answer, *_parts_for(request.path))
        return web.Response(body=self.answer, content_type="application/json")


@asynccontextmanager
async def mock_backend():
    port = free_port()
    backend = Backend(f"http://127.0.0.1:{port}")
    application = web.Application(client_max_size=2**25)
    application.router.add_get("/health", _healthy)
    application.router.add_post("/{path:.*}", backend.handle)
    # A stream that is held open must end when its client leaves.
    runner = web.AppRunner(application, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", port).start()
        yield backend
    finally:
        await runner.cleanup()


async def _healthy(_):
    """vllm-router uses no backend without this."""
    return web.Response()


async def _stream(request, stream, content_type, start, word, end):
    response = web.StreamResponse(headers={"content-type": content_type})
    # LiteLLM ends a stream that says the same a hundred times in a row.
    words = cycle(map(word, (" word", " words")))
    await response.prepare(request)
    await response.write(start)
    for event in islice(words, stream.events):
        await response.write(event)
        await asyncio.sleep(stream.pause_seconds)
    await response.write(end)
    return response


def _parts_for(path):
    """The type of a stream, its start, a function from a word to its event, and its end."""
    name = uuid4().hex
    if path.endswith("/messages"):
        return "text/event-stream", *_in_messages(name, _named_event)
    if path.endswith("/invoke-with-response-stream"):
        return "application/vnd.amazon.eventstream", *_in_messages(name, chunk)
    end = _event(f"chatcmpl-{name}", {}, "stop") + b"data: [DONE]\n\n"
    return "text/event-stream", b"", lambda word: _event(f"chatcmpl-{name}", {"content": word}), end


def _in_messages(name, framed):
    message = {"id": f"msg_{name}", "type": "message", "role": "assistant", "model": MODEL, "content": []}
    start = (
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    )
    end = (
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}},
        {"type": "message_stop"},
    )
    return (
        b"".join(map(framed, start)),
        lambda word: framed({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": word}}),
        b"".join(map(framed, end)),
    )


def _named_event(event):
    return f"event: {event['type']}\ndata: {json.dumps(event, separators=(',', ':'))}\n\n".encode()


def _event(name, delta, finish=None):
    chunk = {
        "id": name,
        "object": "chat.completion.chunk",
        "created": 1767000000,
        "model": MODEL,
        "system_fingerprint": "fp_0",
        "choices": [{"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish}],
    }
    return f"data: {json.dumps(chunk, separators=(',', ':'))}\n\n".encode()
