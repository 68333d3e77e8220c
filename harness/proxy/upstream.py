"""One backend: sends it an attempt in its platform's envelope, with its own credentials and no other."""

import asyncio
import re
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import quote, unquote_plus, urlencode

import aiohttp
from aiohttp.http import HttpProcessingError
from yarl import URL

from harness.policy import Reply, credentials_in
from harness.proxy.betas import Betas
from harness.proxy.call import Call
from harness.proxy.credentials import Credentials, Token
from harness.proxy.encoding import to_json
from harness.proxy.endpoints import key_header
from harness.proxy.file import Backend
from harness.proxy.hiding import Hiding
from harness.proxy.keys import Key, KeyFromCommand, KeyFromFile, KeyFromVariable
from harness.proxy.platforms import Inner, claude, platform_named
from harness.support.addresses import proxy_for
from harness.support.connections import Chunks, Connections
from harness.support.files import path_from

_CONNECT_SECONDS = 10
_MAX_WHOLE_ANSWER_BYTES = 4 * 1024 * 1024
_MAX_ERROR_BYTES = 1024 * 1024
_ERROR_SECONDS = 10
_KEY_PARAMETER = re.compile(r"\$?(key|api[-_]?key|access_token|oauth_token)", re.IGNORECASE)


class Upstream:
    def __init__(self, backend: Backend, connections: Connections, timeout_seconds: float, folder: Path) -> None:
        """`folder` is that of the proxy's file."""
        self.backend = backend
        self._platform = platform_named(backend.platform)
        self.credentials = _key_of(backend, folder)
        if not (self.credentials or backend.pass_client_key):
            self.credentials = self._platform.own_credentials(backend)
        self._connections = connections
        self._base = str(URL(backend.url))
        self._proxy = proxy_for(backend.url)
        seconds = backend.timeout_seconds or timeout_seconds
        # `connect` also covers looking up the name, and a forward proxy's tunnel.
        self._timeout = aiohttp.ClientTimeout(connect=seconds, sock_connect=_CONNECT_SECONDS, sock_read=seconds)
        self._betas = Betas(self._platform.known_betas) if self._platform.refuses_betas else None
        self._own_headers = {name.lower(): value for name, value in backend.headers.items()}
        self._own_query = urlencode(backend.query, quote_via=quote)
        self.hiding = Hiding(backend, self.credentials)

    async def send(self, inner: Inner, on_edit: Callable[[str], object] | None) -> Reply:
        """Without `on_edit`, the request may not be edited."""
        inner = inner._replace(headers=self._with_own_headers(inner.headers))
        if self._betas and on_edit:
            return await self._betas.send(inner, self._send_with_fresh_credentials, on_edit)
        return await self._send_with_fresh_credentials(inner)

    async def _send_with_fresh_credentials(self, inner: Inner) -> Reply:
        """A token that is refused costs one more send, if another can be had."""
        call = inner.call
        envelope = self._platform.wrap(self.backend, self._base, inner)
        query = self._query(envelope.query)
        url = envelope.url + (f"?{query}" if query else "")
        # What was not edited is shared with the original, so comparing the two costs little.
        data = call.data if envelope.body == call.body else to_json(envelope.body)
        token = await self.credentials.token() if self.credentials else None
        reply = await self._request(call, url, envelope.headers, data, token)
        if self.credentials and token and (another := await self.credentials.replacement(token, reply)):
            reply = await self._request(call, url, envelope.headers, data, another)
        return reply

    async def _request(self, call: Call, url: str, headers: dict[str, str], data: bytes, token: Token | None) -> Reply:
        """An error comes whole."""
        headers = headers | self._credentials_for(call, url, headers, data, token)
        response = await self._connections.request(
            call.method,
            URL(url, encoded=True),
            headers=headers,
            data=data or None,
            proxy=self._proxy,
            timeout=self._timeout,
        )
        status = response.status
        headers_of_reply = self.hiding.in_headers(response.headers)
        if status >= 400:
            return self._platform.unwrap_error(call, status, headers_of_reply, await _error_of(response))
        is_small = 0 < (response.content_length or 0) <= _MAX_WHOLE_ANSWER_BYTES
        is_rewritten = call.endpoint.kind == "count" or call.endpoint.shows_a_batch
        if response.content_type == "application/json" and (is_small or is_rewritten):
            reply = Reply(status=status, headers=headers_of_reply, body=await response.read())
        else:
            reply = Reply(status=status, headers=headers_of_reply, body=Chunks(response), close=response.close)
        return self._platform.unwrap(call, reply)

    def _credentials_for(
        self, call: Call, url: str, headers: dict[str, str], data: bytes, token: Token | None
    ) -> dict[str, str]:
        if not (self.credentials and token):
            return credentials_in(call.headers) if self.backend.pass_client_key else {}
        if isinstance(self.credentials, Key):
            return key_header(call.api, token.value, self.backend.key_header or self._platform.key_header)
        return self.credentials.headers_for(token, call.method, url, headers, data)

    def _with_own_headers(self, headers: dict[str, str]) -> dict[str, str]:
        """They replace the client's, but its betas stay beside the backend's."""
        if not self._own_headers:
            return headers
        betas_of_both = dict.fromkeys(claude.betas_in(headers) + claude.betas_in(self._own_headers))
        return headers | self._own_headers | ({claude.BETA_HEADER: ",".join(betas_of_both)} if betas_of_both else {})

    def _query(self, query: str) -> str:
        pairs = [pair for pair in query.split("&") if pair and _name_of(pair) not in self.backend.query]
        if not self.backend.pass_client_key:
            pairs = [pair for pair in pairs if not holds_a_key(pair)]
        return "&".join([*pairs, self._own_query] if self._own_query else pairs)


def holds_a_key(pair: str) -> bool:
    return bool(_KEY_PARAMETER.fullmatch(_name_of(pair)))


def _name_of(pair: str) -> str:
    return unquote_plus(pair.partition("=")[0])


def _key_of(backend: Backend, folder: Path) -> Credentials | None:
    if backend.key_command:
        return KeyFromCommand(backend.key_command, folder)
    if backend.key_file:
        return KeyFromFile(path_from(folder, backend.key_file))
    return KeyFromVariable(backend.key_env) if backend.key_env else None


async def _error_of(response: aiohttp.ClientResponse) -> bytes:
    """The status says enough, however the body ends."""
    body = bytearray()
    with closing(response), suppress(TimeoutError, aiohttp.ClientError, HttpProcessingError):
        async with asyncio.timeout(_ERROR_SECONDS):
            async for chunk in Chunks(response):
                body += chunk
                if len(body) >= _MAX_ERROR_BYTES:
                    break
    return bytes(body)
