"""Who may use the proxy."""

import hmac
import re
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qs, unquote_plus, urlsplit

from harness.documents.backends import secret
from harness.policy import Api, api_error, credentials_in
from harness.proxy.credentials import CredentialsError
from harness.proxy.file import ProxyFile, Tenant
from harness.proxy.gemini_files import PASS, pass_for
from harness.proxy.keys import KeyFromFile
from harness.support.addresses import is_loopback
from harness.support.files import path_from

ROUTING_KEY = "x-routing-key"
"""A client's key may come in this header, beside a login that is passed on."""

_SEPARATORS = re.compile(r"[\s,]+")


class Caller(NamedTuple):
    """Who sent a request, and its headers and query without the key that shows it."""

    client: str
    """It is empty where the file has no clients."""
    headers: dict[str, str]
    query: str
    key: bytes = b""
    """The hash of its key."""


class Access:
    def __init__(self, file: ProxyFile, folder: Path) -> None:
        """It may block. Raises `OSError` for a client's key_file that is of no use. `folder` is that of the file."""
        self._clients: dict[bytes, str] = {}
        for name, client in (file.clients or {}).items():
            for key in _keys_of(name, client, folder):
                if (owner := self._clients.setdefault(_hashed(key), name)) != name:
                    raise OSError(f"the clients {owner} and {name} have the same key, so they cannot be told apart")
        self._hosts = {host.lower() for host in file.allowed_hosts}

    def admit(self, api: Api, headers: dict[str, str], query: str, *, takes_a_pass: bool) -> Caller:
        """Raises `UnservedError`. A client's key is taken out here, so that no later step can pass it on."""
        if not self._clients:
            self.check_host(api, headers)
            return Caller("", headers, query)
        offered = [
            word
            for value in (headers.get(ROUTING_KEY, ""), *credentials_in(headers).values())
            for word in _words(value)
        ]
        parameters = parse_qs(query)
        offered += parameters.get("key", [])
        keys = [key for key in offered if _hashed(key) in self._clients]
        passes = parameters.get(PASS, []) if takes_a_pass else []
        known = [*map(_hashed, keys), *(key for one in passes[:1] for key in self._clients if _opens(one, key, query))]
        if not known:
            raise api_error(api, 401, "invalid_api_key", "The key is not that of one of the proxy's clients.")
        keys += passes
        return Caller(
            client=self._clients[known[0]],
            key=known[0],
            headers={name: value for name, value in headers.items() if set(keys).isdisjoint(_words(value))},
            query="&".join(pair for pair in query.split("&") if unquote_plus(pair.partition("=")[2]) not in keys),
        )

    def check_host(self, api: Api, headers: Mapping[str, str]) -> None:
        """Any web page can send a request to loopback, and can point a name of its own there."""
        urls = [f"//{headers['host']}" if "host" in headers else None, headers.get("origin")]
        if not (self._clients or all(self._is_ours(url) for url in urls if url is not None)):
            message = "The request's Host or Origin is not this machine. The proxy's allowed_hosts can allow it."
            raise api_error(api, 403, "foreign_host", message)

    def cors(self, headers: Mapping[str, str]) -> dict[str, str]:
        """The headers that let the request's page read an answer, if its host is allowed."""
        if "origin" not in headers or _host_in(headers["origin"]) not in self._hosts:
            return {}
        return {
            "access-control-allow-origin": headers["origin"],
            "access-control-expose-headers": "*",
            "vary": "origin",
        }

    def _is_ours(self, url: str) -> bool:
        host = _host_in(url)
        return host in self._hosts or is_loopback(host)


def preflight(headers: Mapping[str, str]) -> dict[str, str]:
    """What answers a browser that asks whether it may send a request. The request itself then needs its key."""
    return {
        "access-control-allow-methods": "GET, POST, PUT, PATCH, DELETE",
        "access-control-allow-headers": headers.get("access-control-request-headers", ""),
        "access-control-allow-private-network": "true",
        "access-control-max-age": "600",
    }


def _opens(given: str, key: bytes, query: str) -> bool:
    return hmac.compare_digest(_hashed(given), _hashed(pass_for(key, query)))


def _host_in(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _keys_of(name: str, client: Tenant, folder: Path) -> list[str]:
    try:
        in_files = [KeyFromFile(path_from(folder, path)).fetch(was_refused=False) for path in client.files]
    except CredentialsError as error:
        raise OSError(f"the client {name} has no key: {error}") from None
    return [*map(secret, client.variables), *(token.value for token in in_files)]


def _words(value: str) -> list[str]:
    """A header may hold a key after a scheme, such as Bearer, or beside the value of a line that repeats its name."""
    return [word for word in (value, *value.split(), *_SEPARATORS.split(value)) if word]


def _hashed(key: str) -> bytes:
    """Keys are looked up by their hashes, so that the time of a look-up says nothing of a key."""
    return sha256(key.encode(errors="replace")).digest()
