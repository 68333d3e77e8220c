"""Anthropic Messages."""

from collections.abc import Callable, Iterator
from typing import Any

from harness.policy.errors import BodyError
from harness.policy.wire.access import Body, Path, identifier, lenient, optional, required, says_something, wrong
from harness.policy.wire.edits import CallIds, Fit, by_entry, cutting, with_field, without
from harness.policy.wire.items import PAUSE, PINNED, REPLY, Item, Piece, Stage
from harness.policy.wire.tables import (
    IN_CALL_ID,
    IdFields,
    Table,
    held,
    media,
    mention,
    needs,
    plain,
    searched,
    signature_in,
    state,
    state_in,
    thinking,
    unknown_role,
    unsigned,
    upload,
    uploads_in,
)

HISTORY = "messages"
PROMPT: tuple[str, ...] = (HISTORY, "system", "tools")
OUTPUT_LIMITS: tuple[tuple[str, ...], ...] = (("max_tokens",),)
FIELDS: tuple[str, ...] = (
    "container",
    "thread",
    "resumption",
    "fallback_credit_token",
    "thinking",
    "context_management",
)
WINDOW_HOLDS_OUTPUT = False
DEFINES_SIGNATURES = True
ENVELOPES: tuple[str, ...] = ()
LAST_LINE = ""
OVERFLOW = "prompt is too long: {tokens} tokens > {window} maximum"
PLAIN_FIELDS = r'"(?:index|delta|text|partial_json)":|"type": ?"(?:content_block|text|input_json)_delta"'


def skill(entry: object, path: Path) -> list[Item]:
    """The skills that Anthropic offers belong to no account."""
    skill_id = lenient(entry, "skill_id")
    is_built_in = lenient(entry, "type") == "anthropic" and "skill_" not in skill_id
    return [] if is_built_in else upload(skill_id, path)


def _citation(citation: object, path: Path) -> list[Item]:
    return unsigned(lenient(citation, "encrypted_index"), path)


def _source(source: object, path: Path) -> list[Item]:
    payload_field = "data" if lenient(source, "type") == "base64" else "url"
    items = upload(lenient(source, "file_id"), path) + media(lenient(source, payload_field), path)
    if isinstance(source, dict):
        items += state_in(source, {"content": _MEDIA, "data": None}, path)
    return items


def _credit(token: object, _: Path) -> list[Item]:
    """With `best_effort`, another account serves the request, and only the discount is lost."""
    return [] if lenient(token, "mode") == "best_effort" else state("fallback_credit", lenient(token, "token") or token)


ID_FIELDS: IdFields = {"file_id": upload, "file_ids": upload, **plain("input", "input_schema", "citations")}
_BODY: Table = {
    **plain("messages", "tools", "thread", "output_config", "output_format", "metadata"),
    "system": searched(ID_FIELDS),
    "diagnostics": {"previous_message_id": mention},
    "container": {"skills": skill},
    "resumption": {"token": held("resumption")},
    "fallback_credit_token": _credit,
}
_MEDIA: Table = {
    "type": needs(image="images", document="documents", tool_reference="tool_reference"),
    "source": _source,
    "file_id": upload,
    "citations": _citation,
}
_PLAIN_BLOCK = plain("type", "text", "id", "name", "input", "tool_use_id", "thinking", "signature", "data", "is_error")
_BLOCK: Table = {**_PLAIN_BLOCK, **_MEDIA, "content": {**_MEDIA, "content": _MEDIA}}
_INERT = frozenset(
    (
        *("image", "document", "search_result", "container_upload"),
        *("tool_addition", "tool_removal", "mcp_tool_listing", "fallback"),
    )
)
_REASONING = ("thinking", "redacted_thinking", "connector_text")
_SERVER_CALLS = {"server_tool_use": "srvtoolu_", "mcp_tool_use": "mcptoolu_"}
"""Each type has the prefix of the ids that Anthropic makes for it. Anthropic refuses any other id."""
_OWN = ("tool_use", "tool_result", "thinking", "compaction", "image", "document", "container_upload")
_MIN_THINKING_BUDGET = 1024
_ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}
_USUAL_FIELDS = frozenset((*_PLAIN_BLOCK, "content", "cache_control"))
"""A block with only these fields skips its table. That saves a seventh of a long agent turn in the proxy."""


