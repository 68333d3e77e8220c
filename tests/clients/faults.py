"""An error of each kind in the table of blame. The words are written out here, so that the table cannot hide a gap."""

import math
from typing import Literal, NamedTuple

from tests.clients.programs import RETRIES


class Error(NamedTuple):
    status: int
    """Outside a stream."""
    fields: dict


class Fault(NamedTuple):
    """Without an error, the connection breaks."""

    anthropic: Error | None = None
    openai: Error | None = None
    headers: dict = {}
    comes_after: Literal["opening", "output"] | None = None
    """Its place in a stream, if it comes in one."""
    lasts: float = math.inf
    """For how many requests."""


def _anthropic(status, message, kind="invalid_request_error"):
    return Error(status, {"type": kind, "message": message})


def _openai(status, code, message, kind="invalid_request_error"):
    return Error(status, {"message": message, "type": kind, "param": None, "code": code})


def _in_a_stream(fault):
    return fault._replace(comes_after="opening")


def _passing(fault):
    """It outlasts the proxy's one retry, and the client's last retry is served."""
    return fault._replace(lasts=RETRIES)


_OVERFLOW = Fault(
    _anthropic(400, "prompt is too long: 214318 tokens > 200000 maximum"),
    _openai(400, "context_length_exceeded", "Your input exceeds the context window of this model."),
)
_BLOCK = Fault(
    _anthropic(400, "Output blocked by content filtering policy"),
    _openai(400, "cyber_policy", "This request has been flagged for possible cybersecurity risk."),
)
# OpenRouter's, which speaks all three APIs.
_FLAGGED = Error(403, {"code": 403, "message": 'This model requires moderation. Your input was flagged for "violence"'})
SPENDING_CAP = Fault(
    _anthropic(400, "You have reached your specified API usage limits. You will regain access on 2099-01-01."),
    _openai(429, "insufficient_quota", "You exceeded your current quota.", "insufficient_quota"),
)
_NO_CREDIT = Fault(
    _anthropic(400, "Your credit balance is too low to access the Anthropic API."),
    _openai(402, "invalid_request_error", "Insufficient Balance", "unknown_error"),  # DeepSeek's.
)
EXPIRED_LOGIN = Fault(
    _anthropic(401, "OAuth token has expired. Please obtain a new token.", "authentication_error"),
    _openai(401, "token_expired", "Provided authentication token is expired. Please try signing in again."),
)
_LIMIT = Fault(
    _anthropic(429, "This request would exceed your organization's rate limit.", "rate_limit_error"),
    _openai(429, "rate_limit_exceeded", "Rate limit reached for requests.", "requests"),
    headers={"retry-after": "1"},
)
_LIMIT_IN_WORDS = Fault(
    _anthropic(429, "Rate limit reached. Please try again in 0.3s.", "rate_limit_error"),
    _openai(429, "rate_limit_exceeded", "Rate limit reached for tokens. Please try again in 0.3s.", "tokens"),
    comes_after="opening",
)
_OVERLOAD = Fault(
    _anthropic(529, "Overloaded", "overloaded_error"),
    _openai(503, "server_is_overloaded", "Our servers are currently overloaded.", "service_unavailable_error"),
)
_UNLISTED = Fault(
    _anthropic(400, "The lantern is out of wicks.", "lantern_error"),
    _openai(400, "out_of_wicks", "The lantern is out of wicks.", "lantern_error"),
)

SAFETY_BLOCKS = {
    "safety-block": _BLOCK,
    "safety-block-in-a-stream": _in_a_stream(_BLOCK),
    "flagged-403": Fault(_FLAGGED, _FLAGGED),
}
UNEXPLAINED = {"unlisted": _UNLISTED, "unlisted-in-a-stream": _in_a_stream(_UNLISTED)}
FAULTS = {
    # The request.
    "overflow": _OVERFLOW,
    "overflow-in-a-stream": _in_a_stream(_OVERFLOW),
    **SAFETY_BLOCKS,
    # The account.
    "spending-cap": SPENDING_CAP,
    "no-credit": _NO_CREDIT,
    "expired-login": EXPIRED_LOGIN,
    # A limit.
    "limit": _LIMIT._replace(headers={"retry-after": "1", "retry-after-ms": "100"}),  # Whole seconds add up.
    "limit-that-passes": _passing(_LIMIT),
    "limit-in-a-stream": _LIMIT_IN_WORDS,
    "limit-in-a-stream-that-passes": _passing(_LIMIT_IN_WORDS),
    # The backend.
    "overload": _OVERLOAD,
    "overload-that-passes": _passing(_OVERLOAD),
    "overload-in-a-stream": _in_a_stream(_OVERLOAD),
    "stream-cut-before-output": Fault(comes_after="opening"),
    "stream-cut-after-output": Fault(comes_after="output"),
    "stream-cut-that-passes": _passing(Fault(comes_after="output")),
    # Nobody.
    **UNEXPLAINED,
}
