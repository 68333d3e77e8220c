"""The emulators over HTTP, in a thread of their own. This module needs the `http` extra."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError

from harness.providers.apis import APIS
from harness.providers.emulator import Providers, Response
from harness.providers.pacing import Pacing
from harness.providers.parts import Api, Json, RefusalError, cut_in_a_character
from harness.providers.platforms import platform_for
from harness.providers.platforms.direct import Platform
from harness.providers.platforms.request import PlatformRequest, Unwrapped

Result = TypeVar("Result")

MAX_BODY_BYTES = 32 * 1024 * 1024
_POLL_SECONDS = 0.02

_log = logging.getLogger("harness.providers")
# A gateway may probe a backend in another protocol, such as gRPC. It gets a 400, which is not worth logging.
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
        """Runs the coroutine on the server's loop."""
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def close(self) -> None:
        for runner in self._runners:
            self.wait_for(runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def before_event(self, number: int, response: Response) -> None:
        """A subclass may override this to delay a stream before an event."""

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
        platform = platform_for(_described(request))
        try:
            platform.route()
            data = await _read(request)
            backend = _backend_for(platform, data, by_key)
            body = _parsed(data) if data or not platform.handler else {}
            providers = self._providers_for(data)
            inner = _admitted(platform, body, providers, backend)
            if platform.handler:
                return web.json_response(platform.handler(inner.body, providers.context(backend)))
        except RefusalError as refusal:
            return _whole(platform, platform.refuse(refusal))
        script = providers.script
        response = providers.handle(
            backend, platform.api, inner.body, stream=inner.stream, headers=inner.headers, model=platform.model_in_path
        )
        if script.delay_seconds:
            await asyncio.sleep(script.delay_seconds)
        if response.stall == "before_answer":
            await _hang(request, script.pacing)
        if not response.status:
            return _hung_up(request, web.Response())
        response = platform.wrap(response)
        if not response.is_stream:
            return _whole(platform, response)
        return await self._stream(request, platform, response, script.pacing)

    async def _stream(
        self, request: web.Request, platform: Platform, response: Response, pacing: Pacing
    ) -> web.StreamResponse:
        kind, frames = platform.frames(response)
        stream = web.StreamResponse(headers={"content-type": kind, "cache-control": "no-cache"} | response.headers)
        stalls_at = _last_piece(platform.api, response) if response.stall else None
        with suppress(ConnectionError):
            await stream.prepare(request)
            for number, frame in enumerate(frames):
                if number < len(response.payloads):
                    await self.before_event(number, response)
                if number == stalls_at and response.stall == "endless":
                    await _write_until_the_client_leaves(request, stream, frames[number - 1], pacing)
                elif number == stalls_at and response.stall == "before_last_output":
                    await _wait_until_the_client_has_output(request, pacing)
                await _write_in_pieces(stream, frame)
        return _hung_up(request, stream) if response.is_cut else stream


def _last_piece(api: Api, response: Response) -> int:
    """The index of the stream's last delta. The event that ends a block counts as output too, but is no delta."""
    outputs = [number for number, event in enumerate(response.payloads) if APIS[api].is_output(event)]
    pieces = [number for number in outputs if str(response.payloads[number].get("type", "delta")).endswith("delta")]
    return max(pieces or outputs, default=0)


@contextmanager
def _stalled(pacing: Pacing) -> Iterator[None]:
    pacing.stalled += 1
    try:
        yield
    finally:
        pacing.stalled -= 1


def _is_wanted(request: web.Request, pacing: Pacing) -> bool:
    return request.transport is not None and not (request.transport.is_closing() or pacing.client_is_done)


async def _hang(request: web.Request, pacing: Pacing) -> None:
    with _stalled(pacing):
        while _is_wanted(request, pacing):
            await asyncio.sleep(_POLL_SECONDS)


async def _wait_until_the_client_has_output(request: web.Request, pacing: Pacing) -> None:
    deadline = time.monotonic() + pacing.patience_seconds
    while _is_wanted(request, pacing) and not (pacing.client_has_output or pacing.was_held_back):
        await asyncio.sleep(_POLL_SECONDS)
        pacing.was_held_back |= not pacing.client_has_output and time.monotonic() > deadline


async def _write_until_the_client_leaves(
    request: web.Request, stream: web.StreamResponse, frame: bytes, pacing: Pacing
) -> None:
    """A router may notice only at its next write that the client has left, so the model must go on writing."""
    deadline = time.monotonic() + pacing.patience_seconds
    with _stalled(pacing):
        while _is_wanted(request, pacing) and not pacing.was_held_back:
            await stream.write(frame)
            await asyncio.sleep(_POLL_SECONDS)
            pacing.was_held_back |= not pacing.client_has_output and time.monotonic() > deadline


async def _write_in_pieces(stream: web.StreamResponse, frame: bytes) -> None:
    """A network cuts a stream anywhere. The pause keeps the pieces from being read as one."""
    first, *rest = cut_in_a_character(frame)
    await stream.write(first)
    for piece in rest:
        await asyncio.sleep(_POLL_SECONDS)
        await stream.write(piece)


def _described(request: web.Request) -> PlatformRequest:
    raw_path, _, raw_query = request.raw_path.partition("?")
    headers = {name.lower(): request.headers.getall(name) for name in request.headers}
    return PlatformRequest(method=request.method, raw_path=raw_path, raw_query=raw_query, header_values=headers)


def _backend_for(platform: Platform, data: bytes, by_key: dict[str, str]) -> str:
    for key, backend in by_key.items():
        if key and platform.has_key(key, data):
            return backend
    if "" in by_key:
        return by_key[""]
    raise RefusalError("unknown-key", "Incorrect API key provided.", status=401, code="invalid_api_key")


async def _read(request: web.Request) -> bytes:
    too_large = RefusalError("too-large", f"The request is over the limit of {MAX_BODY_BYTES >> 20} MiB.", status=413)
    if (request.content_length or 0) > MAX_BODY_BYTES:
        raise too_large
    try:
        return await request.read()
    except web.HTTPRequestEntityTooLarge:
        raise too_large from None
    except web.RequestPayloadError as error:
        raise _malformed(error) from None


def _parsed(data: bytes) -> Json:
    try:
        return msgspec.json.decode(data, type=dict)
    except (ValueError, RecursionError) as error:
        raise _malformed(error) from None


def _malformed(error: Exception) -> RefusalError:
    return RefusalError("malformed", f"The request body is not a valid JSON object: {error}")


def _admitted(platform: Platform, body: Json, providers: Providers, backend: str) -> Unwrapped:
    inner = platform.unwrap(body)
    try:
        platform.check(body, inner, providers.context(backend).backend)
    except RefusalError as refusal:
        # The journal holds only the requests for a model's answer.
        if not platform.handler:
            providers.note_refusal(backend, platform.api, inner.body, inner.headers, refusal)
        raise
    return inner


def _whole(platform: Platform, response: Response) -> web.Response:
    headers = {"content-type": "application/json; charset=utf-8"} | response.headers
    return web.Response(body=platform.body_of(response), status=response.status, headers=headers)


def _hung_up(request: web.Request, response: web.StreamResponse) -> web.StreamResponse:
    if request.transport:
        request.transport.close()
    return response
