"""OpenAI Responses."""

from collections.abc import Container, Iterator
from typing import Any

from harness.policy.errors import BodyError
from harness.policy.wire import chat
from harness.policy.wire.access import Body, Path, identifier, lenient, optional, required, says_something, wrong
from harness.policy.wire.edits import CallIds, Fit, cutting, with_field, without_cache_marks, without_fields
from harness.policy.wire.items import PAUSE, PINNED, REPLY, STORED, Item, Piece, Stage
from harness.policy.wire.tables import (
    IN_CALL_ID,
    IdFields,
    Table,
    held,
    media,
    mention,
    needs,
    plain,
    read_parts,
    searched,
    signature_in,
    state,
    state_in,
    unknown_role,
    upload,
    uploads_in,
)

HISTORY = "input"
PROMPT: tuple[str, ...] = (HISTORY, "instructions", "tools", "text")
OUTPUT_LIMITS: tuple[tuple[str, ...], ...] = (("max_output_tokens",),)
FIELDS: tuple[str, ...] = ("previous_response_id", "conversation", "prompt", "truncation")
WINDOW_HOLDS_OUTPUT = True
DEFINES_SIGNATURES = True
ENVELOPES: tuple[str, ...] = ()
LAST_LINE = ""
OVERFLOW = "Your input exceeds the context window of this model: {tokens} tokens, where it holds {window}."
PLAIN_FIELDS = (
    r'"(?:sequence_number|item_id|(?:output|content|summary)_index|delta|logprobs|obfuscation)":'
    r'|"type": ?"response\.\w++\.delta"'
)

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
# Each type has the field that pairs it with its call or result when it has no `call_id`.
_CALLS = {f"{tool}_call": "call_id" for tool in (*_CLIENT_TOOLS, "tool_search")} | {"mcp_approval_request": "id"}
_RESULTS = {f"{tool}_call_output": "call_id" for tool in _CLIENT_TOOLS} | {
    "local_shell_call_output": "id",
    "tool_search_output": "call_id",
    "mcp_approval_response": "approval_request_id",
}
_PAIRED = _CALLS | _RESULTS
_HOSTED = frozenset(
    ("web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call", "mcp_call")
)
"""The provider ran these. They cannot go without their id, nor that without its reasoning."""
_INERT = frozenset(
    (
        *("mcp_list_tools", "additional_tools", "compaction_trigger", "configuration_update", "agent_message"),
        *(
            "reasoning_deadline",
            "current_time_reminder",
            "clock_call",
            "clock_call_output",
            "program",
            "program_output",
        ),
    )
)
_PARTS = frozenset(
    ("input_text", "output_text", "refusal", "input_image", "input_file", "input_audio", "input_video_reference")
)
_LOAD_TOOLS = ("tool_search_call", "tool_search_output", "additional_tools", "mcp_list_tools")
_PROMPT_ROLES = ("system", "developer")
_ID_IS_OPTIONAL = frozenset(
    ("function_call", "custom_tool_call", "shell_call", "apply_patch_call", "tool_search_call", "tool_search_output")
)

_PART: Table = {
    "type": needs(input_image="images", input_file="documents", input_audio="audio"),
    **dict.fromkeys(("image_url", "file_data", "file_url", "input_audio", "audio_url"), media),
    "audio": {"audio_url": media},
    "frames": {"image_url": media},
    "file_id": upload,
    "encrypted_content": held("encrypted_content"),
    **plain("annotations", "logprobs"),
}


def _skill(skill_id: object, path: Path) -> list[Item]:
    """The skills that OpenAI offers belong to no account."""
    return [] if str(skill_id).startswith("openai-") else upload(skill_id, path)


def _variables(variables: object, _: Path) -> list[Item]:
    """The user chooses the variables' names, so only their values are searched."""
    return uploads_in(list(variables.values()), ID_FIELDS) if isinstance(variables, dict) else []


