"""Who may use the proxy."""

from collections.abc import Mapping
from hashlib import sha256
from urllib.parse import parse_qs, urlsplit

from harness.documents.secrets import secret
from harness.policy import Api
from harness.policy.serving.headers import KEY_HEADERS
from harness.proxy.call import RefusedError
from harness.proxy.file import ProxyFile
from harness.support.addresses import is_loopback


class Access:
    def __init__(self, file: ProxyFile) -> None:
        self._clients = {_hashed(secret(client.key_env)): name for name, client in (file.clients or {}).items()}
        self._hosts = {host.lower() for host in file.allowed_hosts}

    def client_of(self, api: Api, headers: Mapping[str, str], query: str) -> str:
        """Empty where the file has no clients. Raises `RefusedError`."""
        if not self._clients:
            self.check_host(api, headers)
            return ""
        keys = [headers[name].rpartition(" ")[2] for name in KEY_HEADERS if name in headers]
        for key in keys + parse_qs(query).get("key", []):
            if name := self._clients.get(_hashed(key)):
                return name
        raise RefusedError(api, 401, "invalid_api_key", "The key is not that of one of the proxy's clients.")

    def check_host(self, api: Api, headers: Mapping[str, str]) -> None:
        """Any web page can send a request to loopback, and can point a name of its own there."""
        places = [f"//{headers['host']}" if "host" in headers else None, headers.get("origin")]
        if not (self._clients or all(self._is_ours(place) for place in places if place is not None)):
            message = "The request's Host or Origin is not this machine. The proxy's allowed_hosts can allow it."
            raise RefusedError(api, 403, "foreign_host", message)

    def _is_ours(self, url: str) -> bool:
        try:
            host = urlsplit(url).hostname or ""
        except ValueError:
            return False
        return host in self._hosts or is_loopback(host)


def _hashed(key: str) -> bytes:
    """So that the time of a look-up says nothing of a key."""
    return sha256(key.encode(errors="replace")).digest()
