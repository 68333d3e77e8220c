"""Opens an agent's prompt with a mark that no other play has, so that none warms this one's cache.

A cache goes by the start of a prompt, where some providers put the tools. So the mark opens both the system prompt and
the first tool that has a description. A body of the wrong shape is left for the arm to refuse.
"""

from collections.abc import Callable, Iterator
from typing import Any

from harness.providers.parts import Api, Json, listed, mapping, string

_BILLING_BLOCK = "x-anthropic-billing-header:"


def add_mark(api: Api, body: Json, mark: str) -> None:
    """Changes the body in place."""
    text = f"[{mark}]"
    _MARK_SYSTEM_PROMPT[api](body, text)
    for tool in _tools(body):
        if description := string(tool, "description"):
            tool["description"] = f"{text} {description}"
            return


def _tools(body: Json) -> Iterator[Json]:
    for tool in map(mapping, listed(body, "tools")):
        yield tool
        yield mapping(tool, "function")
        yield from map(mapping, listed(tool, "functionDeclarations") or listed(tool, "function_declarations"))


def _opened(content: Any, text: str) -> Any:
    if isinstance(content, list):
        # Claude Code's block for billing may change with each request. Anthropic leaves it out while it comes first.
        place = 1 if string(content, 0, "text").startswith(_BILLING_BLOCK) else 0
        return [*content[:place], {"type": "text", "text": text}, *content[place:]]
    if not content:
        return text
    return f"{text} {content}" if isinstance(content, str) else content


def _chat(body: Json, text: str) -> None:
    first = mapping(body, "messages", 0)
    if first.get("role") in ("system", "developer"):
        first["content"] = _opened(first.get("content"), text)
    else:
        listed(body, "messages").insert(0, {"role": "system", "content": text})


def _responses(body: Json, text: str) -> None:
    body["instructions"] = _opened(body.get("instructions"), text)


def _messages(body: Json, text: str) -> None:
    body["system"] = _opened(body.get("system"), text)


def _gemini(body: Json, text: str) -> None:
    if body.get("cachedContent") or body.get("cached_content"):
        return  # Gemini refuses a system prompt beside a stored cache.
    field = "system_instruction" if "system_instruction" in body else "systemInstruction"
    lone_part = mapping(body, field, "parts")
    parts = [lone_part] if lone_part else listed(body, field, "parts")
    body[field] = mapping(body, field) | {"parts": [{"text": text}, *parts]}


_MARK_SYSTEM_PROMPT: dict[Api, Callable[[Json, str], None]] = {
    "openai-chat": _chat,
    "openai-responses": _responses,
    "anthropic-messages": _messages,
    "gemini": _gemini,
}
