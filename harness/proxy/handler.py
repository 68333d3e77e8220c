"""Takes one request in, and writes its answer out."""

import time
import traceback
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from typing import Any

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST

from harness.policy import Api, UnservedError
from harness.policy.serving.headers import joined
from harness.proxy.access import Access
from harness.proxy.backends import Backends
from harness.proxy.bodies import json_object, read_data
from harness.proxy.call import Call, Outcome, RefusedError
from harness.proxy.endpoints import find_endpoint, likely_api
from harness.proxy.errands import Errands
from harness.proxy.file import ProxyFile
from harness.proxy.routes import Routes
from harness.proxy.store import PatientStore
from harness.proxy.telemetry import Telemetry
from harness.proxy.turns import Turns


class Handler:
    def __init__(self, file: ProxyFile, store: PatientStore, backends: Backends, telemetry: Telemetry) -> None:
        self._file, self._backends, self._telemetry = file, backends, telemetry
        self._access, self._routes = Access(file), Routes(file)
        self._turns = Turns(file, self._routes, store, backends)
        self._errands = Errands(file, self._turns, store, backends)

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if request.path in ("/health", "/metrics") and request.method in ("GET", "HEAD"):
            return self._about_itself(request)
        outcome, headers = Outcome(), joined(request.headers)
        self._telemetry.open.inc()
        try:
            return await self._answer(request, headers, outcome)
        except UnservedError as error:
            return _error(error, outcome)
        except Exception as error:
            # Its message is left out, since that may quote the request.
            said = [f"routing-harness: internal {type(error).__name__}\n", *traceback.format_tb(error.__traceback__)]
            self._telemetry.log_problem("".join(said).rstrip().encode(errors="replace"))
            if outcome.first_byte is not None:
                return _broken_off(request, web.Response(), outcome)
            api = likely_api(request.path, headers)
            return _error(RefusedError(api, 500, "internal_error", "The proxy failed. Its log has more."), outcome)
        finally:
            self._telemetry.open.dec()
            self._telemetry.note(outcome)

    def _about_itself(self, request: web.BaseRequest) -> web.Response:
        if request.path == "/health":
            return web.json_response({"status": "ok"})
        try:
            self._access.check_host("openai-chat", joined(request.headers))
        except RefusedError as error:
            return _error(error, Outcome())
        return web.Response(body=self._telemetry.metrics(), headers={"content-type": CONTENT_TYPE_LATEST})

    async def _answer(self, request: web.BaseRequest, headers: dict[str, str], outcome: Outcome) -> web.StreamResponse:
        call = await self._taken_in(request, headers, outcome)
        way = self._routes.way_of(call)
        outcome.route = way.pattern
        try:
            pieces = await (self._turns if call.endpoint.has_history else self._errands).answer(call, way, outcome)
            reply = await anext(pieces)
        except UnservedError as error:
            raise self._attributed(call, error, outcome) from None
        call.data, call.body = b"", {}  # A stream may last for minutes, and a thousand may be open.
        async with aclosing(pieces):
            outcome.status, outcome.first_byte = reply.status, time.monotonic()
            if isinstance(reply.body, bytes):
                return _whole(reply.status, reply.headers, reply.body, outcome)
            response = web.StreamResponse(status=reply.status, headers=_stamped(reply.headers, outcome))
            return await _streamed(request, response, pieces, outcome)

    async def _taken_in(self, request: web.BaseRequest, headers: dict[str, str], outcome: Outcome) -> Call:
        path, query = request.path, request.rel_url.raw_query_string
        found = find_endpoint(request.method, path.removesuffix("/"))
        api: Api = (found and found[0].api) or likely_api(path, headers)
        outcome.client = self._access.client_of(api, headers, query)
        if headers.get("upgrade", "").lower() == "websocket":
            raise RefusedError(api, 426, "no_websocket", "The proxy has no WebSockets. Use HTTP.")
        if found is None:
            raise RefusedError(api, 404, "unknown_path", f"The proxy does not serve {request.method} {path[:200]}.")
        call = Call(request.method, api, headers, query, *found, client=outcome.client)
        outcome.endpoint = f"{api} {call.endpoint.kind}"
        self._backends.refuse_a_loop(call)
        if self._file.clients:
            call.constraints = self._file.clients[call.client].constraints
        call.data = await read_data(request, api, self._file.max_body_mib << 20)
        is_upload = call.endpoint.kind == "make" and (api == "gemini" or request.content_type.startswith("multipart/"))
        if call.endpoint.has_history or (call.data and not is_upload):
            call.body = json_object(call.data, api)
        return call

    def _attributed(self, call: Call, error: UnservedError, outcome: Outcome) -> UnservedError:
        """Notes whose error it is."""
        if failure := next((failure for failure in outcome.failures if failure.reply is error), None):
            outcome.backend, outcome.reason = failure.model, "backend_error"
            return self._backends.fit_to_show(call, error, failure)
        outcome.backend = "none"
        if error.decision:
            outcome.reason, outcome.explanation = error.decision.reason, error.decision.explanation
        elif outcome.failures:
            outcome.reason = "no_backend_answered"
        return error


async def _streamed(
    request: web.BaseRequest, response: web.StreamResponse, pieces: AsyncGenerator[Any, None], outcome: Outcome
) -> web.StreamResponse:
    try:
        await response.prepare(request)
        async for piece in pieces:
            await response.write(piece)
    except OSError:
        return _broken_off(request, response, outcome)
    outcome.ending = "whole"
    return response


def _broken_off(request: web.BaseRequest, response: web.StreamResponse, outcome: Outcome) -> web.StreamResponse:
    """A stream that broke must not look whole to the client."""
    if request.transport and not request.transport.is_closing():
        outcome.ending = "broken"
        request.transport.close()
    return response


def _error(error: UnservedError, outcome: Outcome) -> web.Response:
    if isinstance(error, RefusedError):
        outcome.reason = error.reason
    return _whole(error.status, error.headers, error.body, outcome)


def _whole(status: int, headers: Mapping[str, str], body: bytes, outcome: Outcome) -> web.Response:
    outcome.status, outcome.ending = status, "whole"
    return web.Response(status=status, headers=_stamped(headers, outcome), body=body)


def _stamped(headers: Mapping[str, str], outcome: Outcome) -> dict[str, str]:
    return {**headers, "x-routing-backend": outcome.backend, "x-routing-reason": outcome.reason}
