"""OpenAI Responses."""

from typing import Any

from harness.policy._facts import Facts, Tail
from harness.policy._wire.reading import Body, Path, Reading, identifier, optional, required, wrong

_CLIENT_TOOLS = (
    "function",
    "custom_tool",
    "computer",
    "shell",
    "local_shell",
    "apply_patch",
    "video_metadata",
    "video_read",
)
# Each type with the field that pairs it when it has no `call_id`.
_CALLS = {f"{tool}_call": "call_id" for tool in (*_CLIENT_TOOLS, "tool_search")} | {"mcp_approval_request": "id"}
_RESULTS = {f"{tool}_call_output": "call_id" for tool in _CLIENT_TOOLS} | {
    "local_shell_call_output": "id",
    "tool_search_output": "call_id",
    "mcp_approval_response": "approval_request_id",
}
_INERT = frozenset(
    (
        *("web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call", "mcp_call"),
        *("mcp_list_tools", "additional_tools", "compaction_trigger", "configuration_update"),
        *("reasoning_deadline", "current_time_reminder", "clock_call", "clock_call_output"),
    )
)
_PARTS = frozenset(
    ("input_text", "output_text", "refusal", "input_image", "input_file", "input_audio", "input_video_reference")
)
_ID_IS_OPTIONAL = ("function_call", "custom_tool_call", "shell_call", "apply_patch_call", "tool_search_call")


def read(body: Body) -> Facts:
    reading = Reading()
    _read_options(body, reading)
    items = body.get("input")
    if items is None and not reading.server_state and not body.get("prompt"):
        raise wrong(("input",), str, list)
    if items is None or isinstance(items, str):
        return reading.facts("closed", 0)
    if not isinstance(items, list):
        raise wrong(("input",), str, list)
    tail: Tail = "closed"
    turns = 0
    # One assistant message of the other APIs is several items here: its text, then its calls.
    speaking = False
    earlier_blocks = 0
    for index, item in enumerate(items):
        if not isinstance(item, dict):
            raise wrong(("input", index), dict)
        kind = item.get("type")
        if kind is None:
            kind = "item_reference" if "id" in item and "role" not in item else "message"
        elif not isinstance(kind, str):
            raise wrong(("input", index, "type"), str)
        if kind in _RESULTS:
            if "execution" in item and _server_run(item):
                continue
            call_id = item.get("call_id")
            if not isinstance(call_id, str):
                call_id = _fallback_id(item, _RESULTS[kind], index)
            reading.results.append(call_id)
            reading.open_calls.pop(call_id, None)
            tail, speaking, earlier_blocks = "result", False, len(reading.reasoning)
        elif kind in _CALLS:
            if "execution" in item and _server_run(item):
                continue
            call_id = item.get("call_id")
            if not isinstance(call_id, str):
                call_id = _fallback_id(item, _CALLS[kind], index)
            reading.calls.append(call_id)
            if item.get("async") is True:
                reading.open_calls[call_id] = None
            if "environment" in item:
                _read_environment(item, ("input", index), reading)
            turns += not speaking
            tail, speaking, reading.latest_turn = "call", True, earlier_blocks
        elif kind == "reasoning":
            reading.latest_turn = earlier_blocks
            reading.note_block(item.get("encrypted_content"), ("input", index), "encrypted_content")
        elif kind == "message":
            role, content = item.get("role"), item.get("content")
            if not isinstance(content, str) and (content is not None or role == "user"):
                reading.note_parts(content, _PARTS, ("input", index, "content"))
            if role == "user":
                tail, speaking = "followup" if tail == "result" else "closed", False
                earlier_blocks = len(reading.reasoning)
            elif role == "assistant":
                if item.get("phase") != "commentary":
                    turns += 1
                    tail, speaking, reading.latest_turn = "closed", True, earlier_blocks
            elif role not in ("system", "developer"):
                reading.note_unknown(f"role {required(item, 'role', str, ('input', index))}")
        else:
            _read_other(kind, item, ("input", index), reading)
    return reading.facts(tail, turns)


def _server_run(item: Body) -> bool:
    """Tool search and the video tools run on either side."""
    return item.get("execution") == "server"


def _fallback_id(item: Body, field: str, index: int) -> str:
    optional(item, "call_id", str, ("input", index))
    call_id: str = optional(item, field, str, ("input", index))
    return call_id


def _read_options(body: Body, reading: Reading) -> None:
    reading.note_state("previous_response_id", optional(body, "previous_response_id", str, ()).strip())
    reading.note_state("conversation", identifier(body, "conversation", "id", ()))
    for index, tool in enumerate(optional(body, "tools", list, ())):
        if not isinstance(tool, dict):
            raise wrong(("tools", index), dict)
        if "container" in tool:
            reading.note_state("container", identifier(tool, "container", "container_id", ("tools", index)))
        if "environment" in tool:
            _read_environment(tool, ("tools", index), reading)


def _read_environment(parent: Body, path: Path, reading: Reading) -> None:
    # The computer tool's environment is a string, such as "linux".
    if isinstance(parent["environment"], dict):
        reading.note_state("container", identifier(parent, "environment", "container_id", path))


def _read_other(kind: str, item: Body, path: Path, reading: Reading) -> None:
    if kind == "item_reference":
        reading.note_state(kind, optional(item, "id", str, path).strip())
    elif kind == "compaction":
        reading.note_state(kind, optional(item, "encrypted_content", str, path))
    elif kind in _INERT:
        reading.note_state("container", optional(item, "container_id", str, path).strip())
    else:
        reading.note_unknown(kind)


def strip(body: Body, paths: set[Path]) -> dict[str, Any]:
    items = []
    orphaned = False
    for index, item in enumerate(body["input"]):
        kind = item.get("type")
        if ("input", index) in paths:
            orphaned = True
            continue
        if kind == "reasoning" or (kind in _RESULTS and not _server_run(item)) or item.get("role") == "user":
            orphaned = False
        items.append(_detached(item) if orphaned and "id" in item else item)
    return {**body, "input": items}


def _detached(item: dict[str, Any]) -> dict[str, Any]:
    """The API refuses an item whose id belongs with a reasoning item that is gone."""
    if item.get("type") in _ID_IS_OPTIONAL:
        return {key: value for key, value in item.items() if key != "id"}
    if item.get("type") not in ("message", None) or item.get("role") != "assistant":
        return item
    # Only the plain form of an assistant message may go without an id.
    content = item.get("content") or ""
    if isinstance(content, list) and all(part["type"] in ("output_text", "refusal") for part in content):
        texts = (part.get("text") or part.get("refusal") for part in content)
        content = "".join(text for text in texts if isinstance(text, str))
    return {key: value for key, value in item.items() if key not in ("id", "status")} | {"content": content}
