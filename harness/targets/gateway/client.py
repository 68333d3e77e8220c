"""Speaks to a gateway as an SDK would. It uses no proxy and follows no redirect, so it connects only to `url`."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote

import aiohttp
from msgspec.structs import replace

from harness.policy import Identity
from harness.providers.apis import APIS, as_sent
from harness.providers.events import events_for_a_client, events_in
from harness.providers.pacing import Pacing
from harness.providers.parts import Json, cut_in_a_character, json_bytes
from harness.support.text import counted
from harness.targets.events import BackendReply, Turn, TurnAnswer, WireRequest, speaker
from harness.targets.gateway.file import PLACEHOLDER, GatewayFile
from harness.targets.protocol import TargetError

_MAX_ANSWER = 8 * 1024 * 1024
_POLL_SECONDS = 0.02
_SECONDS_BEFORE_LEAVING = 0.2


class GatewayCall(NamedTuple):
    place: str
    turn: Turn
    sends_ids: bool
    """As the file says. If not, it sends its client's own."""
    is_side_call: bool
    has_arrived: Callable[[], object]
    """Whether a backend has seen it."""
    on_answer: Callable[[TurnAnswer], object]
    pacing: Pacing | None = None
    """Set where a backend may wait for this client."""
    leaves_a_hang: bool = False
    """Whether the client gives up once a backend has taken the request and does not answer."""


class GatewayClient:
    """For one event loop."""

    def __init__(self, file: GatewayFile, key: str, timeout: float) -> None:
        self._file = file
        self._key = key
        self._timeout = timeout
        self._session: aiohttp.ClientSession | None = None
        self._senders: list[asyncio.Task[None]] = []

    async def send_all(self, calls: Iterable[GatewayCall], at_once: int) -> None:
        async def send_some() -> None:
            for call in waiting:
                try:
                    answer = await (self._send_paced(call, call.pacing) if call.pacing else self._send(call))
                except TargetError as error:
                    raise TargetError(f"the target failed at {call.place}: {error}") from None
                call.on_answer(answer)

        waiting = iter(calls)
        self._senders = [asyncio.create_task(send_some()) for _ in range(at_once)]
        try:
            await asyncio.gather(*self._senders)
        finally:
            await self._stop()

    async def close(self) -> None:
        await self._stop()
        if self._session:
            await self._session.close()
            self._session = None

    async def _stop(self) -> None:
        for sender in self._senders:
            sender.cancel()
        await asyncio.gather(*self._senders, return_exceptions=True)

    async def _send_paced(self, call: GatewayCall, pacing: Pacing) -> TurnAnswer:
        assert call.turn.request
        sending = asyncio.create_task(self._send(call))
        try:
            if call.leaves_a_hang:
                await _until(lambda: sending.done() or pacing.stalled)
                await asyncio.wait([sending], timeout=_SECONDS_BEFORE_LEAVING)
            elif call.turn.request.leaves:
                await _until(lambda: sending.done() or (pacing.client_has_output and pacing.stalled))
            else:
                await asyncio.wait([sending])
            if sending.done():
                return replace(sending.result(), held_back=pacing.was_held_back)
            sending.cancel()
            await asyncio.wait([sending])
            with suppress(TimeoutError):
                async with asyncio.timeout(pacing.patience_seconds):
                    await _until(lambda: not pacing.stalled)
            return TurnAnswer(model="", relayed=BackendReply(status=0), left_open=bool(pacing.stalled))
        finally:
            sending.cancel()
            pacing.client_is_done = True

    async def _send(self, call: GatewayCall) -> TurnAnswer:
        self._session = self._session or _new_session()
        try:
            async with asyncio.timeout(self._timeout):
                try:
                    return await self._post(call, self._session)
                except (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError):
                    if call.has_arrived():
                        raise
                    # The gateway may have closed an idle connection just as it was used again, and others with it.
                    async with _new_session() as unused:
                        return await self._post(call, unused)
        except TimeoutError:
            requests = counted(sum(not sender.done() for sender in self._senders), "request")
            raise TargetError(
                f"the gateway gave no whole answer within {self._timeout:g} s, with {requests} open"
            ) from None
        except aiohttp.ClientConnectorError as error:
            raise TargetError(f"the gateway cannot be reached at {self._file.url}: {error.os_error}") from None
        except aiohttp.ClientError:
            return TurnAnswer(model="", relayed=BackendReply(status=0, breaks=True))

    async def _post(self, call: GatewayCall, session: aiohttp.ClientSession) -> TurnAnswer:
        request = call.turn.request
        assert request
        model = self._file.model_in(request.api, is_side_call=call.is_side_call)
        path, headers, body = as_sent(request.api, request.body, model, self._key, stream=request.stream)
        headers |= self._headers(call.turn.identity if call.sends_ids else Identity()) | request.headers
        url = self._file.url.rstrip("/") + quote(path, "/:?=")
        data = bytearray()
        written = json_bytes(body)
        headers = {"content-type": "application/json", "content-length": str(len(written))} | headers
        content = written if written.isascii() else _in_pieces(written)
        async with session.post(url, data=content, headers=headers, allow_redirects=False) as response:
            try:
                async for chunk in response.content.iter_any():
                    data += chunk
                    if len(data) > _MAX_ANSWER:
                        raise TargetError(f"the gateway sent an answer of more than {_MAX_ANSWER >> 20} MiB")
                    if call.pacing and not call.pacing.client_has_output:
                        call.pacing.client_has_output = any(map(APIS[request.api].is_output, events_in(bytes(data))))
                breaks = False
            except aiohttp.ClientPayloadError:
                breaks = True
        headers = {name.lower(): value for name, value in response.headers.items()}
        relayed = BackendReply(
            status=response.status, headers=headers, body=data.decode(errors="replace"), breaks=breaks
        )
        is_an_answer = response.status == 200 and not breaks
        return TurnAnswer(model="", relayed=relayed, response=_payloads(request, bytes(data)) if is_an_answer else ())

    def _headers(self, identity: Identity) -> dict[str, str]:
        values = {**speaker(identity)._asdict(), "key": self._key}
        return {
            name.lower(): PLACEHOLDER.sub(lambda found: values[found[1]], template)
            for name, template in self._file.headers.items()
            if all(values[placeholder] for placeholder in PLACEHOLDER.findall(template))
        }


def _new_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar(), timeout=aiohttp.ClientTimeout())


async def _until(condition: Callable[[], object]) -> None:
    while not condition():
        await asyncio.sleep(_POLL_SECONDS)


async def _in_pieces(data: bytes) -> AsyncIterator[bytes]:
    """A network cuts a request anywhere. The pause keeps the pieces from being read as one."""
    first, rest = cut_in_a_character(data)
    yield first
    await asyncio.sleep(_POLL_SECONDS)
    yield rest


def _payloads(request: WireRequest, data: bytes) -> tuple[Json, ...]:
    if request.stream:
        return tuple(events_for_a_client(request.api, data))
    try:
        body = json.loads(data)
    except (ValueError, RecursionError):
        body = None
    return (body if isinstance(body, dict) else {},)
