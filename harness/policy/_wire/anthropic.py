"""Anthropic Messages."""

from typing import Any

from harness.policy._errors import BodyError
from harness.policy._facts import Facts, Tail
from harness.policy._wire.reading import Body, Path, Reading, identifier, optional, required, wrong

_INERT = frozenset(
    (
        *("image", "document", "search_result", "container_upload"),
        *("tool_addition", "tool_removal", "mcp_tool_listing", "fallback"),
    )
)
_REASONING = ("thinking", "redacted_thinking")


def read(body: Body) -> Facts:
    reading = Reading()
    reading.note_state("container", identifier(body, "container", "id", ()))
    thread = optional(body, "thread", dict, ())
    reading.note_state("thread", optional(thread, "previous_message_id", str, ("thread",)).strip())
    tail: Tail = "closed"
    turns = 0
    server_calls: dict[str, None] = {}
    for index, message in enumerate(required(body, "messages", list, ())):
        if not isinstance(message, dict):
            raise wrong(("messages", index), dict)
        role, content = message.get("role"), message.get("content")
        if role == "assistant":
            reading.latest_turn = len(reading.reasoning)
            # Speaking again ends a paused server call, whether or not its result is here.
            if server_calls and not _only_reasoning(content):
                server_calls = {}
            paused = len(server_calls)
        if isinstance(content, list):
            ending = _read_blocks(content, index, reading, server_calls) if content else "closed"
        elif isinstance(content, str) or (content is None and role == "system"):
            ending = "closed"
        else:
            raise wrong(("messages", index, "content"), str, list)
        if ending is None and role != "assistant" and _only_reasoning(content):
            raise BodyError(("messages", index, "role"), 'must be "assistant" in a message of reasoning')
        if role == "user":
            tail = "result" if ending == "result" else "followup" if tail == "result" else "closed"
        elif role == "assistant":
            if ending is not None or len(server_calls) > paused:
                tail = ending or tail
                turns += 1
        elif role != "system":
            reading.note_unknown(f"role {required(message, 'role', str, ('messages', index))}")
    reading.open_calls |= server_calls
    return reading.facts(tail, turns)


def _only_reasoning(content: object) -> bool:
    if not content or not isinstance(content, list):
        return False
    return all(isinstance(block, dict) and block.get("type") in _REASONING for block in content)


def _read_blocks(content: list[Any], index: int, reading: Reading, server_calls: dict[str, None]) -> Tail | None:
    """How the history ends with these blocks, or None if they are all of kinds that do not count."""
    ending: Tail | None = None
    for place, block in enumerate(content):
        if not isinstance(block, dict):
            raise wrong(("messages", index, "content", place), dict)
        kind = block.get("type")
        if kind == "text":
            ending = ending or "closed"
        elif kind == "tool_use":
            call_id = block.get("id")
            if not isinstance(call_id, str):
                raise wrong(("messages", index, "content", place, "id"), str)
            reading.calls.append(call_id)
            ending = "call"
        elif kind == "tool_result":
            call_id = block.get("tool_use_id")
            if not isinstance(call_id, str):
                raise wrong(("messages", index, "content", place, "tool_use_id"), str)
            if call_id not in reading.open_calls:
                reading.results.append(call_id)
            if block.get("status") == "running":
                reading.open_calls[call_id] = None
            elif reading.open_calls:
                reading.open_calls.pop(call_id, None)
            ending = "result"
        elif kind == "thinking":
            reading.note_block(block.get("signature"), ("messages", index, "content", place), "signature")
        else:
            _read_other(block, ("messages", index, "content", place), reading, server_calls)
    return ending


def _read_other(block: Body, path: Path, reading: Reading, server_calls: dict[str, None]) -> None:
    kind = required(block, "type", str, path)
    if kind == "redacted_thinking":
        reading.note_block(block.get("data"), path, "data")
    elif kind == "compaction":
        encrypted = optional(block, "encrypted_content", str, path)
        reading.note_state(kind, encrypted)
        if block.get("signature") and not encrypted:
            reading.note_unknown("signed compaction")
    elif kind in ("server_tool_use", "mcp_tool_use"):
        server_calls[required(block, "id", str, path)] = None
    elif kind.endswith("_tool_result"):
        server_calls.pop(required(block, "tool_use_id", str, path), None)
    elif kind not in _INERT:
        reading.note_unknown(kind)


def strip(body: Body, paths: set[Path]) -> dict[str, Any]:
    touched = {path[1] for path in paths}
    messages = []
    for index, message in enumerate(body["messages"]):
        if index not in touched:
            messages.append(message)
            continue
        blocks = enumerate(message["content"])
        # The API refuses a message without content, and accepts two of one role in a row.
        if kept := [block for place, block in blocks if ("messages", index, "content", place) not in paths]:
            messages.append({**message, "content": kept})
    return {**body, "messages": messages}