def is_spoken_in(body: Body) -> bool:
    """Without any of its own fields and blocks, a history reads the same as chat."""
    messages = [message for message in body["messages"] if isinstance(message, dict)]
    if any(message.get("tool_calls") for message in messages):
        return False
    contents = (content for message in messages if isinstance(content := message.get("content"), list))
    kinds = (str(block.get("type")) for content in contents for block in content if isinstance(block, dict))
    has_own_fields = not body.keys().isdisjoint(("system", "container", "thread", "resumption"))
    return has_own_fields or any(kind.endswith(_OWN) for kind in kinds)


def read(body: Body) -> Iterator[Item]:
    yield Item("prompt", body.get("system"))
    yield from state_in(body, _BODY, ())
    yield from state("container", identifier(body, "container", "id", ()))
    thread = optional(body, "thread", dict, ())
    yield from state("thread", optional(thread, "previous_message_id", str, ("thread",)).strip())
    messages = required(body, "messages", list, ())
    server_calls: dict[str, None] = {}  # The keys are the ids of the server's calls that have no result yet.
    for index, message in enumerate(messages):
        if not isinstance(message, dict):
            raise wrong(("messages", index), dict)
        role = message.get("role")
        content = message.get("content")
        if role == "assistant":
            # Speaking again ends a paused server call, whether or not its result is here.
            if server_calls and not _only_reasoning(content):
                server_calls.clear()
            yield REPLY
        elif role == "user":
            yield Item("user", content)
        elif role == "system":
            yield Item("prompt", content)
        else:
            yield unknown_role(message, ("messages", index))
        if content and isinstance(content, list):
            yield from _read_blocks(content, role == "assistant", index, server_calls)
        elif not isinstance(content, (str, list)) and (content is not None or role != "system"):
            raise wrong(("messages", index, "content"), str, list)
        elif role == "assistant":
            yield Item("answer", content) if says_something(content) else PAUSE
    # The model has not yet seen the result with which a paused turn ends.
    last_content = lenient(messages[-1], "content", kind=list) if messages else []
    if last_content and last_content[-1]["type"].endswith("_tool_result"):
        server_calls[last_content[-1]["tool_use_id"]] = None
    for call_id in server_calls:
        yield Item("running", call_id)


def _read_blocks(content: list[Any], is_reply: bool, index: int, server_calls: dict[str, None]) -> list[Item]:
    """Reads the content of the message at `index`, and keeps `server_calls` up to date."""
    items = []
    is_silent_reply = is_reply  # A reply is silent until it says something or calls the client.
    earlier_server_calls = len(server_calls)
    for place, block in enumerate(content):
        path = ("messages", index, "content", place)
        if not isinstance(block, dict):
            raise wrong(path, dict)
        kind = block.get("type")
        has_inner_blocks = False
        if kind == "text":
            if is_silent_reply and isinstance(text := block.get("text"), str) and text.strip():
                is_silent_reply = False
                items.append(Item("answer", content))
        elif kind == "tool_use":
            if not isinstance(call_id := block.get("id"), str):
                raise wrong((*path, "id"), str)
            is_silent_reply = False
            items.append(Item("call", call_id))
            if IN_CALL_ID in call_id:
                items += signature_in(call_id, (*path, "id"))
        elif kind == "tool_result":
            if not isinstance(call_id := block.get("tool_use_id"), str):
                raise wrong((*path, "tool_use_id"), str)
            items.append(Item("progress" if block.get("status") == "running" else "result", call_id))
            has_inner_blocks = isinstance(block.get("content"), list)
        elif kind in _REASONING:
            if not is_reply and _only_reasoning(content):
                raise BodyError(("messages", index, "role"), 'must be "assistant" in a message of reasoning')
            items.append(thinking(block, "data" if kind == "redacted_thinking" else "signature", path))
        else:
            items += _read_other(block, path, server_calls)
            continue
        if has_inner_blocks or not _USUAL_FIELDS.issuperset(block):
            items += state_in(block, _BLOCK, path)
    if is_silent_reply:
        waits_for_the_server = len(server_calls) > earlier_server_calls
        if waits_for_the_server or any(block["type"] == "text" for block in content):
            items.append(PAUSE)
    return items


def _only_reasoning(content: object) -> bool:
    if not content or not isinstance(content, list):
        return False
    return all(isinstance(block, dict) and block.get("type") in _REASONING for block in content)


