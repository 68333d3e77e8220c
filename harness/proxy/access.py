"""Who may use the proxy."""

import re
from collections.abc import Mapping
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote_plus, urlsplit

from harness.documents.secrets import secret
from harness.policy import Api, api_error, credentials_in
from harness.proxy.file import ProxyFile
from harness.support.addresses import is_loopback

ROUTING_KEY = "x-routing-key"
"""A client's key may come in this header, beside a login that is passed on."""

_SEPARATORS = re.compile(r"[\s,]+")


class Caller(NamedTuple):
    """Who sent a request, and its headers and query without the key that shows it."""

    client: str
    """It is empty where the file has no clients."""
    headers: dict[str, str]
    query: str


class Access:
    def __init__(self, file: ProxyFile) -> None:
        self._clients = {_hashed(secret(client.key_env)): name for name, client in (file.clients or {}).items()}
        self._hosts = {host.lower() for host in file.allowed_hosts}

    def admit(self, api: Api, headers: dict[str, str], query: str) -> Caller:
        """Raises `UnservedError`. A client's key is taken out here, so that no later step can pass it on."""
        if not self._clients:
            self.check_host(api, headers)
            return Caller("", headers, query)
        offered = [
            word
            for value in (headers.get(ROUTING_KEY, ""), *credentials_in(headers).values())
            for word in _words(value)
        ]
        offered += [value for name, value in parse_qsl(query) if name == "key"]
        keys = [key for key in offered if _hashed(key) in self._clients]
        if not keys:
            raise api_error(api, 401, "invalid_api_key", "The key is not that of one of the proxy's clients.")
        return Caller(
            client=self._clients[_hashed(keys[0])],
            headers={name: value for name, value in headers.items() if set(keys).isdisjoint(_words(value))},
            query="&".join(pair for pair in query.split("&") if unquote_plus(pair.partition("=")[2]) not in keys),
        )

    def check_host(self, api: Api, headers: Mapping[str, str]) -> None:
        """Any web page can send a request to loopback, and can point a name of its own there."""
        urls = [f"//{headers['host']}" if "host" in headers else None, headers.get("origin")]
        if not (self._clients or all(self._is_ours(url) for url in urls if url is not None)):
            message = "The request's Host or Origin is not this machine. The proxy's allowed_hosts can allow it."
            raise api_error(api, 403, "foreign_host", message)

    def _is_ours(self, url: str) -> bool:
        try:
            host = urlsplit(url).hostname or ""
        except ValueError:
            return False
        return host in self._hosts or is_loopback(host)


def _words(value: str) -> list[str]:
    """A header may hold a key after a scheme, such as Bearer, or beside the value of a line that repeats its name."""
    return [word for word in (value, *value.split(), *_SEPARATORS.split(value)) if word]


def _hashed(key: str) -> bytes:
    """Keys are looked up by their hashes, so that the time of a look-up says nothing of a key."""
    return sha256(key.encode(errors="replace")).digest()
