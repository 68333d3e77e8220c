"""Which of a client's headers a backend may see, and which of a backend's the client."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

_KEY_HEADERS = ("authorization", "x-api-key", "x-goog-api-key", "api-key")
_OF_THIS_HOP = frozenset(
    (
        *("host", "connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "expect"),
        *("content-length", "content-encoding", "content-md5", "content-digest", "digest", "accept-encoding"),
    )
)
_OF_THE_CLIENTS_ACCOUNT = frozenset(
    ("openai-organization", "openai-project", "chatgpt-account-id", "anthropic-workspace-id", "x-goog-user-project")
)
_OF_THE_BACKEND_ITSELF = frozenset(
    ("date", "server", "alt-svc", "location", "strict-transport-security", "anthropic-organization-id")
)
_CREDENTIAL = re.compile(
    r"auth(?!or(?!iz))|cookie|secret|passw|credential|signature|assertion|jwt|dpop|apikey|(?<!idempotency)[-_]key|token(?!s)"
)
_ABOUT_A_CREDENTIAL = re.compile(
    r"-(count|limit|remaining|usage|spend|budget|cost|error|scopes)$|ratelimit-(limit|remaining|reset)-"
    r"|tokenizer$|^www-authenticate$"
)
"""Such a header counts a model's tokens, or says something of a key, and holds no secret."""


def joined_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """The headers with their names in lower case, and with the lines that repeat a name joined."""
    lines: dict[str, str] = {}
    for name, value in headers.items():
        name = name.lower()
        lines[name] = f"{lines[name]}, {value}" if name in lines else str(value)
    return lines


def safe_to_pass_on(headers: Mapping[str, str], foreign: Iterable[str]) -> dict[str, str]:
    """The headers that a backend may see. They must be joined already."""
    unwanted = {*foreign, *headers.get("connection", "").lower().replace(" ", "").split(",")}
    return {name: value for name, value in headers.items() if name not in unwanted and _may_pass(name)}


@lru_cache(256)
def _may_pass(name: str) -> bool:
    is_credential = _CREDENTIAL.search(name) and not _ABOUT_A_CREDENTIAL.search(name)
    is_the_clients = is_credential or name in _OF_THE_CLIENTS_ACCOUNT
    return not (is_the_clients or name in _OF_THIS_HOP or name.startswith((":", "proxy-")))


def credentials_in(headers: Mapping[str, str]) -> dict[str, str]:
    """The headers with which a client signs in to a provider, of those that `joined_headers` returns."""
    return {name: value for name, value in headers.items() if name in _KEY_HEADERS or name in _OF_THE_CLIENTS_ACCOUNT}


def for_the_client(headers: Mapping[str, str]) -> dict[str, str]:
    """Who may call a router from a web page is not a backend's to say."""
    safe = safe_to_pass_on(joined_headers(headers), _OF_THE_BACKEND_ITSELF)
    return {name: value for name, value in safe.items() if not name.startswith("access-control-")}