def _read_other(block: Body, path: Path, server_calls: dict[str, None]) -> Iterator[Item]:
    kind = required(block, "type", str, path)
    if kind == "compaction":
        yield from state(kind, optional(block, "encrypted_content", str, path) or lenient(block, "signature"))
    elif kind in _SERVER_CALLS:
        call_id = required(block, "id", str, path)
        server_calls[call_id] = None
        yield Item("hosted", call_id)
        if not call_id.startswith(_SERVER_CALLS[kind]):
            yield Item("unsigned", call_id, path)
    elif kind.endswith("_tool_result"):
        call_id = required(block, "tool_use_id", str, path)
        server_calls.pop(call_id, None)
        yield Item("returned", call_id)
        yield from _read_server_result(block, path)
    elif kind in _INERT:
        yield from state_in(block, _BLOCK, path)
    else:
        yield Item("unknown", kind)
        yield from uploads_in(block, ID_FIELDS)


def _read_server_result(block: Body, path: Path) -> Iterator[Item]:
    if fetched := lenient(block, "content", "content", "source", kind=dict):
        yield Item("need", "documents")
        yield from _source(fetched, path)
    if block["type"] == "mcp_tool_result":
        yield from state_in(block, _BLOCK, path)
    if lenient(block, "content", "tool_references", kind=list):
        yield Item("need", "tool_reference")
    for output in lenient(block, "content", "content", kind=list):
        yield from state("file", lenient(output, "file_id"))
    # The whole result stays or goes together, so its first ciphertext stands for it.
    for entry in lenient(block, "content", kind=list) or [block.get("content")]:
        if ciphertext := lenient(entry, "encrypted_content") or lenient(entry, "encrypted_stdout"):
            yield Item("reasoning", ciphertext, path)
            return


def parse_response(payload: Body, so_far: dict[str, list[str]]) -> Iterator[Item]:
    kind = payload.get("type")
    delta = lenient(payload, "delta", kind=dict)
    block_index = str(payload.get("index"))
    thought = so_far.setdefault(block_index, [])
    if kind in ("message", "message_start", None):
        message = required(payload, "message", dict, ()) if kind == "message_start" else payload
        yield from _read_reply(required(message, "content", list, ()))
        yield from state("thread", lenient(message, "id"))
        yield from _read_ending(message)
    elif kind == "content_block_start":
        block = required(payload, "content_block", dict, ())
        yield from (item for item in _read_reply([block]) if item.value)
    elif kind == "content_block_delta":
        thought.append(lenient(delta, "thinking") or lenient(delta, "connector_text"))
        if lenient(delta, "signature"):
            thought.clear()
            yield thinking(delta, "signature", ())
        yield from state("compaction", lenient(delta, "encrypted_content"))
        yield from _citation(delta.get("citation"), ())
    elif kind == "content_block_stop":
        yield from unsigned("".join(so_far.pop(block_index)), ())
    elif kind == "message_delta":
        yield from _read_ending(delta)
        yield from _read_ending(payload)
    elif kind not in ("message_stop", "ping", "error"):
        raise BodyError(("type",), "is not one of Anthropic's events")


def _read_reply(blocks: list[Any]) -> Iterator[Item]:
    return read({"messages": [{"role": "assistant", "content": blocks}]})


def _read_ending(message: Body) -> list[Item]:
    return [
        *state("container", lenient(message, "container", "id")),
        *state("resumption", lenient(message, "stop_details", "resumption", "token")),
        *state("fallback_credit", lenient(message, "stop_details", "fallback_credit_token")),
    ]


def stage(event: Body) -> Stage:
    kind = event.get("type")
    if kind == "ping" or (kind == "message_start" and not lenient(event, "message", "content", kind=list)):
        return "opening"
    return "last" if kind == "message_stop" else "output"


def error(status: int, message: str, code: str | None) -> dict[str, Any]:
    kind = _ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
    return {"type": "error", "error": {"type": kind, "message": message}}


def pieces(entry: Body) -> Iterator[Piece]:
    is_users = entry["role"] == "user"
    content = entry.get("content")
    if is_users and isinstance(content, str):
        yield Piece("user", ("content",))
    for place, block in enumerate(content if isinstance(content, list) else ()):
        if block["type"] in ("compaction", "tool_addition", "tool_removal", "mcp_tool_listing"):
            yield PINNED
        elif block["type"] == "tool_result":
            yield Piece("result", ("content", place, "content"))
        elif is_users:
            yield Piece("user", ("content", place))


