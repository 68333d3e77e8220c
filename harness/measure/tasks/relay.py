"""The server that a program takes for its provider. Each run of a program has one, with a key that only it is told."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web

from harness.measure.tasks.answers import RelayedAnswer, error_response
from harness.measure.tasks.meter import Meter
from harness.measure.tasks.requests import Incoming, for_the_arm
from harness.policy import UnservedError, api_error, credentials_in, joined_headers
from harness.proxy.bodies import Uploads
from harness.proxy.endpoints import find_endpoint, likely_api

_MAX_BODY_BYTES = 256 * 1024 * 1024
_MAX_HEADER_BYTES = 64 * 1024
_POLL_SECONDS = 0.02
# aiohttp would print a traceback for each request that is not HTTP.
_silent = logging.Logger("silent", logging.CRITICAL + 1)


class Relay:
    def __init__(self, meter: Meter, keys: list[str]) -> None:
        """`keys` are taken out of all that the program is sent."""
        self.key = f"relay-{secrets.token_hex(16)}"
        self._meter = meter
        self._keys = keys
        self._open: set[asyncio.Task[web.StreamResponse]] = set()
        self._stopped_by: Exception | None = None

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[str]:
        """Gives its URL. Unless the block raises, the answers that are under way are then read to their end."""
        server = web.Server(
            self._handle, auto_decompress=False, max_field_size=_MAX_HEADER_BYTES, access_log=None, logger=_silent
        )
        runner = web.ServerRunner(server, shutdown_timeout=_POLL_SECONDS)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            yield f"http://127.0.0.1:{runner.addresses[0][1]}"
            await self.serve_until(lambda: not self._open)
        finally:
            for task in self._open:
                task.cancel()
            await asyncio.gather(*self._open, return_exceptions=True)
            await runner.cleanup()

    async def serve_until(self, is_over: Callable[[], bool]) -> None:
        """Raises whatever stops the run, such as a cap or an arm that cannot be reached."""
        while not (self._stopped_by or is_over()):
            await asyncio.sleep(_POLL_SECONDS)
        if self._stopped_by:
            raise self._stopped_by

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        try:
            incoming = await self._read(request)
            forwarding = asyncio.create_task(self._forward(request, incoming))
            self._open.add(forwarding)
            forwarding.add_done_callback(self._open.discard)
            return await forwarding
        except UnservedError as error:
            return error_response(error)

    async def _read(self, request: web.BaseRequest) -> Incoming:
        """Raises `UnservedError`."""
        headers = joined_headers(request.headers)
        found = find_endpoint(request.method, request.path.removesuffix("/"))
        api = found.endpoint.api if found and found.endpoint.api else likely_api(request.path, headers)
        if not any(map(self._is_its_key, [*credentials_in(headers).values(), request.query.get("key", "")])):
            message = (
                "The relay of `measure` takes only the key in OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY."
            )
            raise api_error(api, 401, "invalid_api_key", message)
        if headers.get("upgrade", "").lower() == "websocket":
            # Codex falls back to HTTP at once only for this status.
            raise api_error(api, 426, "no_websocket", "The relay has no WebSockets. Use HTTP.")
        if found is None:
            message = f"The relay does not serve {request.method} {request.path[:200]}."
            raise api_error(api, 404, "unknown_path", message)
        data = await Uploads().read(request, api, _MAX_BODY_BYTES)
        return Incoming(api, request.method, found, list(request.query.items()), headers, data)

    def _is_its_key(self, credential: str) -> bool:
        without_scheme = credential.rpartition(" ")[2]
        return without_scheme.isascii() and secrets.compare_digest(without_scheme, self.key)

    async def _forward(self, request: web.BaseRequest, incoming: Incoming) -> web.StreamResponse:
        """Raises `UnservedError`."""
        outgoing, adds_usage = for_the_arm(incoming, self._meter.client, self._meter.mark)
        answer = RelayedAnswer(request, incoming.api, self._keys, hides_usage=adds_usage)
        try:
            if outgoing.is_billed:
                await self._meter.send(outgoing, incoming.body(), answer)
            else:
                await self._meter.pass_on(outgoing, answer)
        except Exception as error:
            # aiohttp would only answer 500, and the task would count as unsolved.
            self._stopped_by = self._stopped_by or error
        return answer.response()
