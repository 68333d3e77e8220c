"""OpenAI Chat Completions, with the reasoning that Gemini and Claude gateways add to it."""

from typing import Any

from harness.policy._facts import Facts, Tail
from harness.policy._wire.reading import Body, Path, Reading, optional, required, wrong

_PARTS = frozenset(("text", "refusal", "image_url", "input_audio", "file"))
_PLACEHOLDERS = ("skip_thought_signature_validator", "context_engineering_is_the_way_to_go")
_SIGNATURE = ("extra_content", "google", "thought_signature")


def read(body: Body) -> Facts:
    reading = Reading()
    tail: Tail = "closed"
    turns = 0
    for index, message in enumerate(required(body, "messages", list, ())):
        if not isinstance(message, dict):
            raise wrong(("messages", index), dict)
        role, content = message.get("role"), message.get("content")
        if content is not None and not isinstance(content, str):
            reading.note_parts(content, _PARTS, ("messages", index, "content"))
        if role == "tool":
            call_id = message.get("tool_call_id")
            if not isinstance(call_id, str):
                raise wrong(("messages", index, "tool_call_id"), str)
            reading.results.append(call_id)
            tail = "result"
        elif role == "assistant":
            if (ending := _read_assistant(message, index, reading)) is not None:
                tail = ending
                turns += 1
        elif role == "user":
            tail = "followup" if tail == "result" else "closed"
        elif role == "function":
            reading.results.append(optional(message, "name", str, ("messages", index)))
            tail = "result"
        elif role not in ("system", "developer"):
            reading.note_unknown(f"role {required(message, 'role', str, ('messages', index))}")
    return reading.facts(tail, turns)


def _read_assistant(message: Body, index: int, reading: Reading) -> Tail | None:
    """How the history ends with this message, or None if it is only reasoning."""
    reading.latest_turn = len(reading.reasoning)
    ending: Tail | None = "closed"
    if (blocks := message.get("thinking_blocks")) is not None:
        if not isinstance(blocks, list):
            raise wrong(("messages", index, "thinking_blocks"), list)
        for place, block in enumerate(blocks):
            path = ("messages", index, "thinking_blocks", place)
            if not isinstance(block, dict):
                raise wrong(path, dict)
            key = "data" if block.get("data") else "signature"
            reading.note_block(block.get(key), path, key)
        if blocks and not _says_something(message):
            ending = None
    if (calls := message.get("tool_calls")) is not None:
        if not isinstance(calls, list):
            raise wrong(("messages", index, "tool_calls"), list)
        for place, call in enumerate(calls):
            if not isinstance(call, dict):
                raise wrong(("messages", index, "tool_calls", place), dict)
            call_id = call.get("id")
            if not isinstance(call_id, str):
                raise wrong(("messages", index, "tool_calls", place, "id"), str)
            reading.calls.append(call_id)
            ending = "call"
            if "extra_content" in call:
                _read_signature(call, ("messages", index, "tool_calls", place), reading)
    if "function_call" in message and (legacy := optional(message, "function_call", dict, ("messages", index))):
        reading.calls.append(optional(legacy, "name", str, ("messages", index, "function_call")))
        ending = "call"
    if "audio" in message:
        audio = optional(message, "audio", dict, ("messages", index))
        reading.note_state("audio", optional(audio, "id", str, ("messages", index, "audio")).strip())
    return ending


def _says_something(message: Body) -> bool:
    return any(map(message.get, ("content", "tool_calls", "function_call", "audio", "refusal")))


def _read_signature(call: Body, path: Path, reading: Reading) -> None:
    google = optional(optional(call, "extra_content", dict, path), "google", dict, (*path, "extra_content"))
    signature = optional(google, "thought_signature", str, (*path, "extra_content", "google"))
    if signature not in _PLACEHOLDERS:
        reading.note_block(signature, (*path, *_SIGNATURE), "")


def strip(body: Body, paths: set[Path]) -> dict[str, Any]:
    touched = {path[1] for path in paths}
    messages = []
    for index, original in enumerate(body["messages"]):
        if index not in touched:
            messages.append(original)
            continue
        message = dict(original)
        blocks = enumerate(message.pop("thinking_blocks", None) or ())
        if kept := [block for place, block in blocks if ("messages", index, "thinking_blocks", place) not in paths]:
            message["thinking_blocks"] = kept
        if message.get("tool_calls"):
            message["tool_calls"] = [
                _without(call, _SIGNATURE) if ("messages", index, "tool_calls", place, *_SIGNATURE) in paths else call
                for place, call in enumerate(message["tool_calls"])
            ]
        if kept or _says_something(message):
            messages.append(message)
    return {**body, "messages": messages}


def _without(parent: Body, keys: tuple[str, ...]) -> dict[str, Any]:
    """Without the nested field, and without the objects that are left empty."""
    copy = dict(parent)
    inner = copy.pop(keys[0])
    if keys[1:] and (rest := _without(inner, keys[1:])):
        copy[keys[0]] = rest
    return copy
