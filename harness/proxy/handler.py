"""Takes one request in, and writes its answer out."""

import asyncio
import re
import socket
import struct
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import aclosing, suppress

from aiohttp import HttpVersion11, web

from harness.policy import Api, Reply, UnservedError, api_error, joined_headers
from harness.proxy.access import preflight
from harness.proxy.billing import bill_for
from harness.proxy.bodies import Uploads
from harness.proxy.call import Call, Outcome
from harness.proxy.contents import read_contents
from harness.proxy.endpoints import find_endpoint, likely_api
from harness.proxy.setup import Setup
from harness.proxy.status import STATUS_PATHS, status_page
from harness.proxy.telemetry import Telemetry, crash_report

_TRACEPARENT = re.compile(r"[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")
_MAX_MODEL_LENGTH = 200


class Handler:
    def __init__(self, setup: Setup, telemetry: Telemetry) -> None:
        self.setup = setup
        self.is_stopping = False
        self.open_requests = 0
        self.uploads = Uploads()
        self._telemetry = telemetry
        telemetry.metrics.open.set_function(lambda: self.open_requests)

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        setup = self.setup
        headers = joined_headers(request.headers)
        if request.path in STATUS_PATHS and request.method in ("GET", "HEAD"):
            return await self._about_itself(setup, request.path, headers)
        outcome = Outcome(cors=setup.access.cors(headers))
        if outcome.cors and request.method == "OPTIONS":
            return web.Response(status=204, headers=outcome.cors | preflight(headers))
        if traceparent := _TRACEPARENT.match(headers.get("traceparent", "")):
            outcome.traceparent = traceparent[0]
        self.open_requests += 1
        try:
            reply = await _reply_to(setup, await self._read(setup, request, headers, outcome), outcome)
            # A joined list of models is no one backend's, and has had their keys taken out.
            is_a_backends = outcome.backend in setup.file.backends
            without_key = setup.backends.hiding_of(outcome.backend).in_an_answer if is_a_backends else bytes
            return await _write(request, reply, outcome, without_key)
        except UnservedError as error:
            return _write_error(error, outcome, is_last=self.is_stopping)
        except Exception as error:
            return self._crashed(request, error, outcome)
        finally:
            self.open_requests -= 1
            if outcome.is_billed:
                backend = setup.file.backends[outcome.backend]
                outcome.bill = bill_for(outcome.receipt.usage, backend.model or outcome.model, backend.prices_of)
            self._telemetry.note(outcome)

    async def _read(self, setup: Setup, request: web.BaseRequest, headers: dict[str, str], outcome: Outcome) -> Call:
        """Whatever can refuse a request without its body comes first."""
        file = setup.file
        found = find_endpoint(request.method, request.path.removesuffix("/"), setup.endpoints)
        api: Api = (found and found.endpoint.api) or likely_api(request.path, headers)
        takes_a_pass = found is not None and found.endpoint.is_geminis_upload
        caller = setup.access.admit(api, headers, request.rel_url.raw_query_string, takes_a_pass=takes_a_pass)
        outcome.client = caller.client
        if self.is_stopping:
            raise api_error(api, 503, "stopping", "The proxy is stopping.", headers={"retry-after": "1"})
        if headers.get("upgrade", "").lower() == "websocket":
            raise api_error(api, 426, "no_websocket", "The proxy has no WebSockets. Use HTTP.")
        if found is None:
            raise api_error(
                api, 404, "unknown_path", f"The proxy does not serve {request.method} {request.path[:200]}."
            )
        call = Call(request.method, api, caller.headers, caller.query, found.endpoint, found.path, client=caller.client)
        outcome.endpoint = f"{api} {call.endpoint.kind}"
        setup.backends.refuse_a_loop(call)
        if file.clients:
            call.constraints = file.clients[call.client].constraints
            call.key = caller.key
        call.data = await self.uploads.read(request, api, file.max_body_mib << 20)
        # To Gemini, a plain slash would start the path of another resource.
        call.quotes_slashes = api == "gemini" or "%2f" in request.rel_url.raw_path.lower()
        is_form = request.content_type.startswith("multipart/")
        await read_contents(call, is_form=is_form, checks_ids=bool(file.clients))
        outcome.model = call.model[:_MAX_MODEL_LENGTH].encode(errors="replace").decode()
        return call

    async def _about_itself(self, setup: Setup, path: str, headers: dict[str, str]) -> web.Response:
        try:
            if path != "/health":
                setup.access.check_host("openai-chat", headers)
        except UnservedError as error:
            return _write_error(error, Outcome())
        return await status_page(path, setup, self._telemetry.metrics, is_stopping=self.is_stopping)

    def _crashed(self, request: web.BaseRequest, error: Exception, outcome: Outcome) -> web.StreamResponse:
        self._telemetry.tell(crash_report(error, outcome.id))
        if outcome.first_byte is not None:
            return _break_off(request, web.Response(), outcome)
        api = likely_api(request.path, request.headers)
        return _write_error(api_error(api, 500, "internal_error", "The proxy failed. Its log has more."), outcome)


async def _reply_to(setup: Setup, call: Call, outcome: Outcome) -> Reply:
    try:
        return await setup.router.serve(call, outcome)
    except UnservedError as error:
        last_asked = outcome.backend
        outcome.backend = error.failure.model if error.failure else "none"
        # An HTTP error is free, but a stream that has opened is not.
        has_opened = error.status == 200 or bool(error.failure and error.failure.opening)
        outcome.is_billed &= has_opened and outcome.backend == last_asked
        if error.decision:
            outcome.explanation = error.decision.explanation
        if error.failure and error.failure.opening:
            outcome.reason = error.reason
            status, headers, opening = error.failure.opening
            return Reply(status=status, headers=headers, body=_broken_after(opening))
        if error.failure:
            raise setup.backends.error_for_the_client(call, error.failure) from None
        raise
    finally:
        # A stream may last for minutes, and a thousand may be open.
        call.data = b""
        call.body = {}
        call.batch = None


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


def _write_error(error: UnservedError, outcome: Outcome, *, is_last: bool = False) -> web.Response:
    outcome.reason = error.reason
    response = _write_whole(error.status, error.headers, error.body, outcome)
    if is_last:
        response.force_close()  # The client's next try may then reach another replica.
    return response


def _write_whole(status: int, headers: Mapping[str, str], body: bytes, outcome: Outcome) -> web.Response:
    outcome.status = status
    outcome.ending = "whole"
    return web.Response(status=status, headers=_stamped(headers, outcome), body=body)


def _stamped(headers: Mapping[str, str], outcome: Outcome) -> dict[str, str]:
    stamped = {**headers, **outcome.cors}
    stamped |= {"x-routing-id": outcome.id, "x-routing-backend": outcome.backend, "x-routing-reason": outcome.reason}
    if outcome.receipt.conversation:
        stamped["x-routing-conversation"] = outcome.receipt.conversation
    if outcome.edits:
        stamped["x-routing-edits"] = ", ".join(outcome.edits)
    return stamped
