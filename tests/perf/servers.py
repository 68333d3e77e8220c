"""The mock backend and the yardstick, each a process: `python -m tests.perf.servers backend|bare PORT [URL]`."""

import asyncio
import json
import sys
from itertools import cycle, islice
from uuid import uuid4

import aiohttp
from aiohttp import web

_HEAD = {"object": "chat.completion.chunk", "created": 1767000000, "model": "mock", "system_fingerprint": "fp_0"}


def _event(name, delta, finish=None):
    choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish}
    return f"data: {json.dumps({'id': name, **_HEAD, 'choices': [choice]}, separators=(',', ':'))}\n\n".encode()


async def backend(request):
    """Each answer makes a new call, unless `metadata` has one.

    A stream has `max_tokens` events, `seed` milliseconds apart.
    """
    body, name = await request.json(), f"chatcmpl-{uuid4().hex}"
    if issued := body.get("metadata"):
        choice = {"index": 0, "message": json.loads(issued["answer"]), "finish_reason": "tool_calls"}
        return web.json_response({"id": name, **_HEAD, "object": "chat.completion", "choices": [choice]})
    if not body.get("stream"):
        call = {"id": f"call_{uuid4().hex}", "type": "function", "function": {"name": "shell", "arguments": "{}"}}
        choice = {"index": 0, "message": {"role": "assistant", "tool_calls": [call]}, "finish_reason": "tool_calls"}
        usage = {"prompt_tokens": 25_000, "completion_tokens": 20, "total_tokens": 25_020}
        return web.json_response(
            {"id": name, **_HEAD, "object": "chat.completion", "choices": [choice], "usage": usage}
        )
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    # LiteLLM ends a stream that says the same a hundred times in a row.
    words = cycle(_event(name, {"content": word}) for word in (" word", " words"))
    await response.prepare(request)
    for word in islice(words, body["max_tokens"]):
        await response.write(word)
        await asyncio.sleep(body["seed"] / 1000)
    await response.write(_event(name, {}, "stop") + b"data: [DONE]\n\n")
    return response


def bare(url):
    """Reads nothing of what it passes on."""

    async def connections(application):
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as application["session"]:
            yield

    async def handle(request):
        session, headers = request.app["session"], {"content-type": "application/json"}
        async with session.post(url + request.path, data=await request.read(), headers=headers) as got:
            response = web.StreamResponse(status=got.status, headers={"content-type": got.content_type})
            await response.prepare(request)
            async for chunk in got.content.iter_any():
                await response.write(chunk)
        return response

    return handle, connections


if __name__ == "__main__":
    kind, port, *url = sys.argv[1:]
    application, handler = web.Application(client_max_size=2**25), backend
    if kind == "bare":
        handler, context = bare(*url)
        application.cleanup_ctx.append(context)
    application.router.add_post("/v1/chat/completions", handler)
    web.run_app(
        application, host="127.0.0.1", port=int(port), access_log=None, print=None, backlog=2048, shutdown_timeout=0.1
    )