def strip(body: Body, paths: set[Path]) -> dict[str, Any]:
    """A path leads to a block, to a citation, or to a call id that holds a signature."""
    messages = body["messages"]
    paths_of_ids = {path for path in paths if path[-1] == "id"}
    removals = by_entry(paths - paths_of_ids)
    removed_blocks = [messages[path[1]]["content"][path[3]] for path in paths if len(path) == 4]
    if server_calls := {_server_call_of(block) for block in removed_blocks} - {None}:
        _add_server_blocks(removals, messages, server_calls)
    kept = _without_blocks(messages, removals)
    if paths_of_ids:
        cut = cutting({messages[path[1]]["content"][path[3]]["id"] for path in paths_of_ids})
        kept = _renamed(kept, cut, cut)
    return {**body, "messages": kept}


def _add_server_blocks(removals: dict[int, list[Path]], messages: list[Body], call_ids: set[str | None]) -> None:
    """A server's call and its result stand or go together, and so do the citations that point into the result."""
    for index, message in enumerate(messages):
        if message["role"] != "assistant":
            continue
        for place, block in enumerate(lenient(message, "content", kind=list)):
            if _server_call_of(block) in call_ids:
                removals.setdefault(index, []).append(("content", place))
            if index not in removals:
                continue
            for number, citation in enumerate(lenient(block, "citations", kind=list)):
                if _citation(citation, ()):
                    removals[index].append(("content", place, "citations", number))


def _without_blocks(messages: list[Any], removals: dict[int, list[Path]]) -> list[Any]:
    """The API refuses a message without content, and a system message that no message of the assistant follows.

    So an emptied message goes, and the system messages before it wait for the next one that is not the user's.
    """
    kept: list[Any] = []
    waiting: list[Any] = []
    for index, message in enumerate(messages):
        if index in removals:
            message = without(message, removals[index])
            if not message.get("content"):
                while kept and kept[-1]["role"] == "system":
                    waiting.insert(0, kept.pop())
                continue
        if waiting and message["role"] != "user":
            kept += waiting
            waiting = []
        kept.append(message)
    return kept + waiting


def _server_call_of(block: Body) -> str | None:
    if block["type"] in _SERVER_CALLS:
        return str(block["id"])
    return block["tool_use_id"] if block["type"].endswith("_tool_result") else None


def adapt(body: Body, fit: Fit) -> dict[str, Any]:
    adapted = dict(body)
    if fit.has_foreign_credit:
        adapted.pop("fallback_credit_token", None)
    if fit.dialect == "anthropic" and fit.has_foreign_calls:
        ids = CallIds("[a-zA-Z0-9_-]+", must_differ=True)
        adapted["messages"] = _renamed(body["messages"], ids.of_call, ids.of_result)
    if lenient(body, "thinking", "type") != "enabled":
        return adapted
    if fit.enters_open_turn and not _open_turn_thinks(body["messages"]):
        return _without_thinking(adapted)
    # The budget for thinking must stay below the limit on output.
    if fit.max_output and lenient(body, "thinking", "budget_tokens", kind=int) >= fit.max_output:
        if fit.max_output <= _MIN_THINKING_BUDGET:
            return _without_thinking(adapted)
        adapted["thinking"] = {**body["thinking"], "budget_tokens": max(fit.max_output // 2, _MIN_THINKING_BUDGET)}
    return adapted


def _open_turn_thinks(messages: list[Body]) -> bool:
    for message in reversed(messages):
        if message["role"] == "assistant":
            kinds = {block["type"] for block in lenient(message, "content", kind=list)}
            if kinds.isdisjoint(("tool_use", *_SERVER_CALLS)):
                return False
            if not kinds.isdisjoint(_REASONING):
                return True
    return False


def _without_thinking(body: dict[str, Any]) -> dict[str, Any]:
    """The API refuses to think on in a turn that has no thinking, and to clear thinking that is off."""
    plain = {**body, "thinking": {"type": "disabled"}}
    if edits := lenient(body, "context_management", "edits", kind=list):
        kept = [edit for edit in edits if not lenient(edit, "type").startswith("clear_thinking")]
        plain["context_management"] = {**body["context_management"], "edits": kept}
    return plain


def _renamed(messages: list[Any], of_call: Callable[[str], str], of_result: Callable[[str], str]) -> list[Any]:
    def renamed(block: dict[str, Any]) -> dict[str, Any]:
        if block["type"] == "tool_use":
            return with_field(block, "id", of_call(block["id"]))
        if block["type"] == "tool_result":
            return with_field(block, "tool_use_id", of_result(block["tool_use_id"]))
        return block

    return [
        with_field(one, "content", list(map(renamed, one["content"]))) if isinstance(one.get("content"), list) else one
        for one in messages
    ]