ID_FIELDS: IdFields = {
    **dict.fromkeys(("file_id", "file_ids", "vector_store_ids", "container_id", "tunnel_id"), upload),
    "skill_id": _skill,
    **plain("parameters", "output_schema", "headers", "metadata", "arguments", "annotations", "input"),
}
_TOOL: Table = {
    **plain("parameters", "description", "format", "headers"),
    "tools": searched(ID_FIELDS),
    "tunnel_id": upload,
    "environment": {"file_ids": upload, "skills": {"skill_id": _skill, "source": {"data": media}}},
    "input_image_mask": {"file_id": upload, "image_url": media},
    "vector_store_ids": upload,
    "container": {"file_ids": upload},
}
_BODY: Table = {
    **plain("input", "text", "metadata", "include", "client_metadata"),
    "tools": _TOOL,
    "prompt": {"id": upload, "variables": _variables},
    "instructions": searched(ID_FIELDS),
    "tool_choice": searched(ID_FIELDS),
    "prompt_cache_options": {"comparison_response_id": mention},
}
_PLAIN_ITEM = plain(
    "type", "id", "call_id", "name", "arguments", "status", "role", "phase", "summary", "encrypted_content"
)
_ITEM: Table = {
    **_PLAIN_ITEM,
    "content": _PART,
    "output": _PART,
    "result": media,
    "outputs": {"url": media},
    "file_id": upload,
    "tools": None,
    "fingerprint": held("program"),
}
_ID_CAN_GO = _ID_IS_OPTIONAL | _HOSTED
_OF_A_REPLY = frozenset(("reasoning", *_CALLS, *_HOSTED))
_COMPACTIONS = ("compaction", "compaction_summary", "context_compaction")
"""Codex has the last two."""
_USUAL_FIELDS = frozenset((*_PLAIN_ITEM, "content", "output"))
"""An item with only these fields skips its table. That saves a sixth of a long agent turn in the proxy."""


def read(body: Body) -> Iterator[Item]:
    options = [*_read_options(body), *state_in(body, _BODY, ())]
    yield Item("prompt", body.get("instructions"))
    yield from options
    history = body.get("input")
    if isinstance(history, list):
        yield from _read_history(history)
    elif isinstance(history, str):
        yield Item("user", history)
    else:
        may_have_no_input = body.get("prompt") or any(item.kind == "state" for item in options)
        if history is not None or not may_have_no_input:
            raise wrong(("input",), str, list)


def _read_history(history: list[Any]) -> Iterator[Item]:
    # One assistant message of the other APIs is several items here: its reasoning, its text, then its calls.
    replying = False
    for index, item in enumerate(history):
        path = ("input", index)
        if not isinstance(item, dict):
            raise wrong(path, dict)
        if not isinstance(kind := item.get("type"), str):
            kind = _implied_type(item, path)
        is_usual = _USUAL_FIELDS.issuperset(item) and kind != "agent_message"
        if not is_usual or ("output" in item and not isinstance(item["output"], str)):
            yield from state_in(item, _ITEM, path)
            if "tools" in item:
                yield from _read_added_tools(item, path)
        is_paired = kind in _PAIRED and (is_usual or not _server_run(item))
        call_id = item.get("call_id") if is_paired else ""
        if not isinstance(call_id, str):
            call_id = _other_id(item, _PAIRED[kind], path)
        if is_paired and kind in _RESULTS:
            replying = False
            if kind == "computer_call_output":
                yield Item("need", "images")
            yield Item("result", call_id)
            continue
        is_assistants = kind == "message" and item.get("role") == "assistant"
        if not replying and (kind in _OF_A_REPLY or is_assistants or _refers_to(kind, item) in ("rs", "msg", "fc")):
            replying = True
            yield REPLY
        if kind == "reasoning":
            yield _read_reasoning(item, path)
            continue
        if (is_assistants or kind in _ID_CAN_GO) and isinstance(item_id := item.get("id"), str):
            # The provider restores a hosted call's result from its id, as when a generated image is edited.
            yield Item("unsigned", item_id, path, STORED if item_id and kind in _HOSTED else "")
        if is_paired:
            yield Item("call", call_id)
            if not is_usual or IN_CALL_ID in call_id:
                yield from _read_beside_call(item, call_id, path)
        elif kind == "message":
            if item.get("role") == "user":
                replying = False
            yield from _read_message(item, path)
        elif kind not in _PAIRED:
            yield from _read_other(kind, item, path)
            if _refers_to(kind, item) == "msg":
                yield Item("answer")


def _read_beside_call(call: Body, call_id: str, path: Path) -> Iterator[Item]:
    yield from signature_in(call_id, (*path, "call_id"))
    if call.get("async") is True:
        yield Item("running", call_id)
    if "environment" in call:
        yield from _read_environment(call, path)


def _implied_type(item: Body, path: Path) -> str:
    if item.get("type") is not None:
        raise wrong((*path, "type"), str)
    return "item_reference" if "id" in item and "role" not in item else "message"


def _refers_to(kind: str, item: Body) -> str:
    """The prefix of the id that a reference has."""
    return lenient(item, "id").partition("_")[0] if kind == "item_reference" else ""


