"""Which API a request went to.

Platforms and gateways put anything before an API's path, and other services have `/messages` and `/responses` too.
So where a path has only such an ending, the body decides.
"""

import re
from typing import Any

from harness.providers.parts import Api

_PATHS: dict[Api, str] = {
    "openai-chat": r"/chat/completions$",
    "openai-responses": r"/v1/responses$|/responses/compact$",
    "anthropic-messages": r"/v1/messages$|/publishers/anthropic/models/[^/]+:(rawPredict|streamRawPredict)$",
    "gemini": r":(generateContent|streamGenerateContent)$",
}
_RAW_PREDICT = (":rawPredict", ":streamRawPredict")
_COUNTS_TOKENS = "/count-tokens:rawPredict"
_RESPONSES_INPUTS = ("input", "prompt", "previous_response_id", "conversation")
_OTHER_APIS = re.compile(
    r"/(converse|converse-stream|invoke|invoke-with-response-stream|interactions|threads/[^/]+/(messages|runs))$"
)
"""Bedrock's own APIs, Gemini's Interactions and OpenAI's Assistants hold conversations too."""


def api_of(path: str, body: dict[str, Any] | None) -> Api | None:
    """Without a body to go by, a path is taken for the API that it ends like."""
    if path.endswith(_COUNTS_TOKENS) or _OTHER_APIS.search(path):
        return None
    for api, pattern in _PATHS.items():
        if re.search(pattern, path):
            return api
    if path.endswith("/responses") and (body is None or not body.keys().isdisjoint(_RESPONSES_INPUTS)):
        return "openai-responses"
    if path.endswith("/messages") and (body is None or body.keys() >= {"messages", "max_tokens"}):
        return "anthropic-messages"
    if path.endswith(_RAW_PREDICT) and (body is None or "anthropic_version" in body):
        return "anthropic-messages"
    return None


def is_other_conversation(path: str, body: dict[str, Any] | None) -> bool:
    """Whether a request to none of the four APIs may still be a turn of a conversation."""
    ends_alike = path.endswith(("/messages", *_RAW_PREDICT)) and not path.endswith(_COUNTS_TOKENS)
    return bool(_OTHER_APIS.search(path)) or (ends_alike and "messages" in (body or {}))
