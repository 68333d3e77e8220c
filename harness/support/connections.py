"""Pooled connections, for the proxy and for `measure`. This module needs aiohttp.

aiohttp has no settings for most of what is done here, so this module uses a few of its private names.
"""

import asyncio
import socket
import time
from contextlib import suppress
from functools import partial
from typing import Any

import aiohttp
from aiohttp.client_proto import ResponseHandler
from aiohttp.http import HttpProcessingError
from yarl import URL

_STALE_SECONDS = 0.5
"""A server that closes later than this may have worked on the request."""
_MAX_POLL_SECONDS = 1
_KEEP_ALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPALIVE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 6}
"""A host that has vanished is noticed after 90 s. macOS says TCP_KEEPALIVE for TCP_KEEPIDLE."""
_DECODED = frozenset(("gzip", "deflate", "br", "zstd"))
"""aiohttp decodes one of these or raises. It ignores any other encoding, and any list of them."""
_ENCODINGS = _DECODED | {"x-gzip", "compress", "x-compress"}


class Connections:
    """A server may close a kept connection just as it is used again. llama.cpp does so after every stream.

    That says nothing of the server's health, so the request is sent once more, on a new connection.
    """

    def __init__(self, **options: Any) -> None:
        """The options are those of aiohttp's session. Its time-out `sock_read` covers writing too."""
        self._pooled = _session(aiohttp.TCPConnector(limit=0), options)
        self._fresh = _session(aiohttp.TCPConnector(limit=0, force_close=True), options)

    async def request(self, method: str, url: str | URL, **options: Any) -> aiohttp.ClientResponse:
        """It follows no redirect, which would take a key along."""
        with suppress(_StaleConnectionError):
            return _readable(await self._pooled.request(method, url, allow_redirects=False, **options))
        return _readable(await self._fresh.request(method, url, allow_redirects=False, **options))

    async def aclose(self) -> None:
        await self._pooled.close()
        await self._fresh.close()


class Chunks:
    """A response's body as it arrives. aiohttp would raise for a broken connection before it gave what had come."""

    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._content = response.content

    def __aiter__(self) -> "Chunks":
        return self

    async def __anext__(self) -> bytes:
        if self._content.exception() and (unread := self._content._read_nowait(-1)):
            return unread
        if chunk := await self._content.readany():
            return chunk
        raise StopAsyncIteration


class _StaleConnectionError(aiohttp.ClientConnectionError):
    """A reused connection closed before any byte came back."""


class _Connection(ResponseHandler):
    """aiohttp's protocol for one connection, which carries one request after another."""

    _requests = 0
    _began = 0.0
    _has_received = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        if own := transport.get_extra_info("socket"):
            _keep_alive(own)

    def set_response_params(self, **params: Any) -> None:
        """aiohttp calls this before it sends a request."""
        self._requests += 1
        self._began = time.monotonic()
        self._has_received = False
        super().set_response_params(**params)

    def data_received(self, data: bytes) -> None:
        if data:
            self._has_received = True
        super().data_received(data)

    def set_exception(self, exc: BaseException, *cause: BaseException) -> None:
        if isinstance(exc, aiohttp.ServerDisconnectedError | aiohttp.ClientOSError) and self._was_stale():
            exc = _StaleConnectionError()
        elif isinstance(exc, HttpProcessingError) and self._payload and not self._payload.is_eof():
            # aiohttp's C parser does not tell the body of a bad chunk, so its reader would wait for ever.
            self._payload.set_exception(aiohttp.ClientPayloadError("the body is not valid HTTP"))
        super().set_exception(exc, *cause)

    def pause_writing(self) -> None:
        """aiohttp starts its time-out only when the body is written, which may be never."""
        super().pause_writing()
        self._watch_writing(unsent_before=None)

    def close(self) -> None:
        """Aborts, since an orderly close keeps the socket and its buffer until the server has read all of it."""
        self.abort()

    def _was_stale(self) -> bool:
        return self._requests > 1 and not self._has_received and time.monotonic() - self._began <= _STALE_SECONDS

    def _watch_writing(self, unsent_before: int | None) -> None:
        """Starts the time-out again whenever the server has read some more."""
        if not (self.transport and self.writing_paused and self.read_timeout):
            return
        unsent = self.transport.get_write_buffer_size()
        if unsent != unsent_before:
            self.start_timeout()
        self._loop.call_later(min(self.read_timeout / 4, _MAX_POLL_SECONDS), self._watch_writing, unsent)


def _session(connector: aiohttp.TCPConnector, options: dict[str, Any]) -> aiohttp.ClientSession:
    protocol: type[ResponseHandler] = _Connection
    connector._factory = partial(protocol, loop=asyncio.get_running_loop())
    session = aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar(), **options)
    session._retry_connection = False  # It would send a GET or a DELETE again after any drop.
    return session


def _keep_alive(own: socket.socket) -> None:
    with suppress(OSError):  # The connection may be gone already.
        own.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _KEEP_ALIVE.items():
            if hasattr(socket, name):
                own.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


def _readable(response: aiohttp.ClientResponse) -> aiohttp.ClientResponse:
    """Raises for a response that aiohttp accepts although its body cannot be read."""
    if response.status < 200 or _is_still_encoded(response):
        response.close()
        raise aiohttp.ClientPayloadError("the body is in another protocol, or in an encoding that cannot be decoded")
    return response


def _is_still_encoded(response: aiohttp.ClientResponse) -> bool:
    """Some servers name a character set as the encoding of a plain body, so only known encodings count."""
    named = ",".join(response.headers.getall("content-encoding", ())).lower()
    return named not in _DECODED and not _ENCODINGS.isdisjoint(named.replace(",", " ").split())
