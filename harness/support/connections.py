"""Pooled connections, for the proxy and for `measure`. This module needs aiohttp."""

import time
from typing import Any

import aiohttp
from yarl import URL

_STALE_SECONDS = 0.5


class Connections:
    """A server may close a kept connection just as it is used again. llama.cpp does so after every stream.

    That says nothing of the server's health, so the request is sent once more, on a new connection.
    """

    def __init__(self, **options: Any) -> None:
        """The options are those of aiohttp's session."""
        self._pooled, self._fresh = (
            aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar(), **options)
            for connector in (aiohttp.TCPConnector(limit=0), aiohttp.TCPConnector(limit=0, force_close=True))
        )

    async def request(self, method: str, url: str | URL, **options: Any) -> aiohttp.ClientResponse:
        """It follows no redirect, which would take a key along."""
        began = time.monotonic()
        try:
            return await self._pooled.request(method, url, allow_redirects=False, **options)
        except (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError, aiohttp.ClientConnectionResetError) as error:
            if isinstance(error, aiohttp.ClientConnectorError) or time.monotonic() - began > _STALE_SECONDS:
                raise
        return await self._fresh.request(method, url, allow_redirects=False, **options)

    async def aclose(self) -> None:
        await self._pooled.close()
        await self._fresh.close()
