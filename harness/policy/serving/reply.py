"""What a router's `send` gives back, whether it returns or raises."""

import re
from collections.abc import AsyncIterable, Callable, Iterable, Mapping
from typing import Any

from msgspec import Struct

from harness.policy.serving.unserved import UnservedError
from harness.policy.wire.streams import TEXT

WHAT_TO_RETURN = (
    "return Reply(status=, headers=, body=), with the body as bytes or an iterable of raw chunks, uncompressed. "
    "An SDK gives those through with_streaming_response and iter_bytes()"
)

# Errors are known by package and name, so that no client library is imported.
_TRANSPORT_ERRORS = {
    "builtins.OSError",
    "http.HTTPException",
    "httpx.RequestError",
    "aiohttp.ClientError",
    "aiohttp.HttpProcessingError",
    "urllib.HTTPError",
    "openai.APIConnectionError",
    "anthropic.APIConnectionError",
}
_STATUS_ERRORS = {"urllib.HTTPError", "aiohttp.ClientResponseError"}
_NOT_THE_BACKENDS_STATUS = {"aiohttp.HttpProcessingError", "aiohttp.ClientHttpProxyError"}
"""aiohttp makes up a 400 for an answer that it cannot parse, and passes on the status of a forward proxy."""
_NEVER_SENT = re.compile(r"Connect(ion)?Timeout|PoolTimeout")


class Reply(Struct, frozen=True, kw_only=True):
    """A backend's answer, as HTTP brought it."""

    status: int
    headers: Mapping[str, str] = {}
    body: Any
    """Bytes, or an iterable of them. For `AsyncGuard`, that may be an async one."""
    close: Callable[[], object] | None = None
    """Frees the connection, where closing `body` does not. The guard calls it, and awaits what it returns."""


class BareReply(Reply, frozen=True):
    """`send` returned only the body, and so `serve` does."""


def is_whole(reply: Reply) -> bool:
    """Whether it is no stream. A bare list is Gemini's, parsed."""
    return isinstance(reply.body, (*TEXT, Mapping)) or (isinstance(reply, BareReply) and isinstance(reply.body, list))


def as_reply(answer: object) -> Reply:
    """Raises `TypeError` for what cannot be an answer."""
    reply = answer if isinstance(answer, Reply) else _as_error_reply(answer, answer)
    reply = reply or BareReply(status=200, body=answer)
    if not (isinstance(reply.status, int) and isinstance(reply.body, (Iterable, AsyncIterable))):
        raise TypeError(f"send returned {type(answer).__name__}; {WHAT_TO_RETURN}")
    return reply


def reply_in(error: Exception) -> Reply | None:
    """The backend's reply, where a client library has raised an exception for its status."""
    if isinstance(error, UnservedError):
        return Reply(status=error.status, headers=error.headers, body=error.body)
    if _NOT_THE_BACKENDS_STATUS & (_names(error) | _names(error.__cause__)):
        return None
    if _STATUS_ERRORS & _names(error):
        return _as_error_reply(error, error if getattr(error, "fp", None) else b"")
    response = getattr(error, "response", None)
    try:
        content = getattr(response, "content", b"")
    except (RuntimeError, OSError):  # It was streamed, and its body has gone unread.
        content = b""
    return _as_error_reply(response, content)


def is_transport_error(error: BaseException) -> bool:
    return bool(_TRANSPORT_ERRORS & _names(error))


def may_have_billed(error: BaseException) -> bool:
    """Whether it is a time-out, after the request was sent. The SDKs wrap theirs."""
    names = " ".join(_names(error) | _names(error.__cause__))
    return "Timeout" in names and not _NEVER_SENT.search(names)


def _as_error_reply(response: Any, body: object) -> Reply | None:
    status = getattr(response, "status_code", None) or getattr(response, "status", None)
    if not isinstance(status, int) or status < 300:
        return None
    readable = body if isinstance(body, Iterable | AsyncIterable) else b""
    return Reply(status=status, headers=getattr(response, "headers", None) or {}, body=readable)


def _names(error: BaseException | None) -> set[str]:
    """The names of its classes. A package's number is left out, as in httpx2 and urllib3."""
    return {f"{kind.__module__.partition('.')[0].rstrip('0123456789')}.{kind.__name__}" for kind in type(error).__mro__}
