"""A short gateway on `AsyncGuard`, into which wrong.py plants its faults."""

import argparse
from collections.abc import AsyncIterator
from contextlib import aclosing
from functools import partial
from typing import Any

import aiohttp
from aiohttp import web

from harness.policy import Api, AsyncGuard, Dispatch, Reply, UnservedError

PATHS: dict[str, Api] = {
    "/v1/chat/completions": "openai-chat",
    "/v1/responses": "openai-responses",
    "/v1/messages": "anthropic-messages",
    "/v1/models/{call}": "gemini",
    "/v1beta/models/{call}": "gemini",
}
KEYS = ("authorization", "x-api-key", "x-goog-api-key")


class Gateway:
    def __init__(self, backends: dict[str, str]) -> None:
        self.backends = backends
        self.guard = AsyncGuard(list(backends))

    def application(self) -> web.Application:
        application = web.Application(client_max_size=32 * 1024 * 1024)
        application.add_routes(web.post(path, self.handle) for path in PATHS)
        application.cleanup_ctx.append(self.connections)
        return application

    async def connections(self, _: web.Application) -> AsyncIterator[None]:
        timeout = aiohttp.ClientTimeout(sock_connect=5, sock_read=600)
        async with aiohttp.ClientSession(timeout=timeout, cookie_jar=aiohttp.DummyCookieJar()) as self.session:
            yield

    async def handle(self, request: web.Request) -> web.StreamResponse:
        try:
            body = await request.json()
        except (ValueError, RecursionError):
            body = None  # The guard refuses it in the API's own shape.
        try:
            reply = await self.serve(PATHS[request.match_info.route.resource.canonical], request, body)
        except UnservedError as error:
            return web.Response(status=error.status, headers=error.headers, body=error.body)
        response = web.StreamResponse(status=reply.status, headers=reply.headers)
        async with aclosing(reply.body) as chunks:
            try:
                await response.prepare(request)
                async for chunk in chunks:
                    await response.write(chunk)
            except OSError:
                request.protocol.force_close()  # A stream that broke must not look whole to the client.
        return response

    async def serve(self, api: Api, request: web.Request, body: Any) -> Reply:
        model = request.match_info["call"].partition(":")[0] if api == "gemini" else None
        send = partial(self.send, request)
        return await self.guard.serve(api, request.headers, body, send, proposal=self.propose(), requested_model=model)

    def propose(self) -> str | list[str]:
        return list(self.backends)

    async def send(self, request: web.Request, attempt: Dispatch) -> Reply:
        headers = attempt.headers | {name: request.headers[name] for name in KEYS if name in request.headers}
        url = self.backends[attempt.model] + request.raw_path
        got = await self.session.post(url, json=attempt.body, headers=headers, allow_redirects=False)
        return Reply(status=got.status, headers=got.headers, body=got.content.iter_any(), close=got.close)


def main(kind: type[Gateway] = Gateway) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--port", type=int, default=4000)
    parser.add_argument("backends", nargs="+", metavar="NAME=URL")
    options = parser.parse_args()
    gateway = kind(dict(backend.split("=", 1) for backend in options.backends))
    web.run_app(gateway.application(), host="127.0.0.1", port=options.port, access_log=None, shutdown_timeout=1)
