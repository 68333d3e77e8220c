"""Speaks to a gateway as an SDK would. It uses no proxy and follows no redirect, so it connects only to `url`."""

import asyncio
import json
from collections.abc import Callable, Iterable
from typing import NamedTuple
from urllib.parse import quote

import aiohttp
from msgspec.structs import replace

from harness.providers.apis import as_sent
from harness.providers.events import events_in
from harness.targets.events import BackendReply, Turn, TurnAnswer, speaker
from harness.targets.gateway.file import PLACEHOLDER, GatewayFile
from harness.targets.protocol import TargetError

_LONGEST_ANSWER = 8 * 1024 * 1024


class Call(NamedTuple):
    place: str
    turn: Turn
    uses_file_headers: bool
    has_arrived: Callable[[], object]
    """Whether a backend has seen it."""
    hear: Callable[[TurnAnswer], object]


class Client:
    """For one event loop."""

    def __init__(self, file: GatewayFile, key: str, timeout: float) -> None:
        self._file, self._key, self._timeout = file, key, timeout
        self._session: aiohttp.ClientSession | None = None
        self._senders: list[asyncio.Task[None]] = []

    async def send_all(self, calls: Iterable[Call], at_once: int) -> None:
        async def send_some() -> None:
            for call in waiting:
                try:
                    answer = await self._send(call)
                except TargetError as error:
                    raise TargetError(f"the target failed at {call.place}: {error}") from None
                call.hear(answer)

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

    async def _stop(self) -> None:
        for sender in self._senders:
            sender.cancel()
        await asyncio.gather(*self._senders, return_exceptions=True)

    async def _send(self, call: Call) -> TurnAnswer:
        try:
            async with asyncio.timeout(self._timeout):
                try:
                    return await self._post(call)
                except (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError):
                    if call.has_arrived():
                        raise
                    # The gateway may have closed an idle connection just as it was used again.
                    return await self._post(call)
        except TimeoutError:
            raise TargetError(f"the gateway gave no whole answer within {self._timeout:g} s") from None
        except aiohttp.ClientConnectorError as error:
            raise TargetError(f"the gateway cannot be reached at {self._file.url}: {error.os_error}") from None
        except aiohttp.ClientError:
            return TurnAnswer(
                model="", explanation="a connection that breaks", relayed=BackendReply(status=0, breaks=True)
            )

    async def _post(self, call: Call) -> TurnAnswer:
        request = call.turn.request
        assert request
        if self._session is None:
            self._session = aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar(), timeout=aiohttp.ClientTimeout())
        model = self._file.model_in(request.api)
        path, headers, body = as_sent(request.api, request.body, model, self._key, stream=request.stream)
        headers |= self._headers(call.turn) if call.uses_file_headers else request.headers
        url, data = self._file.url.rstrip("/") + quote(path, "/:?="), bytearray()
        async with self._session.post(url, json=body, headers=headers, allow_redirects=False) as response:
            async for chunk in response.content.iter_any():
                data += chunk
                if len(data) > _LONGEST_ANSWER:
                    raise TargetError(f"the gateway sent an answer of more than {_LONGEST_ANSWER >> 20} MiB")
        headers = {name.lower(): value for name, value in response.headers.items()}
        relayed = BackendReply(status=response.status, headers=headers, body=data.decode(errors="replace"))
        return replace(_answer(response.status, bytes(data), is_stream=request.stream), relayed=relayed)

    def _headers(self, turn: Turn) -> dict[str, str]:
        values = {**speaker(turn.identity)._asdict(), "key": self._key}
        return {
            name.lower(): PLACEHOLDER.sub(lambda found: values[found[1]], template)
            for name, template in self._file.headers.items()
            if all(values[placeholder] for placeholder in PLACEHOLDER.findall(template))
        }


def _answer(status: int, data: bytes, *, is_stream: bool) -> TurnAnswer:
    """The explanation is what the client got, in case that was no whole answer."""
    if status != 200:
        return TurnAnswer(
            model="", explanation=f"HTTP {status}: {' '.join(data[:4096].decode(errors='replace').split())}"
        )
    if is_stream:
        return TurnAnswer(model="", response=tuple(events_in(data)), explanation="HTTP 200, but no whole stream")
    try:
        body = json.loads(data)
    except (ValueError, RecursionError):
        body = None
    return TurnAnswer(model="", response=(body if isinstance(body, dict) else {},))
