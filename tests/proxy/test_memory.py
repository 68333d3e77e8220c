"""Memory follows the requests that are open, whatever their answers are."""

import asyncio
import json
from contextlib import suppress

import httpx
import psutil
import pytest
from aiohttp import web

from tests.proxy.world import WORD, client_of, proxy_file, running
from tests.support import free_port

pytestmark = pytest.mark.long

MEGABYTES, REQUESTS = 5, 30
LARGE = json.dumps({"model": "m", "messages": [{"role": "user", "content": "x" * (MEGABYTES << 20)}]}).encode()
CHAT = "/v1/chat/completions"


def _refuses(status):
    return lambda _: web.json_response({"error": {"message": "No."}}, status=status, headers={"retry-after": "0"})


def _drops(request):
    request.transport.close()
    return web.Response()


def _speaks_no_http(request):
    request.transport.write(b"This is no HTTP.\r\n\r\n")
    return _drops(request)


async def _breaks_its_stream(request):
    await (stream := web.StreamResponse()).prepare(request)
    await stream.write(WORD)
    request.transport.close()
    return stream


CASES = {
    "429": (_refuses(429), CHAT, LARGE),
    "400": (_refuses(400), CHAT, LARGE),
    "embeddings": (_refuses(400), "/v1/embeddings", LARGE),
    "unreachable": (None, CHAT, LARGE),
    "dropped": (_drops, CHAT, LARGE),
    "no-http": (_speaks_no_http, CHAT, LARGE),
    "no-tls": (_drops, CHAT, LARGE),
    "timed-out": (lambda _: asyncio.sleep(60), CHAT, LARGE),
    "broken-stream": (_breaks_its_stream, CHAT, LARGE),
    "client-leaves": (lambda _: asyncio.sleep(60), CHAT, LARGE),
    "no-json": (None, CHAT, LARGE[:-1]),
    "malformed": (None, "/v1/responses", LARGE),
}


@pytest.mark.parametrize("case", CASES)
def test_requests_that_were_not_served_leave_nothing_behind(world, case):
    answer, path, body = CASES[case]
    backend = world.scripted("east", answer) if answer else {"east": {"url": f"http://127.0.0.1:{free_port()}"}}
    if case == "no-tls":
        backend["east"]["url"] = backend["east"]["url"].replace("http", "https")
    settings = {"timeout_seconds": 0.1} if case == "timed-out" else {}
    timeout = httpx.Timeout(60, read=0.1 if case == "client-leaves" else 60)
    with running(proxy_file(world.folder, backend, **settings)) as process, client_of(process.url) as client:
        sizes = []
        for _ in range(REQUESTS):
            with suppress(httpx.TransportError):
                assert client.post(path, content=body, timeout=timeout).status_code >= 400
            world.seen.clear()
            sizes.append(psutil.Process(process.pid).memory_info().rss >> 20)
    assert max(sizes) - sizes[0] < MEGABYTES * REQUESTS / 2
