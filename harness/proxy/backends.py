"""Sends a request to a backend, with that backend's key and no other."""

import gc
import re
import secrets
from collections.abc import Iterable
from urllib.parse import quote, unquote_plus

import aiohttp
from yarl import URL

from harness.documents.secrets import secret
from harness.policy import Failure, Reply, UnservedError, api_error, credentials_in
from harness.proxy.call import Call
from harness.proxy.endpoints import key_header
from harness.proxy.file import ProxyFile
from harness.support.addresses import joined_url, proxy_for
from harness.support.connections import Chunks, Connections

MAX_HEADER_BYTES = 64 * 1024
_CONNECT_SECONDS = 10
_MAX_WHOLE_ANSWER_BYTES = 4 * 1024 * 1024
_MAX_GARBAGE_BYTES = 16 * 1024 * 1024
_MIN_KEY_LENGTH = 8
"""A key that is shorter is no secret, and hiding it would garble other words."""
_KEY_PARAMETER = re.compile(r"\$?(key|api[-_]?key|access_token|oauth_token)", re.IGNORECASE)
_FINAL = {"x-should-retry": "false"}
_NOT_PASSED_ON = ("x-routing-", "x-http-method", "x-method-override")


class Backends:
    """One event loop may use it."""

    def __init__(self, file: ProxyFile) -> None:
        self._backends = file.backends
        self._garbage_bytes = 0
        self._via = f"1.1 routing-harness-{secrets.token_hex(4)}"
        self._keys = {name: secret(backend.key_env) for name, backend in file.backends.items()}
        self._bases = {name: str(URL(backend.url)) for name, backend in file.backends.items()}
        self._proxies = {name: proxy_for(backend.url) for name, backend in file.backends.items()}
        seconds = file.timeout_seconds
        self._connections = Connections(
            # `connect` also covers looking up the name, and a forward proxy's tunnel.
            timeout=aiohttp.ClientTimeout(connect=seconds, sock_connect=_CONNECT_SECONDS, sock_read=seconds),
            headers={"accept-encoding": "identity"},  # A compressed stream may arrive in lumps.
            max_field_size=MAX_HEADER_BYTES,
        )

    async def send(self, call: Call, name: str, headers: dict[str, str], data: bytes, model: str = "") -> Reply:
        """`headers` are safe to pass on. `model` takes the place of the one in the path."""
        url = self._url(call, name, model)
        headers = self._headers(call, name, headers)
        try:
            response = await self._connections.request(
                call.method, url, headers=headers, data=data or None, proxy=self._proxies[name]
            )
            is_json = response.content_type == "application/json"
            if is_json and 0 < (response.content_length or 0) <= _MAX_WHOLE_ANSWER_BYTES:
                return Reply(status=response.status, headers=response.headers, body=await response.read())
        except aiohttp.ClientConnectorError as error:
            self._note_garbage(len(data))
            # Only an error's class is shown, and this one's says what is wrong.
            raise getattr(error, "certificate_error", None) or error.os_error from None
        except Exception:
            self._note_garbage(len(data))
            raise
        return Reply(status=response.status, headers=response.headers, body=Chunks(response), close=response.close)

    def refuse_a_loop(self, call: Call) -> None:
        if self._via in call.headers.get("via", ""):
            message = "The request has come back to the proxy that sent it. Check the urls of its backends."
            raise api_error(call.api, 508, "loop", message, headers=_FINAL)

    def passed_keys(self, call: Call, names: Iterable[str]) -> dict[str, str]:
        """The client's own credentials, for each of those backends that would be sent them."""
        in_query = [pair for pair in call.query.split("&") if _holds_a_key(pair)]
        credentials = "\n".join(sorted([*credentials_in(call.headers).values(), *in_query]))
        return {name: credentials for name in names if self._backends[name].pass_client_key}

    def error_for_the_client(self, call: Call, failure: Failure) -> UnservedError:
        """A backend's error as it came. One about our key is not the client's to mend, and any may quote the key."""
        assert failure.answer
        name = failure.model
        key = self._keys[name]
        if failure.refuses_the_key and not self._backends[name].pass_client_key:
            cause = "refused the proxy's key" if key else "has no key_env, and asked for a key"
            message = f"The backend {name} {cause} with {failure.summary}."
            return api_error(call.api, 502, "backend_key_refused", message, headers=_FINAL)
        status, headers, body = failure.answer
        if len(key) >= _MIN_KEY_LENGTH:
            headers = {header: value.replace(key, "[hidden]") for header, value in headers.items()}
        return UnservedError(status, "", headers=headers, body=self.without_key(name, body), reason="backend_error")

    def without_key(self, name: str, data: bytes) -> bytes:
        """An error may quote the backend's key, also inside an answer that has begun."""
        key = self._keys[name]
        return data.replace(key.encode(), b"[hidden]") if len(key) >= _MIN_KEY_LENGTH else data

    async def aclose(self) -> None:
        await self._connections.aclose()

    def _note_garbage(self, size: int) -> None:
        """A failed connection leaves exceptions in a cycle, whose frames hold the body that it was to send.

        The collector counts objects and not bytes, so left to itself it would let gigabytes pile up.
        """
        self._garbage_bytes += size
        if self._garbage_bytes > _MAX_GARBAGE_BYTES:
            self._garbage_bytes = 0
            gc.collect()

    def _url(self, call: Call, name: str, model: str) -> URL:
        path = call.path.string
        query = call.query
        if model and call.in_path("model"):
            path = path[: call.path.start("model")] + quote(model) + path[call.path.end("model") :]
        if query and not self._backends[name].pass_client_key:
            query = "&".join(pair for pair in query.split("&") if not _holds_a_key(pair))
        return URL(joined_url(self._bases[name], path) + (f"?{query}" if query else ""), encoded=True)

    def _headers(self, call: Call, name: str, safe: dict[str, str]) -> dict[str, str]:
        headers = {header: value for header, value in safe.items() if not header.startswith(_NOT_PASSED_ON)}
        headers["via"] = f"{headers['via']}, {self._via}" if "via" in headers else self._via
        if call.is_json and "json" not in headers.get("content-type", ""):
            headers["content-type"] = "application/json"
        if self._backends[name].pass_client_key:
            return headers | credentials_in(call.headers)
        return headers | key_header(call.api, self._keys[name]) if self._keys[name] else headers


def _holds_a_key(pair: str) -> bool:
    return bool(_KEY_PARAMETER.fullmatch(unquote_plus(pair.partition("=")[0])))
