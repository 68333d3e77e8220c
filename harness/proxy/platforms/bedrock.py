"""Claude on Amazon Bedrock, by InvokeModel."""

import base64
import json
import struct
from collections.abc import AsyncIterable, AsyncIterator, Iterator, Mapping
from functools import lru_cache
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from harness.documents.backends import secret
from harness.documents.flaw import Flaw
from harness.policy import ErrorRule, Reply, joined_headers
from harness.proxy.call import Call
from harness.proxy.credentials import Credentials
from harness.proxy.encoding import parsed_object, to_json
from harness.proxy.endpoints import Endpoint
from harness.proxy.keys import KeyFromVariable
from harness.proxy.platforms import aws, claude
from harness.proxy.platforms.base import Envelope, Inner, Platform, without
from harness.proxy.platforms.pauses import Pauses

if TYPE_CHECKING:
    from harness.proxy.file import Backend

PING_SECONDS = 10
"""Bedrock sends no pings, and Claude Code gives up on a stream that is silent for minutes."""

_PING = b'event: ping\ndata: {"type": "ping"}\n\n'
_EVENT_STREAM = "application/vnd.amazon.eventstream"
_KEY_VARIABLE = "AWS_BEARER_TOKEN_BEDROCK"
_PROFILE_HEADER = "anthropic-user-profile-id"
_MIN_MAX_TOKENS = 1024
_BAD_CREDENTIALS = ("UnrecognizedClient", "InvalidSignature", "IncompleteSignature", "ExpiredToken", "MissingAuth")
_KNOWN_BETAS = frozenset(
    (
        "compact-2026-01-12",
        "compact-2026-09-04",
        "computer-use-2025-01-24",
        "computer-use-2025-11-24",
        "context-1m-2025-08-07",
        "context-management-2025-06-27",
        "dangerous-tool-use-2026-09-03",
        "effort-2025-11-24",
        "fine-grained-tool-streaming-2025-05-14",
        "inline-tools-2026-09-15",
        "interleaved-thinking-2025-05-14",
        "mid-conversation-output-config-2026-07-01",
        "mid-conversation-tool-changes-2026-07-01",
        "server-side-fallback-2026-06-01",
        "thinking-binding-controls-2026-08-01",
        "thinking-display-updates-2026-08-18",
        "tool-search-tool-2025-10-19",
    )
)
"""Bedrock is reported to take these. One that it does not take costs a send more."""
_ERROR_TYPES = {
    "throttlingException": "rate_limit_error",
    "validationException": "invalid_request_error",
    "modelTimeoutException": "timeout_error",
    "serviceUnavailableException": "overloaded_error",
}
"""Any other exception in a stream is a failure of the service."""


class _Chunk(msgspec.Struct):
    event: bytes = msgspec.field(name="bytes")


class _Event(msgspec.Struct):
    type: str


_decode_chunk = msgspec.json.Decoder(_Chunk).decode
_decode_event = msgspec.json.Decoder(_Event).decode


