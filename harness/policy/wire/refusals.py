"""The errors with which providers refuse a request's state. Gateways relay them in every API, and wrap them freely."""

import re
from typing import Literal

Refusal = Literal["reasoning", "state"]
"""`reasoning` may be mended by leaving that out. `state` only says that the request belongs elsewhere."""

_WORDINGS: dict[Refusal, tuple[str, ...]] = {
    "reasoning": (
        r"invalid\W+(signature|data|encrypted_content)\W+in\W",
        r"thinking.{0,80}cannot be modified",
        r"expected\W+thinking\W+or\W+redacted_thinking",
        r"invalid_encrypted_content|encrypted content.{0,120}could not be",
        r"item with id\W+rs_",
        r"without its required",
        r"created under a different",
        r"(corrupted|invalid|missing a) thought.signature|thought signature is not valid",
    ),
    "state": (
        r"previous_response_not_found",
        r"(response|item|conversation|container|vector store|skill) with id.{0,200}not found",
        r"expected container_id|container is expired",
        r"resumption_token_invalid|fallback_credit_token",
        r"file not found|no such file object|permission to access the file|cachedcontent not found",
        r"reasoning_content.{0,40}(must be passed back|is missing)",
        r"tool call id was|tool_use\.id: string should match|tool_use\W+ids must be unique",
        r"(call_id|tool_calls\[\d+\]\.id)\W+string too long|expected an id that begins with",
    ),
}
_PATTERNS = {kind: re.compile("|".join(wordings), re.IGNORECASE) for kind, wordings in _WORDINGS.items()}
_MAX_SEARCHED_CHARACTERS = 16 * 1024


def refusal_in(error: str) -> Refusal | None:
    for kind, pattern in _PATTERNS.items():
        if pattern.search(error, 0, _MAX_SEARCHED_CHARACTERS):
            return kind
    return None
