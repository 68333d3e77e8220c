"""A gateway that passes the gate: it picks a backend at random, and the guard keeps that from breaking anything.

    python protected.py --port 4000 east=http://127.0.0.1:9101 west=http://127.0.0.1:9102

It is an example to copy. It checks no keys and passes the client's on, so keep it on loopback until it does.
"""

import argparse
import os
import random
from collections.abc import AsyncIterator
from contextlib import aclosing

import aiohttp
from aiohttp import web

from harness.policy import Api, AsyncGuard, Dispatch, RedisStore, UnservedError

PATHS: dict[str, Api] = {
    "/v1/chat/completions": "openai-chat",
    "/v1/responses": "openai-responses",
    "/v1/messages": "anthropic-messages",
    "/v1/models/{call}": "gemini",
    "/v1beta/models/{call}": "gemini",
}
KEYS = ("authorization", "x-api-key", "x-goog-api-key")


class Gateway:
    def __init__(self, backends: dict[str, str], redis_url: str | None = None) -> None:
        self.backends = backends
        self.guard = AsyncGuard(list(backends), store=RedisStore(redis_url) if redis_url else None)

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
            answer = await self.serve(PATHS[request.match_info.route.resource.canonical], request, await request.json())
        except (UnservedError, ValueError) as error:
            failure = {"type": "error", "error": {"type": "gateway_error", "message": str(error)}}
            return web.json_response(failure, status=getattr(error, "status", 400))
        if isinstance(answer, bytes):
            return web.Response(body=answer, content_type="application/json")
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        async with aclosing(answer):
            try:
                await response.prepare(request)
                async for chunk in answer:
                    await response.write(chunk)
            except OSError:
                request.protocol.force_close()  # A stream that broke must not look whole to the client.
        return response

    async def serve(self, api: Api, request: web.Request, body: dict) -> bytes | AsyncIterator[bytes]:
        proposal = random.choice(list(self.backends))  # Your routing algorithm goes here.
        return await self.guard.serve(api, request.headers, body, lambda it: self.send(request, it), proposal=proposal)

    async def send(self, request: web.Request, attempt: Dispatch) -> bytes | AsyncIterator[bytes]:
        """A ConnectionError makes the guard try again, or elsewhere. A refusal goes straight to the client."""
        headers = attempt.headers | {name: request.headers[name] for name in KEYS if name in request.headers}
        url = self.backends[attempt.model] + request.raw_path
        try:
            response = await self.session.post(url, json=attempt.body, headers=headers, allow_redirects=False)
            if response.status == 200 and response.content_type == "text/event-stream":
                return chunks_of(response)
            body = await response.read()
        except aiohttp.ClientError as error:
            raise ConnectionError(error) from None
        if response.status == 429 or response.status >= 500:
            raise ConnectionError(f"status {response.status}")
        if response.status != 200:
            raise UnservedError(response.status, body.decode(errors="replace"))
        return body


async def chunks_of(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    async with response:
        try:
            async for chunk in response.content.iter_any():
                yield chunk
        except aiohttp.ClientError as error:
            raise ConnectionError(error) from None


def main(kind: type[Gateway] = Gateway) -> None:
    parser = argparse.ArgumentParser(description="Set REDIS_URL to share memory between replicas.")
    parser.add_argument("--port", type=int, default=4000)
    parser.add_argument("backends", nargs="+", metavar="NAME=URL")
    options = parser.parse_args()
    gateway = kind(dict(backend.split("=", 1) for backend in options.backends), os.environ.get("REDIS_URL"))
    web.run_app(gateway.application(), host="127.0.0.1", port=options.port, access_log=None, shutdown_timeout=1)


if __name__ == "__main__":
    main()