def _read_message(item: Body, path: Path) -> list[Item]:
    role = item.get("role")
    content = item.get("content")
    items = []
    if not isinstance(content, str) and (content is not None or role == "user"):
        items = read_parts(content, _PARTS, _PART, ID_FIELDS, (*path, "content"))
    if role == "user":
        items.append(Item("user", content))
    elif role != "assistant":
        items.append(Item("prompt", content) if role in _PROMPT_ROLES else unknown_role(item, path))
    elif item.get("phase") != "commentary":
        items.append(Item("answer", content) if says_something(content) else PAUSE)
    return items


def _read_reasoning(item: Body, path: Path) -> Item:
    if ciphertext := optional(item, "encrypted_content", str, path):
        return Item("reasoning", ciphertext, path)
    if item_id := lenient(item, "id"):
        return Item("unsigned", item_id, path, STORED)
    return Item("unsigned", Item("answer", item.get("content") or item.get("summary")).text, path)


def _server_run(item: Body) -> bool:
    """Tool search and the video tools run on either side."""
    return item.get("execution") == "server"


def _other_id(item: Body, field: str, path: Path) -> str:
    """The `field` stands in for a `call_id` that is null or absent. One of another type raises `BodyError`."""
    return str(optional(item, "call_id", str, path) or optional(item, field, str, path))


def _read_options(body: Body) -> Iterator[Item]:
    yield from state("previous_response_id", optional(body, "previous_response_id", str, ()).strip())
    yield from state("conversation", identifier(body, "conversation", "id", ()))
    yield from _read_tools(optional(body, "tools", list, ()), ("tools",))
    if body.get("truncation") == "auto":
        yield Item("truncation")


def _read_added_tools(item: Body, path: Path) -> list[Item]:
    changes = [*lenient(item, "tools", "add", kind=list), *lenient(item, "tools", "replace", kind=list)]
    added = [*lenient(item, "tools", kind=list), *(lenient(change, "definition", kind=dict) for change in changes)]
    tools = [tool for tool in added if isinstance(tool, dict) and item.get("type") != "mcp_list_tools"]
    return [*_read_tools(tools, (*path, "tools")), *state_in({"tools": tools}, _BODY, path)]


def _read_tools(tools: list[Any], path: Path) -> Iterator[Item]:
    for index, tool in enumerate(tools):
        if not isinstance(tool, dict):
            raise wrong((*path, index), dict)
        if "container" in tool:
            yield from state("container", identifier(tool, "container", "container_id", (*path, index)))
        if "environment" in tool:
            yield from _read_environment(tool, (*path, index))


def _read_environment(parent: Body, path: Path) -> list[Item]:
    # The computer tool's environment is a string, such as "linux".
    is_container = isinstance(parent["environment"], dict)
    return state("container", identifier(parent, "environment", "container_id", path)) if is_container else []


def _read_other(kind: str, item: Body, path: Path) -> list[Item]:
    if kind == "item_reference":
        return state(kind, optional(item, "id", str, path).strip())
    if kind in _COMPACTIONS:
        return state("compaction", optional(item, "encrypted_content", str, path))
    if kind in ("multi_agent_call", "multi_agent_call_output"):
        return state("multi_agent_call", optional(item, "call_id", str, path))
    if kind in _HOSTED or kind in _INERT:
        return state("container", optional(item, "container_id", str, path))
    return [Item("unknown", kind), *uploads_in(item, ID_FIELDS)]


def parse_response(payload: Body, so_far: dict[str, list[str]]) -> Iterator[Item]:
    kind = lenient(payload, "type")
    if kind == "response.output_item.added":
        # Its ciphertext may not be complete yet.
        item = {**required(payload, "item", dict, ()), "encrypted_content": None}
        yield from (found for found in _read_output([item]) if found.value)
    elif kind == "response.output_item.done":
        yield from _read_output([required(payload, "item", dict, ())])
    elif "response" in payload or ("output" in payload and not kind.startswith("response.")):
        response = lenient(payload, "response", kind=dict) or payload
        yield from _read_output(optional(response, "output", list, ()))
        yield from state("previous_response_id", lenient(response, "id"))
        yield from state("conversation", identifier(response, "conversation", "id", ()))
    elif not (kind.startswith("response.") or kind in ("error", "keepalive") or payload.get("error")):
        raise BodyError(("output",), "must be a list")


