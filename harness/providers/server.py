"""The emulators over HTTP, in a thread of their own. This module needs the `http` extra."""

import asyncio
import logging
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError

from harness.providers.apis import APIS, api_at
from harness.providers.emulator import Providers, Response
from harness.providers.parts import Api, Json, RefusalError
from harness.providers.stored import endpoint_at

Result = TypeVar("Result")

MAX_BODY_BYTES = 32 * 1024 * 1024
_KEY_HEADERS = ("authorization", "x-api-key", "x-goog-api-key", "api-key")

_log = logging.getLogger("harness.providers")
# A gateway may probe a backend in another protocol, such as gRPC. It gets a 400, and that is no news.
_log.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))


class Server:
    def __init__(self, providers_for: Callable[[bytes], Providers]) -> None:
        """`providers_for` is given each request's body, so that one server can hold many conversations apart."""
        self._providers_for = providers_for
        self._runners: list[web.BaseRunner] = []
        self._urls: dict[str, str] = {}
        self._by_key: dict[tuple[str, int], dict[str, str]] = {}
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def url(self, backend: str, host: str = "127.0.0.1", port: int = 0, key: str = "") -> str:
        """Starts to listen for the backend, the first time. A port in use raises OSError.

        With a `key`, it takes only requests that have that, and may share its port with other such backends.
        """
        if backend not in self._urls:
            by_key = self._by_key.setdefault((host, port), {}) if port else {}
            beside = next(iter(by_key.values()), None)
            self._urls[backend] = self._urls[beside] if beside else self.wait_for(self._listen(by_key, host, port))
            by_key[key] = backend
        return self._urls[backend]

    def wait_for(self, work: Coroutine[Any, Any, Result]) -> Result:
        """Runs it on the server's loop."""
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def close(self) -> None:
        for runner in self._runners:
            self.wait_for(runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def before_event(self, number: int, response: Response) -> None:
        """A place to hold a stream up."""

    async def _listen(self, by_key: dict[str, str], host: str, port: int) -> str:
        application = web.Application(client_max_size=MAX_BODY_BYTES)
        application.router.add_route("*", "/{path:.*}", partial(self._handle, by_key))
        runner = web.AppRunner(application, access_log=None, logger=_log, shutdown_timeout=0.1)
        self._runners.append(runner)
        await runner.setup()
        await (site := web.TCPSite(runner, host, port)).start()
        return site.name.rpartition(":")[0] + f":{runner.addresses[0][1]}"

    async def _handle(self, by_key: dict[str, str], request: web.Request) -> web.StreamResponse:
        path = request.path.rstrip("/")
        if request.method in ("GET", "HEAD", "OPTIONS") and (path in ("", "/health") or path.endswith("/models")):
            models = [
                {"id": name, "object": "model", "created": 1, "owned_by": "routing-harness"} for name in by_key.values()
            ]
            return web.json_response(
                {"object": "list", "data": models} if path.endswith("/models") else {"status": "ok"}
            )
        api, beside = endpoint_at(request.method, path, dict(request.query)) or (api_at(path), None)
        try:
            if api is None or not (beside or request.method == "POST"):
                raise RefusalError("unknown-path", f"No such endpoint: {request.method} {path[:200]}", status=404)
            backend = _backend_for(request, by_key)
            data, body = await _body(request) if request.can_read_body or not beside else (b"", {})
            if beside:
                return web.json_response(beside(body, self._providers_for(data).desk(backend)))
        except RefusalError as refusal:
            return web.json_response(APIS[api or "openai-chat"].error(refusal, "openai"), status=refusal.status)
        stream = path.endswith(":streamGenerateContent") if api == "gemini" else body.get("stream") is True
        response = self._providers_for(data).handle(backend, api, body, stream=stream)
        if not response.status:
            return _hung_up(request, web.Response())
        if not response.is_stream:
            return web.json_response(response.payloads[0], status=response.status, headers=response.headers)
        return await self._stream(request, api, response)

    async def _stream(self, request: web.Request, api: Api, response: Response) -> web.StreamResponse:
        as_array = api == "gemini" and request.query.get("alt") != "sse"
        kind = "application/json" if as_array else "text/event-stream"
        stream = web.StreamResponse(headers={"content-type": kind, "cache-control": "no-cache"})
        with suppress(ConnectionError):
            await stream.prepare(request)
            for number, frame in enumerate(response.frames(api, as_array=as_array)):
                if number < len(response.payloads):
                    await self.before_event(number, response)
                await stream.write(frame)
        return _hung_up(request, stream) if response.is_cut else stream


def _backend_for(request: web.Request, by_key: dict[str, str]) -> str:
    given = [request.headers.get(name, "").removeprefix("Bearer ") for name in _KEY_HEADERS]
    for key in (*given, request.query.get("key", ""), ""):
        if key in by_key:
            return by_key[key]
    raise RefusalError("unknown-key", "Incorrect API key provided.", status=401, code="invalid_api_key")


async def _body(request: web.Request) -> tuple[bytes, Json]:
    too_large = RefusalError("too-large", f"The request is over the limit of {MAX_BODY_BYTES >> 20} MiB.", status=413)
    if (request.content_length or 0) > MAX_BODY_BYTES:
        raise too_large
    try:
        body = msgspec.json.decode(data := await request.read(), type=dict)
    except web.HTTPRequestEntityTooLarge:
        raise too_large from None
    except (ValueError, RecursionError, web.RequestPayloadError) as error:
        raise RefusalError("malformed", f"The request body is not a valid JSON object: {error}") from None
    return data, body


def _hung_up(request: web.Request, response: web.StreamResponse) -> web.StreamResponse:
    if request.transport:
        request.transport.close()
    return response
