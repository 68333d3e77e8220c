"""The mock backend. It runs in the benchmark's own process, which tells it what to answer and sees what it got."""

import asyncio
import json
from contextlib import asynccontextmanager
from itertools import cycle, islice
from typing import NamedTuple
from uuid import uuid4

from aiohttp import web

from tests.perf.conversations import MODEL
from tests.support import free_port


class Stream(NamedTuple):
    """An answer in Chat, with one word in each event."""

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
            return await _stream(request, self.answer)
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


async def _stream(request, stream):
    name = f"chatcmpl-{uuid4().hex}"
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    # LiteLLM ends a stream that says the same a hundred times in a row.
    words = cycle(_event(name, {"content": word}) for word in (" word", " words"))
    await response.prepare(request)
    for word in islice(words, stream.events):
        await response.write(word)
        await asyncio.sleep(stream.pause_seconds)
    await response.write(_event(name, {}, "stop") + b"data: [DONE]\n\n")
    return response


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
