"""OpenAI Chat Completions, with the state that other providers and gateways add to it."""

from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import Any

from harness.policy.config import Dialect
from harness.policy.wire import anthropic
from harness.policy.wire.access import Body, Path, lenient, optional, required, says_something, wrong
from harness.policy.wire.edits import (
    CallIds,
    Fit,
    by_entry,
    cutting,
    last_index,
    with_field,
    with_placeholders,
    without,
    without_cache_marks,
)
from harness.policy.wire.items import NEEDED, PAUSE, REPLY, Item, Piece, Stage
from harness.policy.wire.streams import STRING
from harness.policy.wire.tables import (
    IN_CALL_ID,
    PLACEHOLDER,
    IdFields,
    Table,
    held,
    media,
    needs,
    plain,
    read_parts,
    searched,
    signature,
    signature_in,
    state,
    state_in,
    thinking,
    unknown_role,
    unsigned,
    upload,
    uploads_in,
    voice,
)

HISTORY = "messages"
PROMPT: tuple[str, ...] = (HISTORY, "tools", "functions", "response_format")
OUTPUT_LIMITS: tuple[tuple[str, ...], ...] = (("max_completion_tokens",), ("max_tokens",))
FIELDS: tuple[str, ...] = ("container", "cached_content", "cachedContent", "extra_body", "audio", "vector_store_ids")
WINDOW_HOLDS_OUTPUT = True
DEFINES_SIGNATURES = False
ENVELOPES: tuple[str, ...] = ()
LAST_LINE = "[DONE]"
OVERFLOW = "This model's maximum context length is {window} tokens. However, your messages resulted in {tokens} tokens."
PLAIN_FIELDS = (
    r'"(?:id|object|created|model|service_tier|system_fingerprint|obfuscation|provider|choices|index|delta|role|content)":'
    r'|"\w++": ?null'
    rf'|"tool_calls": ?\[\{{"index": ?\d++, ?"function": ?\{{"arguments": ?{STRING}\}}\}}\]'
)


def _detail(block: object, path: Path) -> list[Item]:
    """Reads a block of reasoning in one of the gateways' forms, with a signature or without."""
    if signed := signature(_first_text(block, "data", "signature", "encrypted_content"), path):
        return signed
    words = _first_text(block, "text", "summary", "thinking", "id") or _thought(block)
    return [Item("unsigned", words, path)]


def _first_text(block: object, *fields: str) -> str:
    for field in fields:
        if text := lenient(block, field):
            return str(text)
    return ""


def _thought(part: object) -> str:
    """Mistral gives a thought as a list of texts."""
    return "".join(lenient(text, "text") for text in lenient(part, "thinking", kind=list))


def _container(value: object, _: Path) -> list[Item]:
    return state("container", lenient(value, "id") or value) + uploads_in(value, ID_FIELDS)


ID_FIELDS: IdFields = {
    **dict.fromkeys(("file_id", "file_ids", "vector_store_ids"), upload),
    "skills": anthropic.skill,
    **plain("function", "custom", "parameters", "input_schema", "input", "functionDeclarations"),
}
"""Gateways take other providers' tools and parts in a Chat request."""
_REASONING: Table = {
    "reasoning_content": unsigned,
    "reasoning": unsigned,
    "reasoning_details": _detail,
    "reasoning_items": _detail,
    "thought_signature": signature,
    "thought_signatures": signature,
}
_GOOGLE: Table = {"google": {"thought_signature": signature, "cached_content": upload}}
_GATEWAY: Table = {
    **_REASONING,
    "thinking_blocks": _detail,
    "compaction_blocks": {"encrypted_content": held("compaction"), "signature": held("compaction")},
}
_BODY: Table = {
    **plain("messages", "functions", "response_format", "metadata"),
    "container": _container,
    **dict.fromkeys(("cached_content", "cachedContent", "vector_store_ids"), upload),
    "tools": searched(ID_FIELDS),
    "audio": {"voice": voice},
    "extra_body": _GOOGLE,
}
_USUAL_MESSAGE = frozenset(("role", "content", "tool_calls", "thinking_blocks"))
"""A message with only these fields skips its table. That saves a twentieth of a long agent turn in the proxy."""
_MESSAGE: Table = {
    **plain(*_USUAL_MESSAGE, "function_call", "audio"),
    **_REASONING,
    "extra_content": _GOOGLE,
    "provider_specific_fields": _GATEWAY,
}
_CALL: Table = {**plain("id", "type", "function"), "extra_content": _GOOGLE, "provider_specific_fields": _GATEWAY}
_PART: Table = {
    "type": needs(image_url="images", input_audio="audio", file="documents", document_url="documents"),
    "file": {"file_id": upload, "file_data": media},
    "file_id": upload,
    **dict.fromkeys(("image_url", "input_audio", "document_url", "video_url"), media),
    **plain("thinking", "signature"),
}
_PARTS = frozenset(("text", "refusal", "image_url", "input_audio", "file", "document_url", "video_url", "thinking"))

