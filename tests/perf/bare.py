"""The yardstick, an aiohttp proxy that reads nothing of what it passes on: `python -m tests.perf.bare PORT URL`."""

import sys

import aiohttp
from aiohttp import web

_SESSION = web.AppKey("session", aiohttp.ClientSession)


def _application(url):
    async def connections(application):
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as application[_SESSION]:
            yield

    async def handle(request):
        session = request.app[_SESSION]
        headers = {"content-type": "application/json"}
        async with session.post(url + request.path, data=await request.read(), headers=headers) as got:
            response = web.StreamResponse(status=got.status, headers={"content-type": got.content_type})
            await response.prepare(request)
            async for chunk in got.content.iter_any():
                await response.write(chunk)
        return response

    application = web.Application(client_max_size=2**25)
    application.cleanup_ctx.append(connections)
    application.router.add_post("/{path:.*}", handle)
    return application


if __name__ == "__main__":
    port = int(sys.argv[1])
    web.run_app(
        _application(sys.argv[2]), host="127.0.0.1", port=port, access_log=None, print=None, shutdown_timeout=0.1
    )
