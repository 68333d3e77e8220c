"""The text of a history, whether it is neutral messages or a provider's request body."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from harness.policy import Message

History = Sequence[Message] | Mapping[str, Any]

_PROMPT_FIELDS = ("system", "instructions")
_PROMPT_ROLES = ("system", "developer")
# Base64 is full of slashes.
_OPAQUE_FIELDS = frozenset(("signature", "thought_signature", "encrypted_content", "data", "file_data", "image_url"))


def system_prompt(history: History) -> str:
    """The system prompt that these messages, or this request body, really deliver."""
    parts = [_text(history.get(field)) for field in _PROMPT_FIELDS] if isinstance(history, Mapping) else []
    parts += [text for role, text in _messages(history) if role in _PROMPT_ROLES]
    return "\n\n".join(filter(None, parts))


def opening_text(history: History) -> str:
    return next((text for role, text in _messages(history) if role == "user"), "")


def all_text(history: History) -> Iterator[str]:
    """Tool arguments and results too."""
    if not isinstance(history, Mapping):
        yield from (message.text for message in history)
        return
    unread = [history.get(field) for field in (*_PROMPT_FIELDS, "messages", "input")]
    while unread:
        value = unread.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, list):
            unread += value
        elif isinstance(value, dict):
            unread += [inner for field, inner in value.items() if field not in _OPAQUE_FIELDS]


def _messages(history: History) -> Iterator[tuple[object, str]]:
    if not isinstance(history, Mapping):
        yield from ((message.role, message.text) for message in history)
    elif isinstance(items := history.get("messages", history.get("input")), list):
        yield from ((item.get("role"), _text(item.get("content"))) for item in items if isinstance(item, dict))
    else:
        yield "user", _text(items)


def _text(content: object) -> str:
    if isinstance(content, list):
        texts = (part.get("text") for part in content if isinstance(part, dict))
        return "\n".join(text for text in texts if isinstance(text, str))
    return content if isinstance(content, str) else ""