_SUBSTANCE = ("content", "tool_calls", "function_call", "audio", "refusal", "thinking_blocks")
"""The API refuses an assistant's message that has none of these."""
_REFUSE_CACHE_MARKS = ("openai", "mistral")
_HOSTED = "srvtoolu_"
_CALL_IDS: dict[Dialect, str] = {"openai": ".{1,40}", "anthropic": "[a-zA-Z0-9_-]+", "mistral": "[a-zA-Z0-9]{9}"}


def read(body: Body) -> Iterator[Item]:
    yield from state_in(body, _BODY, ())
    for index, message in enumerate(required(body, "messages", list, ())):
        if not isinstance(message, dict):
            raise wrong(("messages", index), dict)
        role = message.get("role")
        content = message.get("content")
        if content is not None and not isinstance(content, str):
            yield from read_parts(content, _PARTS, _PART, ID_FIELDS, ("messages", index, "content"))
        if role == "tool":
            if not isinstance(call_id := message.get("tool_call_id"), str):
                call_id = optional(message, "tool_call_id", str, ("messages", index))
            yield Item("returned" if call_id.startswith(_HOSTED) else "result", call_id)
        elif role == "assistant":
            yield from _read_assistant(message, ("messages", index), body)
        elif role == "user":
            yield Item("user", content)
        elif role == "function":
            yield Item("result", optional(message, "name", str, ("messages", index)))
        elif role in ("system", "developer"):
            yield Item("prompt", content)
        else:
            yield unknown_role(message, ("messages", index))


def _read_assistant(message: Body, path: Path, body: Body) -> list[Item]:
    items = [REPLY]
    content = message.get("content")
    if "thinking_blocks" in message:
        for place, block in enumerate(_objects(message, "thinking_blocks", path)):
            field = "data" if block.get("data") else "signature"
            items.append(thinking(block, field, (*path, "thinking_blocks", place)))
    if isinstance(content, list):
        for place, part in enumerate(content):
            if part["type"] == "thinking":
                items += _detail(part, (*path, "content", place))
    calls = _read_calls(message, path, body)
    if not _USUAL_MESSAGE.issuperset(message):
        found = state_in(message, _MESSAGE, path)
        items += map(_as_needed, found) if calls else found
        audio = optional(message, "audio", dict, path)
        items += state("audio", optional(audio, "id", str, (*path, "audio")))
        legacy_call = optional(message, "function_call", dict, path)
        # Some servers fill in the old field with empty strings.
        if any(legacy_call.values()):
            calls.append(Item("call", optional(legacy_call, "name", str, (*path, "function_call"))))
    for call in calls:
        if call.kind == "call":
            # The reply waits for the client, so its words are no answer.
            return items + calls
    if says_something(content) or message.get("refusal") or lenient(message, "audio", "id"):
        items.append(Item("answer", content))
    elif calls or not message.get("thinking_blocks"):
        items.append(PAUSE)
    return items + calls


def _as_needed(item: Item) -> Item:
    """Some providers demand the unsigned reasoning that came with a call."""
    return Item("unsigned", item.value, item.path, NEEDED) if item.kind == "unsigned" else item


def _objects(parent: Body, key: str, path: Path) -> list[dict[str, Any]]:
    if (entries := parent.get(key)) is None:
        return []
    if not isinstance(entries, list):
        raise wrong((*path, key), list)
    for place, entry in enumerate(entries):
        if not isinstance(entry, dict):
            raise wrong((*path, key, place), dict)
    return entries