class Bedrock(Platform):
    apis = ("anthropic-messages",)
    key_header = "authorization"
    error_rules = (
        ErrorRule(blames="account", code="AccessDeniedException"),
        ErrorRule(blames="backend", code="ResourceNotFoundException"),
        ErrorRule(blames="backend", status=400, words="The provided model identifier is invalid"),
        ErrorRule(blames="backend", status=400, words="with on-demand throughput"),
    )
    refuses_betas = True
    known_betas = _KNOWN_BETAS

    def has(self, endpoint: Endpoint) -> bool:
        return endpoint.kind in ("turn", "count")

    def lacks(self, call: Call) -> str:
        return claude.lacking(call.body, {"web_search": "web search"})

    def flaws(self, backend: "Backend") -> Iterator[Flaw]:
        if not (backend.has_a_key or backend.pass_client_key or backend.aws_region or aws.region_in(backend.url)):
            yield Flaw(("platform",), "requests cannot be signed without a region", "add aws_region, or a key")

    def extra_packages(self, backend: "Backend") -> tuple[str, ...]:
        return ("botocore",)

    def own_credentials(self, backend: "Backend") -> Credentials:
        if secret(_KEY_VARIABLE):
            return KeyFromVariable(_KEY_VARIABLE)
        return aws.Signer(backend.aws_region or aws.region_in(backend.url), backend.url)

    def wrap(self, backend: "Backend", base: str, inner: Inner) -> Envelope:
        body = without(inner.body, lambda name: name in ("model", "stream"))
        body.setdefault("anthropic_version", claude.version_for(inner.headers, "bedrock-2023-05-31"))
        in_body = body.get("anthropic_beta", [])
        if (betas := claude.betas_in(inner.headers)) and isinstance(in_body, list):
            body["anthropic_beta"] = in_body + [beta for beta in betas if beta not in in_body]
        if inner.call.endpoint.kind == "count":
            action = "count-tokens"
            body = _to_be_counted(body)
        else:
            action = "invoke-with-response-stream" if inner.body.get("stream") else "invoke"
            if profile := inner.headers.get(_PROFILE_HEADER):
                body.setdefault("user_profile_id", profile)
        headers = without(
            inner.headers, lambda name: name in (claude.BETA_HEADER, claude.VERSION_HEADER, _PROFILE_HEADER)
        )
        return Envelope(f"{base.rstrip('/')}/model/{quote(inner.model, safe=':;')}/{action}", "", headers, body)

    def unwrap(self, call: Call, reply: Reply) -> Reply:
        if call.endpoint.kind == "count" and isinstance(reply.body, bytes):
            return replace(reply, body=to_json({"input_tokens": parsed_object(reply.body).get("inputTokens")}))
        if reply.headers.get("content-type", "").startswith(_EVENT_STREAM):
            return replace(
                reply, headers=claude.with_type(reply.headers, "text/event-stream"), body=_events(reply.body)
            )
        return reply

    def unwrap_error(self, call: Call, status: int, headers: Mapping[str, str], data: bytes) -> Reply:
        error = parsed_object(data)
        if error.get("type") == "error":
            return Reply(status=status, headers=headers, body=data)
        name = joined_headers(headers).get("x-amzn-errortype") or str(error.get("__type", ""))
        name = name.partition(":")[0].rpartition("#")[2]
        # AWS refuses credentials with 403, which would pass for a refusal of the request.
        status = 401 if name.startswith(_BAD_CREDENTIALS) else status
        return claude.error_reply(status, headers, _message_in(data), {"reason": name} if name else None)


def _to_be_counted(body: dict[str, Any]) -> dict[str, Any]:
    """Bedrock counts only a whole request, whose limit on output is above its budget for thinking."""
    thinking = body.get("thinking")
    budget = thinking.get("budget_tokens") if isinstance(thinking, dict) else None
    limit = max(_MIN_MAX_TOKENS, budget + 1) if isinstance(budget, int) else _MIN_MAX_TOKENS
    return {"input": {"invokeModel": {"body": base64.b64encode(to_json({"max_tokens": limit, **body})).decode()}}}


def _message_in(data: bytes) -> str:
    error = parsed_object(data)
    return str(error.get("message") or error.get("Message") or data.decode(errors="replace"))


async def _events(chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    """AWS's event stream as the server-sent events of Messages. A damaged frame breaks it."""
    from botocore.eventstream import EventStreamBuffer, EventStreamHeaderParser, ParserError

    frames = EventStreamBuffer()
    # Frames repeat their headers, which take most of a frame's time. A botocore without this name is only slower.
    frames._header_parser = SimpleNamespace(parse=lru_cache(1)(EventStreamHeaderParser().parse))
    async for chunk in Pauses(chunks, PING_SECONDS):
        frames.add_data(chunk)
        events: list[bytes] = [] if chunk else [_PING]
        try:
            events.extend(_event_in(frame.headers, frame.payload) for frame in frames)
        except (ParserError, msgspec.MsgspecError, KeyError, ValueError, struct.error):
            yield b"".join(events)
            raise ConnectionError("a frame of the event stream is damaged") from None
        if whole := b"".join(events):
            yield whole


def _event_in(headers: Mapping[str, Any], payload: bytes) -> bytes:
    if headers.get(":message-type") in ("exception", "error"):
        name = str(headers.get(":exception-type") or headers.get(":error-code"))
        message = headers.get(":error-message") or _message_in(payload)
        error = {"type": "error", "error": {"type": _ERROR_TYPES.get(name, "api_error"), "message": message}}
        return b"event: error\ndata: %b\n\n" % json.dumps(error).encode()
    if headers.get(":event-type") != "chunk":
        return b""
    event = _decode_chunk(payload).event
    # Outside a string, a line break is only space, and inside one it is an escape.
    return b"event: %b\ndata: %b\n\n" % (_decode_event(event).type.encode(), event.translate(None, b"\r\n"))