def _read_output(items: list[Any]) -> Iterator[Item]:
    yield from _read_history(items)
    # A client may send any of them back as a reference to its id, and a file that code made as an upload.
    for item in items:
        if item.get("role") != "user":
            yield from state("item_reference", item.get("id"))
        for part in lenient(item, "content", kind=list):
            for citation in lenient(part, "annotations", kind=list):
                if lenient(citation, "type") in ("container_file_citation", "file_path"):
                    yield from state("file", citation.get("file_id"))


def stage(event: Body) -> Stage:
    family, _, name = lenient(event, "type").partition(".")
    if family != "response" or name in ("created", "queued", "in_progress", "metadata"):
        return "opening"
    return "last" if name in ("completed", "incomplete", "cancelled", "done") else "output"


error = chat.error


def pieces(entry: Body) -> Iterator[Piece]:
    if entry.get("type") in _LOAD_TOOLS:
        yield PINNED
    elif entry.get("type") in _RESULTS:
        yield Piece("result", ("output",))
    elif entry.get("role") == "user":
        yield Piece("user", ("content",))


def strip(body: Body, paths: set[Path]) -> dict[str, Any]:
    """A path leads to a whole item, or to a call id that holds a signature."""
    history = body["input"]
    items, approvals = _without_reasoning(history, {path[1] for path in paths if len(path) == 2})
    # Without the call that it allowed, an approval would ask for that action again.
    if approvals:
        items = [item for item in items if _approval_of(item) not in approvals]
    if signed := [history[path[1]] for path in paths if len(path) > 2]:
        cut = cutting({call.get("call_id") for call in signed})
        for index, item in enumerate(items):
            if call_id := lenient(item, "call_id"):
                items[index] = with_field(item, "call_id", cut(call_id))
    return {**body, "input": items}


def _without_reasoning(history: list[Any], foreign: Container[str | int]) -> tuple[list[Any], set[str]]:
    """Returns the items that are left, and the approvals of the hosted calls that went with their reasoning."""
    items = []
    approvals: set[str] = set()
    is_orphaned = False  # An item is orphaned if the reasoning of its reply has been removed.
    for index, item in enumerate(history):
        if not (is_orphaned or index in foreign):
            items.append(item)
        elif (kind := item.get("type")) == "reasoning":
            is_orphaned = index in foreign
            if not is_orphaned:
                items.append(item)
        elif (kind in _RESULTS and not _server_run(item)) or item.get("role") == "user":
            is_orphaned = False
            items.append(item)
        elif kind in _HOSTED and not item.get("container_id"):
            approvals.add(lenient(item, "approval_request_id"))
        else:
            items.append(_detached(item) if "id" in item else item)
    return items, approvals - {""}


def _approval_of(item: Body) -> str:
    field = {"mcp_approval_request": "id", "mcp_approval_response": "approval_request_id"}.get(lenient(item, "type"))
    return lenient(item, field) if field else ""


def adapt(body: Body, fit: Fit) -> dict[str, Any]:
    if fit.dialect == "openai":
        body = without_cache_marks(dict(body), ("input", "tools"))
    if not (fit.dialect == "openai" and fit.has_foreign_calls and isinstance(body.get("input"), list)):
        return dict(body)
    ids = CallIds(".{1,64}")
    items = []
    for item in body["input"]:
        if call_id := lenient(item, "call_id"):
            new_id = ids.of_call(call_id) if item.get("type") in _CALLS else ids.of_result(call_id)
            item = with_field(item, "call_id", new_id)
        item_id = lenient(item, "id")
        is_refused = item.get("type") == "function_call" and item_id and not item_id.startswith("fc")
        items.append(_detached(item) if is_refused else item)
    return {**body, "input": items}


def _detached(item: dict[str, Any]) -> dict[str, Any]:
    """The API refuses an item whose id belongs with a reasoning item that is gone."""
    if item.get("type") in _ID_IS_OPTIONAL:
        return without_fields(item, "id")
    if item.get("type") not in ("message", None) or item.get("role") != "assistant":
        return item
    # Only the plain form of an assistant message may go without an id.
    plain_form = without_fields(item, "id", "status")
    plain_form["content"] = _as_text(item.get("content") or "")
    return plain_form


def _as_text(content: Any) -> Any:
    """Content that holds more than words stays as it is."""
    if not isinstance(content, list):
        return content
    texts = []
    for part in content:
        if part["type"] not in ("output_text", "refusal"):
            return content
        texts.append(lenient(part, "text") or lenient(part, "refusal"))
    return "".join(texts)
