"""Takes one request in, and writes its answer out."""

import asyncio
import socket
import struct
import time
import traceback
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import aclosing, suppress
from functools import partial

from aiohttp import HttpVersion11, web
from prometheus_client import CONTENT_TYPE_LATEST

from harness.policy import Api, Reply, UnservedError, api_error, joined_headers
from harness.proxy.access import Access
from harness.proxy.backends import Backends
from harness.proxy.bodies import Uploads
from harness.proxy.call import Call, Outcome
from harness.proxy.contents import read_contents
from harness.proxy.endpoints import find_endpoint, likely_api, with_opened
from harness.proxy.file import ProxyFile
from harness.proxy.router import Router
from harness.proxy.telemetry import Telemetry


class Handler:
    def __init__(self, file: ProxyFile, router: Router, backends: Backends, telemetry: Telemetry) -> None:
        self._file = file
        self._router = router
        self._backends = backends
        self._telemetry = telemetry
        self._access = Access(file)
        self._endpoints = with_opened(file.paths)
        self.uploads = Uploads(file.max_body_mib << 20)

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if request.path in ("/health", "/metrics") and request.method in ("GET", "HEAD"):
            return self._about_itself(request)
        outcome = Outcome()
        self._telemetry.open.inc()
        try:
            reply = await self._reply_to(await self._read(request, outcome), outcome)
            # A joined list of models is no one backend's, and has had their keys taken out.
            is_a_backends = outcome.backend in self._file.backends
            without_key = partial(self._backends.without_key, outcome.backend) if is_a_backends else bytes
            return await _write(request, reply, outcome, without_key)
        except UnservedError as error:
            return _write_error(error, outcome)
        except Exception as error:
            return self._crashed(request, error, outcome)
        finally:
            self._telemetry.open.dec()
            self._telemetry.note(outcome)

    async def _read(self, request: web.BaseRequest, outcome: Outcome) -> Call:
        """Whatever can refuse a request without its body comes first."""
        headers = joined_headers(request.headers)
        found = find_endpoint(request.method, request.path.removesuffix("/"), self._endpoints)
        api: Api = (found and found.endpoint.api) or likely_api(request.path, headers)
        caller = self._access.admit(api, headers, request.rel_url.raw_query_string)
        outcome.client = caller.client
        if headers.get("upgrade", "").lower() == "websocket":
            raise api_error(api, 426, "no_websocket", "The proxy has no WebSockets. Use HTTP.")
        if found is None:
            raise api_error(
                api, 404, "unknown_path", f"The proxy does not serve {request.method} {request.path[:200]}."
            )
        call = Call(request.method, api, caller.headers, caller.query, found.endpoint, found.path, client=caller.client)
        outcome.endpoint = f"{api} {call.endpoint.kind}"
        self._backends.refuse_a_loop(call)
        if self._file.clients:
            call.constraints = self._file.clients[call.client].constraints
        call.data = await self.uploads.read(request, api)
        # To Gemini, a plain slash would start the path of another resource.
        call.quotes_slashes = api == "gemini" or "%2f" in request.rel_url.raw_path.lower()
        is_form = request.content_type.startswith("multipart/")
        await read_contents(call, is_form=is_form, checks_ids=bool(self._file.clients))
        return call

    async def _reply_to(self, call: Call, outcome: Outcome) -> Reply:
        try:
            return await self._router.serve(call, outcome)
        except UnservedError as error:
            outcome.backend = error.failure.model if error.failure else "none"
            if error.decision:
                outcome.explanation = error.decision.explanation
            if error.failure and error.failure.opening:
                outcome.reason = error.reason
                status, headers, opening = error.failure.opening
                return Reply(status=status, headers=headers, body=_broken_after(opening))
            if error.failure:
                raise self._backends.error_for_the_client(call, error.failure) from None
            raise
        finally:
            # A stream may last for minutes, and a thousand may be open.
            call.data = b""
            call.body = {}
            call.batch = None

    def _about_itself(self, request: web.BaseRequest) -> web.Response:
        if request.path == "/health":
            return web.json_response({"status": "ok"})
        try:
            self._access.check_host("openai-chat", joined_headers(request.headers))
        except UnservedError as error:
            return _write_error(error, Outcome())
        return web.Response(body=self._telemetry.metrics(), headers={"content-type": CONTENT_TYPE_LATEST})

    def _crashed(self, request: web.BaseRequest, error: Exception, outcome: Outcome) -> web.StreamResponse:
        # The error's message is left out, since that may quote the request.
        said = [f"routing-harness: internal {type(error).__name__}\n", *traceback.format_tb(error.__traceback__)]
        self._telemetry.log_problem("".join(said).rstrip().encode(errors="replace"))
        if outcome.first_byte is not None:
            return _break_off(request, web.Response(), outcome)
        api = likely_api(request.path, request.headers)
        return _write_error(api_error(api, 500, "internal_error", "The proxy failed. Its log has more."), outcome)


async def _write(
    request: web.BaseRequest, reply: Reply, outcome: Outcome, without_key: Callable[[bytes], bytes]
) -> web.StreamResponse:
    outcome.status = reply.status
    outcome.first_byte = time.monotonic()
    if isinstance(reply.body, bytes):
        return _write_whole(reply.status, reply.headers, without_key(reply.body), outcome)
    async with aclosing(reply.body) as pieces:
        response = web.StreamResponse(status=reply.status, headers=_stamped(reply.headers, outcome))
        try:
            await response.prepare(request)
            async for piece in pieces:
                await response.write(without_key(piece))
        except OSError:
            return _break_off(request, response, outcome)
    outcome.ending = "whole"
    return response


async def _broken_after(opening: bytes) -> AsyncIterator[bytes]:
    """Clients retry a 502 more often than they do a stream that broke."""
    yield opening
    raise ConnectionError


def _break_off(request: web.BaseRequest, response: web.StreamResponse, outcome: Outcome) -> web.StreamResponse:
    """A stream that broke must not look whole to the client."""
    if request.transport and not request.transport.is_closing():
        outcome.ending = "broken"
        if request.version < HttpVersion11:
            _reset(request.transport)  # In HTTP/1.0, a connection that closes cleanly is how an answer ends.
        request.transport.close()
    return response


def _reset(transport: asyncio.BaseTransport) -> None:
    """Makes the close of its connection a reset."""
    with suppress(OSError):
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def _write_error(error: UnservedError, outcome: Outcome) -> web.Response:
    outcome.reason = error.reason
    return _write_whole(error.status, error.headers, error.body, outcome)


def _write_whole(status: int, headers: Mapping[str, str], body: bytes, outcome: Outcome) -> web.Response:
    outcome.status = status
    outcome.ending = "whole"
    return web.Response(status=status, headers=_stamped(headers, outcome), body=body)


def _stamped(headers: Mapping[str, str], outcome: Outcome) -> dict[str, str]:
    stamped = {**headers, "x-routing-backend": outcome.backend, "x-routing-reason": outcome.reason}
    if outcome.edits:
        stamped["x-routing-edits"] = ", ".join(outcome.edits)
    return stamped
