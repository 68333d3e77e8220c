"""The errors with which providers refuse a request's state. Gateways relay them in every API, and wrap them freely."""

import re
from typing import Literal

from harness.policy.wire.error_body import MAX_CHARACTERS
from harness.policy.wire.facts import Facts

Refusal = Literal["reasoning", "state"]
"""`reasoning` may be mended by leaving that out. `state` only says that the request belongs elsewhere."""


def _any_of(*wordings: str) -> re.Pattern[str]:
    return re.compile("|".join(wordings), re.IGNORECASE)


_FOREIGN_REASONING = _any_of(
    r"invalid\W+(signature|data|encrypted_content)\W+in\W",
    r"thinking.{0,80}cannot be modified",
    r"invalid_encrypted_content|encrypted content.{0,120}could not be",
    r"item with id\W+rs_",
    r"created under a different",
    r"(corrupted|invalid) thought.signature|thought signature is not valid",
)
_LACKING_REASONING = _any_of(
    r"expected\W+thinking\W+or\W+redacted_thinking",
    r"without its required",
    r"missing a thought.signature",
)
_FOREIGN_TURNS = _any_of(
    r"reasoning_content.{0,40}(must be passed back|is missing)",
    r"tool call id was|tool_use\.id: string should match|tool_use\W+ids must be unique",
    r"(call_id|tool_calls\[\d+\]\.id)\W+string too long|expected an id that begins with",
)
_UNKNOWN_STATE = _any_of(
    r"previous_response_not_found|thread_not_found",
    r"(response|item|conversation|container|vector store|skill) with id.{0,200}not found",
    r"expected container_id|container is expired",
    r"resumption_token_invalid|fallback_credit_token|compaction_signature_invalid",
)
_UNKNOWN_FILE = _any_of(
    r"file not found|no such file object|permission to access the file|file_expired",
    r"cachedcontent not found",
)


def refusal_in(error: str, facts: Facts) -> Refusal | None:
    """Words count only if the request holds what they name. A backend's own missing file is no refusal."""
    words = error[:MAX_CHARACTERS]
    has_reasoning = bool(facts.reasoning) or any(reply.unsigned for reply in facts.replies)
    has_turns = bool(facts.replies or facts.assistant_turns or facts.tool_loop)
    has_state = bool(facts.server_state or facts.stored_ids)
    has_files = "file" in facts.server_state or "container" in facts.server_state
    if has_reasoning and _FOREIGN_REASONING.search(words):
        return "reasoning"
    if has_turns and _LACKING_REASONING.search(words):
        return "reasoning"
    # A compaction is refused in the same words as reasoning, but cannot be left out.
    if has_state and (_UNKNOWN_STATE.search(words) or _FOREIGN_REASONING.search(words)):
        return "state"
    if has_turns and _FOREIGN_TURNS.search(words):
        return "state"
    if has_files and _UNKNOWN_FILE.search(words):
        return "state"
    return None