def _read_calls(message: Body, path: Path, body: Body) -> list[Item]:
    items = []
    for place, call in enumerate(_objects(message, "tool_calls", path)):
        here = (*path, "tool_calls", place)
        if not isinstance(call_id := call.get("id"), str):
            call_id = optional(call, "id", str, here) or _id_in_result(body["messages"], int(path[1]), place)
        items.append(Item("hosted" if call_id.startswith(_HOSTED) else "call", call_id))
        if IN_CALL_ID in call_id and call.get("id"):
            items += signature_in(call_id, (*here, "id"))
        if "extra_content" in call:
            _check_extra_content(call, here)
        items += state_in(call, _CALL, here)
    return items


def _id_in_result(messages: list[Any], index: int, place: int) -> str:
    """Some providers take a call without an id. Unless its result has one, it is known as one with a short id is."""
    at = index + 1 + place
    is_result = at < len(messages) and lenient(messages[at], "role") == "tool"
    return str(lenient(messages[at], "tool_call_id")) if is_result else ""


def _check_extra_content(call: Body, path: Path) -> None:
    extra = optional(call, "extra_content", dict, path)
    google = optional(extra, "google", dict, (*path, "extra_content"))
    optional(google, "thought_signature", str, (*path, "extra_content", "google"))


def parse_response(payload: Body, so_far: dict[str, list[str]]) -> Iterator[Item]:
    if payload.get("error"):
        return
    for choice in required(payload, "choices", list, ()):
        if message := lenient(choice, "message", kind=dict):
            yield from read({"messages": [{**message, "role": "assistant"}]})
            yield from _container(lenient(message, "provider_specific_fields", "container", "id"), ())
        else:
            yield from _read_delta(choice, so_far)


def _read_delta(choice: Body, so_far: dict[str, list[str]]) -> Iterator[Item]:
    delta = lenient(choice, "delta", kind=dict)
    # A piece of a call that has neither an id nor a signature only adds to its arguments.
    calls = [
        {**call, "id": call.get("id") or ""}
        for call in lenient(delta, "tool_calls", kind=list)
        if lenient(call, "id") or "extra_content" in call
    ]
    for item in read({"messages": [{**delta, "role": "assistant", "tool_calls": calls}]}):
        if item.kind != "unsigned" and item.value:
            yield item
    if _opens_a_call_without_id(delta, so_far.setdefault(f"calls of {choice.get('index')}", [])):
        yield Item("call")
    # Unsigned reasoning comes in pieces, and is whole once anything else comes.
    thought = so_far.setdefault(str(choice.get("index")), [])
    in_parts = "".join(map(_thought, lenient(delta, "content", kind=list)))
    thought.append(_first_text(delta, "reasoning_content", "reasoning") or in_parts)
    if says_something(delta.get("content")) or calls or choice.get("finish_reason"):
        yield from unsigned("".join(thought), ())
        thought.clear()


def _opens_a_call_without_id(delta: Body, opened: list[str]) -> bool:
    """The first piece of a call has its id or its name. `opened` keeps the indexes of those that have come."""
    lacks_id = False
    for call in lenient(delta, "tool_calls", kind=list):
        has_id = bool(lenient(call, "id"))
        index = str(lenient(call, "index", kind=int))
        if (has_id or lenient(call, "function", "name")) and index not in opened:
            opened.append(index)
            lacks_id = lacks_id or not has_id
    return lacks_id


def stage(event: Body) -> Stage:
    choices = lenient(event, "choices", kind=list)
    if any(lenient(choice, "finish_reason") for choice in choices):
        return "last"
    deltas = [lenient(choice, "delta", kind=dict) for choice in choices]
    return "output" if any(value for delta in deltas for key, value in delta.items() if key != "role") else "opening"


def error(status: int, message: str, code: str | None) -> dict[str, Any]:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def pieces(entry: Body) -> Iterator[Piece]:
    if entry["role"] in ("tool", "function", "user"):
        yield Piece("user" if entry["role"] == "user" else "result", ("content",))


