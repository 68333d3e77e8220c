"""Sends a request to a backend, with that backend's key and no other."""

import re
import secrets
from urllib.parse import quote, unquote_plus

import aiohttp
from yarl import URL

from harness.documents.secrets import secret
from harness.policy import Reply, UnservedError
from harness.policy.serving.failures import Failure
from harness.policy.serving.headers import credentials_in
from harness.proxy.call import Call, RefusedError
from harness.proxy.endpoints import key_header
from harness.proxy.file import ProxyFile
from harness.support.addresses import joined_url, proxy_for
from harness.support.connections import Connections

LONGEST_HEADER = 64 * 1024
_CONNECT_SECONDS = 10
_LONGEST_WHOLE_ANSWER = 4 * 1024 * 1024
_SHORTEST_KEY = 8
"""One that is shorter is no secret, and hiding it would garble other words."""
_KEY_PARAMETER = re.compile(r"\$?(key|api[-_]?key|access_token|oauth_token)", re.IGNORECASE)
_NOT_PASSED_ON = ("x-routing-", "x-http-method", "x-method-override")


class Backends:
    """For one event loop."""

    def __init__(self, file: ProxyFile) -> None:
        self._backends = file.backends
        self._via = f"1.1 routing-harness-{secrets.token_hex(4)}"
        self._keys = {name: secret(backend.key_env) for name, backend in file.backends.items()}
        self._bases = {name: str(URL(backend.url)) for name, backend in file.backends.items()}
        self._proxies = {name: proxy_for(backend.url) for name, backend in file.backends.items()}
        self._connections = Connections(
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS, sock_read=file.timeout_seconds),
            headers={"accept-encoding": "identity"},  # A packed stream may arrive in lumps.
            max_field_size=LONGEST_HEADER,
        )

    async def send(self, call: Call, name: str, headers: dict[str, str], data: bytes, model: str = "") -> Reply:
        """`headers` are safe to pass on. `model` takes the place of the one in the path."""
        url, headers = self._url(call, name, model), self._headers(call, name, headers)
        try:
            response = await self._connections.request(
                call.method, url, headers=headers, data=data or None, proxy=self._proxies[name]
            )
        except aiohttp.ClientConnectorError as error:
            # Only an error's class is shown, and this one's says what is wrong.
            raise getattr(error, "certificate_error", None) or error.os_error from None
        is_json = response.content_type == "application/json"
        if is_json and 0 < (response.content_length or 0) <= _LONGEST_WHOLE_ANSWER:
            return Reply(status=response.status, headers=response.headers, body=await response.read())
        chunks = response.content.iter_any()
        return Reply(status=response.status, headers=response.headers, body=chunks, close=response.close)

    def refuse_a_loop(self, call: Call) -> None:
        if self._via in call.headers.get("via", ""):
            message = "The request has come back to the proxy that sent it. Check the urls of its backends."
            raise RefusedError(call.api, 508, "loop", message, {"x-should-retry": "false"})

    def fit_to_show(self, call: Call, error: UnservedError, failure: Failure) -> UnservedError:
        """A backend's error. One about our key is not the client's to mend, and may quote the key."""
        name = failure.model
        if failure.refuses_the_key and not self._backends[name].pass_client_key:
            cause = "refused the proxy's key" if self._keys[name] else "has no key_env, and asked for a key"
            message = f"The backend {name} {cause} with {failure.summary}."
            return RefusedError(call.api, 502, "backend_key_refused", message, {"x-should-retry": "false"})
        if len(key := self._keys[name]) < _SHORTEST_KEY:
            return error
        headers = {header: value.replace(key, "[hidden]") for header, value in error.headers.items()}
        return UnservedError(error.status, "", headers=headers, body=error.body.replace(key.encode(), b"[hidden]"))

    async def aclose(self) -> None:
        await self._connections.aclose()

    def _url(self, call: Call, name: str, model: str) -> URL:
        path, query = call.place.string, call.query
        if model and call.named("model"):
            path = path[: call.place.start("model")] + quote(model) + path[call.place.end("model") :]
        if query and not self._backends[name].pass_client_key:
            pairs = query.split("&")
            query = "&".join(one for one in pairs if not _KEY_PARAMETER.fullmatch(unquote_plus(one.partition("=")[0])))
        return URL(joined_url(self._bases[name], path) + (f"?{query}" if query else ""), encoded=True)

    def _headers(self, call: Call, name: str, safe: dict[str, str]) -> dict[str, str]:
        headers = {header: value for header, value in safe.items() if not header.startswith(_NOT_PASSED_ON)}
        headers["via"] = f"{headers['via']}, {self._via}" if "via" in headers else self._via
        if call.body and "json" not in headers.get("content-type", ""):
            headers["content-type"] = "application/json"
        if self._backends[name].pass_client_key:
            return headers | credentials_in(call.headers)
        return headers | key_header(call.api, self._keys[name]) if self._keys[name] else headers
