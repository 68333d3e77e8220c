"""The errors that providers give whatever a request's history is: their words in each API, and whose fault each is."""

from typing import Literal, NamedTuple

from harness.providers.parts import Api, Json

Blame = Literal["request", "key", "account", "limit", "backend", "unexplained", "block"]
"""`key` is the client's own. An `unexplained` error is one that no provider documents.

A `block` is a safety block without a code. A router may blame the request for it, or take it for unexplained.
"""

BackendError = Literal[
    "server_error",
    "overloaded",
    "file_not_found",
    "conflict",
    "at_capacity",
    "rate_limit",
    "spending_cap",
    "no_credit",
    "bad_key",
    "unlisted",
]
RequestError = Literal["safety", "overflow", "expired_key", "unlisted"]


class Wording(NamedTuple):
    """One error, as a backend puts it."""

    blame: Blame
    status: int
    message: str
    fields: Json = {}
    """These fields replace those of the API's usual error object."""
    headers: dict[str, str] = {}


_BAD_KEY = Wording("account", 401, "Incorrect API key provided.", {"code": "invalid_api_key"})
_OPENAI: dict[str, Wording] = {
    "server_error": Wording("backend", 500, "Internal server error.", {"code": "server_error"}),
    "overloaded": Wording("backend", 503, "Overloaded.", {"code": "server_error"}),
    "file_not_found": Wording("backend", 500, "Loading the weights failed: file not found.", {"code": "server_error"}),
    "conflict": Wording("backend", 409, "Another request holds the lock."),
    "at_capacity": Wording("backend", 400, "Selected model is at capacity. Please try a different model."),
    "rate_limit": Wording("limit", 429, "Rate limit reached.", {"code": "rate_limit_exceeded"}),
    "spending_cap": Wording("account", 429, "The usage limit has been reached.", {"type": "usage_limit_reached"}),
    "no_credit": Wording(
        "account",
        429,
        "You exceeded your current quota, please check your plan and billing details.",
        {"type": "insufficient_quota", "code": "insufficient_quota"},
    ),
    "bad_key": _BAD_KEY,
    "expired_key": _BAD_KEY._replace(blame="key", message="Your authentication token has expired."),
    "safety": Wording(
        "request", 400, "This request was flagged for a possible risk.", {"type": None, "code": "cyber_policy"}
    ),
    "overflow": Wording(
        "request", 400, "Your input exceeds the context window of this model.", {"code": "context_length_exceeded"}
    ),
}
_PLAIN = {name: wording._replace(fields={}) for name, wording in _OPENAI.items()}
"""Only OpenAI's APIs give an error a textual `code`."""
_ANTHROPIC = _PLAIN | {
    "overloaded": Wording("backend", 529, "Overloaded."),
    "spending_cap": Wording("account", 400, "You have reached your specified API usage limits."),
    "no_credit": Wording("account", 400, "Your credit balance is too low to access the Anthropic API."),
    "safety": Wording("block", 400, "Output blocked by content filtering policy."),
    "overflow": Wording("request", 400, "prompt is too long: 200001 tokens > 200000 maximum"),
}
_PRECONDITION = {"status": "FAILED_PRECONDITION"}
_GEMINI = _PLAIN | {
    "spending_cap": Wording("account", 400, "User location is not supported for the API use.", _PRECONDITION),
    "no_credit": Wording("account", 400, "Please enable billing on your project.", _PRECONDITION),
    "safety": Wording("block", 400, "The prompt was blocked."),
    "overflow": Wording(
        "request", 400, "The input token count (200001) exceeds the maximum number of tokens allowed (200000)."
    ),
}
_BY_API: dict[Api, dict[str, Wording]] = {
    "openai-chat": _OPENAI,
    "openai-responses": _OPENAI,
    "anthropic-messages": _ANTHROPIC,
    "gemini": _GEMINI,
}

ONLY_AS_A_STATUS = ("conflict", "bad_key", "expired_key")
"""Only the HTTP status identifies these errors, and an error inside a stream has no status."""


def wording_of(error: BackendError | RequestError, api: Api) -> Wording:
    return _BY_API[api][error]


def unlisted(api: Api, words: str, status: int) -> Wording:
    """An error in words of the scenario's own, with a code that is made of them."""
    code = "_".join(words.lower().strip(".").split()[:3])
    fields: dict[Api, Json] = {"anthropic-messages": {"type": code}, "gemini": {"status": code.upper()}}
    return Wording("unexplained", status, words, fields.get(api, {"type": None, "code": code}))