def strip(body: Body, paths: set[Path]) -> dict[str, Any]:
    """A path leads to a field or a block of a message, or to a call id that holds a signature."""
    history = body["messages"]
    turn_start = last_index(history, lambda message: message["role"] == "user")
    messages = list(history)
    signed_ids: set[str] = set()
    for index, inner_paths in by_entry(paths).items():
        message = history[index]
        paths_of_ids = {path for path in inner_paths if path[-1] == "id"}
        signed_ids.update(message["tool_calls"][path[1]]["id"] for path in paths_of_ids)
        message = without(message, set(inner_paths) - paths_of_ids)
        # Gemini demands a signature on the first call of each step of the current turn.
        is_answered_now = turn_start < index < len(history) - 1 and history[index + 1]["role"] == "tool"
        if is_answered_now and any(path[:2] == ("tool_calls", 0) for path in inner_paths):
            message = _with_placeholder(message)
        messages[index] = message if any(map(message.get, _SUBSTANCE)) else None
    messages = [message for message in messages if message is not None]
    if signed_ids:
        cut = cutting(signed_ids)
        messages = [_renamed(message, cut, cut) for message in messages]
    return {**body, "messages": messages}


def adapt(body: Body, fit: Fit) -> dict[str, Any]:
    if fit.dialect in _REFUSE_CACHE_MARKS:
        body = without_cache_marks(dict(body), ("messages", "tools"))
    if not fit.has_foreign_calls:
        return dict(body)
    messages = body["messages"]
    if fit.dialect in _CALL_IDS:
        ids = CallIds(_CALL_IDS[fit.dialect], must_differ=fit.dialect != "openai")
        messages = [_renamed(message, ids.of_call, ids.of_result) for message in _paired(messages)]
    elif fit.dialect == "gemini":
        messages = with_placeholders(messages, _with_placeholder, lambda message: message.get("role") == "user", fit)
    elif fit.dialect in ("deepseek", "kimi") and (not fit.is_a_guess or any(map(_is_a_bare_call, messages))):
        messages = list(map(_with_reasoning_content, messages))
    return {**body, "messages": messages}


def _is_a_bare_call(message: dict[str, Any]) -> bool:
    return bool(message.get("tool_calls")) and not message.get("reasoning_content")


def _with_reasoning_content(message: dict[str, Any]) -> dict[str, Any]:
    if message.get("role") != "assistant" or message.get("reasoning_content"):
        return message
    return {**message, "reasoning_content": " "}


def _paired(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Where only one of a call and its result has an id, the other gets it. Their order says which belong together."""
    paired = list(messages)
    for index, message in enumerate(messages):
        if message["role"] != "assistant" or not message.get("tool_calls"):
            continue
        calls = list(message["tool_calls"])
        results = takewhile(lambda later: later["role"] == "tool", messages[index + 1 : index + 1 + len(calls)])
        for place, result in enumerate(results):
            if calls[place].get("id") is None:
                calls[place] = with_field(calls[place], "id", result.get("tool_call_id"))
            elif result.get("tool_call_id") is None:
                paired[index + 1 + place] = with_field(result, "tool_call_id", calls[place]["id"])
        paired[index] = with_field(message, "tool_calls", calls)
    return paired


def _renamed(message: dict[str, Any], of_call: Callable[[str], str], of_result: Callable[[str], str]) -> dict[str, Any]:
    if message.get("role") == "tool":
        return _with_id(message, "tool_call_id", of_result)
    if message.get("role") == "assistant" and (calls := message.get("tool_calls")):
        return with_field(message, "tool_calls", [_with_id(call, "id", of_call) for call in calls])
    return message


def _with_id(node: dict[str, Any], field: str, rename: Callable[[str], str]) -> dict[str, Any]:
    old = node.get(field) or ""
    new = rename(old)
    return node if new == old else {**node, field: new}


def _with_placeholder(message: dict[str, Any]) -> dict[str, Any]:
    if message.get("role") != "assistant" or not message.get("tool_calls"):
        return message
    first, *others = message["tool_calls"]
    if lenient(first, "extra_content", "google", "thought_signature"):
        return message
    extra = lenient(first, "extra_content", kind=dict)
    google = {**lenient(extra, "google", kind=dict), "thought_signature": PLACEHOLDER}
    return {**message, "tool_calls": [{**first, "extra_content": {**extra, "google": google}}, *others]}


def without_prefix(body: dict[str, Any]) -> dict[str, Any]:
    """The body without a last message that is marked as the start of the answer."""
    messages = body.get("messages")
    last = messages[-1] if messages and isinstance(messages, list) else None
    return {**body, "messages": body["messages"][:-1]} if isinstance(last, dict) and last.get("prefix") else body
