"""OpenAI Chat Completions, and the dialects that other providers speak."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from harness.providers import gemini
from harness.providers.issued import BackendContext
from harness.providers.parts import (
    Ask,
    Json,
    Output,
    Part,
    RefusalError,
    Tool,
    call_of,
    call_text,
    dig,
    held,
    listed,
    mapping,
    of_kind,
    pieces_of,
    shaped,
    string,
    text_of,
)

PATH = "/v1/chat/completions"
OVERLOADED = 503
STOPS_FOR_CALLS = True
STOP_AT_THE_LIMIT = "length"
OPENING_EVENTS = 1
CLOSING_EVENTS = 1


_LABELS = ("role", "type", "id", "format")
"""A stream may repeat these fields in every piece, so their values are not joined."""


class _Call(Struct):
    id: str
    function: Any = None
    extra_content: Any = None
    provider_specific_fields: Any = None


class _Message(Struct):
    role: str
    content: str | list[Json] | None = None
    tool_calls: list[_Call] | None = None
    tool_call_id: str | None = None


class _BodyShape(Struct):
    messages: list[_Message]


def read(body: Json) -> list[Part]:
    parts = held("container", string(body, "container") or string(body, "container", "id"))
    parts += held("file", string(body, "cached_content") or string(body, "extra_body", "google", "cached_content"))
    for index, (message, raw) in enumerate(zip(shaped(body, _BodyShape).messages, body["messages"], strict=True)):
        for part in _read_message(message, raw):
            part.message = index
            parts.append(part)
    return parts


def _read_message(message: _Message, raw: Json) -> Iterator[Part]:
    for block in listed(message.content):
        yield from held("file", string(block, "file", "file_id"))
    text = text_of(message.content)
    if message.role in ("tool", "function"):
        yield Part("result", text, message.tool_call_id or string(raw, "name"))
    elif message.role != "assistant":
        yield Part("user" if message.role == "user" else "system", text)
    else:
        yield from (part for part in _read_reasoning(raw) if part.token or part.text.strip())
        yield from held("audio", string(raw, "audio", "id"))
        for block in listed(raw, "provider_specific_fields", "compaction_blocks"):
            yield from held("compaction", string(block, "encrypted_content"))
        if text.strip() or raw.get("refusal") or string(raw, "audio", "id"):
            yield Part("text", text)
        if name := string(raw, "function_call", "name"):
            yield Part("call", call_text(name, dig(raw, "function_call", "arguments")), name)
        for call in message.tool_calls or ():
            signatures = (
                string(call.extra_content, "google", "thought_signature"),
                string(call.provider_specific_fields, "thought_signature"),
                call.id.partition("__thought__")[2],
            )
            yield from (Part("reasoning", token=one, at="google") for one in signatures if gemini.is_signature(one))
            text = call_text(string(call.function, "name"), dig(call.function, "arguments"))
            yield Part("server_call" if call.id.startswith("srvtoolu_") else "call", text, call.id)


def _read_reasoning(message: Json) -> Iterator[Part]:
    """`at` names the field, since each dialect reads only its own."""
    for field in ("reasoning_content", "reasoning"):
        yield Part("reasoning", string(message, field), at=field)
    for field in ("thinking_blocks", "reasoning_details", "reasoning_items", "content"):
        for block in listed(message, field):
            if field != "content" or dig(block, "type") == "thinking":
                token = string(block, "data") or string(block, "signature") or string(block, "encrypted_content")
                text = text_of(dig(block, "thinking")) or string(block, "text") or string(block, "summary")
                yield Part("reasoning", text, token=token, at=field)
    signatures = listed(message, "provider_specific_fields", "thought_signatures")
    for signature in (string(message, "extra_content", "google", "thought_signature"), *map(string, signatures)):
        yield Part("reasoning", token=signature if gemini.is_signature(signature) else "", at="google")


def check(body: Json, parts: list[Part], context: BackendContext) -> None:
    dialect = context.backend.dialect
    messages = body["messages"]
    if dialect == "mistral":
        _check_mistral(messages, parts, context)
    else:
        _check_answered(messages)
    for part in parts:
        if part.kind == "call" and dialect == "openai" and len(part.id) > 40 and not context.makes_own_call_ids:
            message = f"Invalid 'messages[{part.message}].tool_calls[0].id': string too long. Expected at most 40."
            raise RefusalError("chat-call-id-length", message, code="string_above_max_length")
        if part.kind in ("held", "file"):
            context.verify(part, None, unknown_passes=True)
        elif part.kind == "reasoning" and part.token and (dialect, part.at) in _SIGNED:
            context.verify(part, RefusalError("chat-foreign-signature", _SIGNED[dialect, part.at]))
            issue = context.issued.find(part)
            if dialect == "openrouter" and issue and issue.part.text != part.text:
                raise RefusalError("openrouter-edited-reasoning", "`thinking` blocks cannot be modified")
    if dialect == "openai" and any("cache_control" in message for message in messages):
        raise RefusalError("chat-cache-control", "Unknown parameter: 'cache_control'.", code="unknown_parameter")
    if dialect in ("deepseek", "kimi") and _is_thinking(body):
        _check_reasoning_content(messages, dialect)
    if dialect == "gemini" and context.backend.requires_signatures:
        for message in takewhile(lambda message: message["role"] != "user", reversed(messages)):
            call = dig(message, "tool_calls", 0)
            if call and not dig(call, "extra_content", "google", "thought_signature"):
                raise gemini.missing_signature()


_SIGNED = {
    ("gemini", "google"): "Corrupted thought signature.",
    ("openrouter", "reasoning_details"): "Invalid `signature` in `thinking` block",
    ("anthropic", "thinking_blocks"): "Invalid `signature` in `thinking` block",
}


def _is_thinking(body: Json) -> bool:
    return string(body, "thinking", "type") != "disabled"


def _check_answered(messages: list[Json]) -> None:
    waiting = set[str]()
    made = set[str]()
    for message in [*messages, {"role": "user"}]:
        if message["role"] == "tool":
            if (call_id := string(message, "tool_call_id")) not in made:
                text = "Messages with role 'tool' must be a response to a preceeding message with 'tool_calls'."
                raise RefusalError("chat-orphaned-result", text)
            waiting.discard(call_id)
        elif waiting:
            text = "An assistant message with 'tool_calls' must be followed by tool messages for each call."
            raise RefusalError("chat-unanswered-call", f"{text} These had none: {', '.join(sorted(waiting))}")
        else:
            made = {call["id"] for call in listed(message, "tool_calls")}
            waiting = {call_id for call_id in made if not call_id.startswith("srvtoolu_")}


def _check_reasoning_content(messages: list[Json], dialect: str) -> None:
    for index, message in enumerate(messages):
        if not message.get("tool_calls"):
            continue
        if dialect == "deepseek" and message.get("reasoning_content") is None:
            text = "The `reasoning_content` in the thinking mode must be passed back to the API."
            raise RefusalError("deepseek-reasoning-content", text)
        if dialect == "kimi" and not message.get("reasoning_content"):
            text = (
                f"thinking is enabled but reasoning_content is missing in assistant tool call message at index {index}"
            )
            raise RefusalError("kimi-reasoning-content", text)


def _check_mistral(messages: list[Json], parts: list[Part], context: BackendContext) -> None:
    waiting: list[str] = []
    unequal = RefusalError("mistral-call-count", "Not the same number of function calls and responses", code="3230")
    calling = -1
    for part in of_kind(parts, "call", "result", "user"):
        if part.kind != "user" and context.backend.short_call_ids and not re.fullmatch("[a-zA-Z0-9]{9}", part.id):
            raise RefusalError(
                "mistral-call-id", f"Tool call id was {part.id} but must be a-z, A-Z, 0-9, with a length of 9."
            )
        if part.kind == "result" and part.id in waiting:
            waiting.remove(part.id)
        elif part.kind == "result" or part.id in waiting or (waiting and part.message != calling):
            raise unequal
        elif part.kind == "call":
            waiting.append(part.id)
            calling = part.message
    if waiting:
        raise unequal
    if messages and messages[-1]["role"] not in ("user", "tool") and not messages[-1].get("prefix"):
        text = "Expected last role User or Tool (or Assistant with prefix True) for serving"
        raise RefusalError("mistral-last-role", text, code="3230")


def ask(body: Json) -> Ask:
    effort = string(body, "reasoning_effort") or string(body, "reasoning", "effort")
    is_asked = any(body.get(field) for field in ("reasoning_effort", "reasoning", "thinking", "include_reasoning"))
    return replace(
        choice_in(body),
        reasons=is_asked and _is_thinking(body) and effort != "none" and dig(body, "reasoning", "enabled") is not False,
        tools=[tool_in(tool["function"]) for tool in listed(body, "tools") if mapping(tool, "function")],
        output_schema=schema_in(mapping(body, "response_format")),
    )


def tool_in(declared: Json) -> Tool:
    name, description = (string(declared, field) for field in ("name", "description"))
    return Tool(name, description, mapping(declared, "parameters"), strict=declared.get("strict") is True)


def choice_in(body: Json) -> Ask:
    """Reads which tools the model may or must call, in either of OpenAI's APIs."""
    choice = body.get("tool_choice")
    allowed = mapping(choice, "allowed_tools") or choice
    named = [string(one, "function", "name") or string(one, "name") for one in listed(allowed, "tools") or [choice]]
    only_these = named if any(named) else None
    return Ask(
        may_call=[] if choice == "none" else only_these,
        must_call=choice in ("required", "any") or (any(named) and dig(allowed, "mode") != "auto"),
        is_parallel=body.get("parallel_tool_calls") is not False,
    )


def schema_in(form: Json) -> Json | None:
    if form.get("type") not in ("json_schema", "json_object"):
        return None
    return mapping(form, "json_schema", "schema") or mapping(form, "schema")


def answer(body: Json, draft: Output, context: BackendContext) -> Json:
    dialect = context.backend.dialect
    thought = draft.thought
    message: Json = {"role": "assistant", "content": draft.text or None}
    calls: list[Json] = []
    earlier = sum(len(listed(one, "tool_calls")) for one in body["messages"])
    for place, (tool, arguments) in enumerate(draft.calls):
        name = tool.name
        call_id = context.serial("", 9) if dialect == "mistral" else context.call_id(name, place, "call_")
        call_id = f"functions.{name}:{earlier + place}" if dialect == "kimi" else call_id
        function = {"name": name, "arguments": json.dumps(arguments, ensure_ascii=False)}
        calls.append({"id": call_id, "type": "function", "function": function})
    if dialect in ("deepseek", "kimi") and _is_thinking(body):
        message["reasoning_content"] = thought or f"Thinking about {context.serial('', 8)}."
    elif dialect == "gemini" and calls:
        calls[0]["extra_content"] = {"google": {"thought_signature": context.signature()}}
    elif dialect == "openrouter" and thought:
        detail = {"type": "reasoning.text", "text": thought, "signature": context.signature()}
        message["reasoning_details"] = [{**detail, "format": "anthropic-claude-v1", "index": 0}]
    elif dialect == "anthropic" and thought:
        message["thinking_blocks"] = [{"type": "thinking", "thinking": thought, "signature": context.signature()}]
    elif thought and draft.shows_thought:
        # Servers such as vLLM add this field to OpenAI's dialect, and gateways know it best.
        message["reasoning_content"] = thought
    stop = "tool_calls" if calls else "stop"
    choice = {"index": 0, "message": message | ({"tool_calls": calls} if calls else {})}
    return {
        "id": context.serial("chatcmpl-"),
        "object": "chat.completion",
        "created": 1,
        "model": string(body, "model"),
        "choices": [{**choice, "finish_reason": STOP_AT_THE_LIMIT if draft.is_truncated else stop}],
        "usage": {
            "prompt_tokens": draft.prompt_tokens,
            "completion_tokens": draft.tokens,
            "total_tokens": draft.prompt_tokens + draft.tokens,
            "prompt_tokens_details": {"cached_tokens": draft.cached_tokens},
            "completion_tokens_details": {"reasoning_tokens": draft.reasoning_tokens},
        },
    }


def note_issued(body: Json, history: list[Part], whole: Json, reply: list[Part], context: BackendContext) -> None:
    """Nothing here is tied to more than its boundary."""


def events(whole: Json) -> list[Json]:
    (choice,) = whole["choices"]
    message = choice["message"]
    deltas: list[Json] = [{"role": "assistant"}]
    deltas += [{field: message[field]} for field in ("reasoning_details", "thinking_blocks") if field in message]
    for field in ("reasoning_content", "content"):
        deltas += [{field: piece} for piece in pieces_of(message[field])] if message.get(field) else []
    for index, call in enumerate(message.get("tool_calls", ())):
        first, *rest = pieces_of(call["function"]["arguments"])
        deltas.append({"tool_calls": [{**call, "index": index, "function": {**call["function"], "arguments": first}}]})
        deltas += [{"tool_calls": [{"index": index, "function": {"arguments": piece}}]} for piece in rest]
    head = {"id": whole["id"], "object": "chat.completion.chunk", "created": 1, "model": whole["model"]}
    return [
        {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": None if delta else choice["finish_reason"]}]}
        for delta in [*deltas, {}]
    ]


def trailers(body: Json, whole: Json) -> list[Json]:
    usage = {**whole, "object": "chat.completion.chunk", "choices": []}
    return [usage] if dig(body, "stream_options", "include_usage") else []


def deepseek_events(whole: Json) -> list[Json]:
    """DeepSeek's last chunk has an empty text beside the stop reason, and the usage even if nobody asked for it."""
    *earlier, last = events(whole)
    choice = last["choices"][0] | {"delta": {"content": ""}}
    return [*earlier, last | {"choices": [choice], "usage": whole["usage"]}]


def error(refusal: RefusalError, dialect: str) -> Json:
    if refusal.status == 429:
        kind = "rate_limit_error"
    else:
        kind = "server_error" if refusal.status >= 500 else "invalid_request_error"
    fields = {"message": refusal.message, "type": kind, "param": None, "code": refusal.code}
    if dialect == "mistral":
        return {
            "object": "error",
            **fields,
            "type": "invalid_request_message_order" if refusal.code == "3230" else kind,
        }
    if dialect == "openrouter":
        return {
            "error": {
                "code": refusal.status,
                "message": "Provider returned error",
                "metadata": {"raw": refusal.message},
            }
        }
    return {"error": fields}


def stream_errors(refusal: RefusalError, sent: list[Json]) -> list[Json]:
    return [error(refusal, "openai")]


# The client's side.


def request(
    history: list[Json],
    model: str,
    *,
    system: str = "",
    tools: Sequence[Tool] = (),
    reasons: bool = False,
    stream: bool = False,
) -> Json:
    prompt = [{"role": "system", "content": system}] if system else []
    body: Json = {"model": model, "messages": [*prompt, *history]}
    body |= {"tools": [{"type": "function", "function": declared(tool)} for tool in tools]} if tools else {}
    body |= {"reasoning_effort": "low"} if reasons else {}
    return body | ({"stream": True} if stream else {})


def declared(tool: Tool) -> Json:
    fields = {"name": tool.name, "description": tool.description, "parameters": {"type": "object"} | tool.schema}
    return fields | ({"strict": True} if tool.strict else {})


def render(parts: Sequence[Part]) -> list[Json]:
    messages: list[Json] = []
    for part in parts:
        if part.kind == "result":
            messages.append({"role": "tool", "tool_call_id": part.id, "content": part.text})
        elif part.kind == "file":
            messages.append({"role": "user", "content": [{"type": "file", "file": {"file_id": part.token}}]})
        elif part.kind == "image":
            image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{part.token}"}}
            messages.append({"role": "user", "content": [image]})
        elif part.kind == "system" and part.at in ("system", "developer"):
            messages.append({"role": part.at, "content": part.text})
        elif part.kind in ("user", "text"):
            messages.append({"role": "user" if part.kind == "user" else "assistant", "content": part.text})
        elif part.kind == "call":
            name, arguments = call_of(part)
            call = {"id": part.id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
            if string(messages, -1, "role") != "assistant":
                messages.append({"role": "assistant", "content": None})
            messages[-1].setdefault("tool_calls", []).append(call)
    return messages


def returned(whole: Json) -> list[Json]:
    message = dig(whole, "choices", 0, "message")
    return [message] if isinstance(message, dict) else []


def stop_of(whole: Json) -> str:
    return string(whole, "choices", 0, "finish_reason")


def assemble(stream: Sequence[Json]) -> Json | None:
    """Like the SDKs, it keeps the fields that it does not know."""
    message: Json = {"content": None}
    for event in stream:
        _add(message, mapping(event, "choices", 0, "delta"))
    message["role"] = "assistant"
    for call in listed(message, "tool_calls"):
        if isinstance(call, dict):
            call.pop("index", None)
            call.setdefault("type", "function")
    stops = [stop for event in stream if (stop := stop_of(event))]
    if not stops or any(event.get("error") for event in stream):
        return None
    return {"choices": [{"message": message, "finish_reason": stops[-1]}]}


def has_calls_under_one_index(stream: Sequence[Json]) -> bool:
    """Whether the official SDKs would join two calls into one. They tell calls apart by `index` alone."""
    pieces = [piece for event in stream for piece in listed(event, "choices", 0, "delta", "tool_calls")]
    indexes = {str(dig(piece, "index")) for piece in pieces}
    return len(indexes) < len(listed(assemble(stream), "choices", 0, "message", "tool_calls"))


def _add(whole: Json, delta: Json) -> None:
    """Text is joined, and so are the pieces of each call and each block."""
    for field, piece in delta.items():
        so_far = whole.get(field)
        if isinstance(piece, dict):
            whole[field] = mapping(so_far)
            _add(whole[field], piece)
        elif isinstance(piece, list) and piece:
            whole[field] = listed(so_far)
            for entry in piece:
                if not isinstance(entry, dict):
                    whole[field].append(entry)
                elif field == "tool_calls":
                    _add_call(whole[field], entry)
                else:
                    _add_block(whole[field], entry)
        elif isinstance(piece, str) and isinstance(so_far, str) and field not in _LABELS:
            whole[field] += piece
        elif piece not in (None, "", []) or (piece == "" and so_far is None and field != "content"):
            whole[field] = piece


def _add_call(calls: list[Any], piece: Json) -> None:
    """An `index` alone does not tell calls apart: Gemini's endpoint gives them all the same one, or none."""
    index = piece.get("index")
    candidates = [call for call in calls if isinstance(call, dict) and index in (None, call.get("index"))]
    same_id = [call for call in candidates if piece.get("id") and call.get("id") == piece["id"]]
    call = (same_id or candidates)[-1] if candidates else None
    if call is None or _starts_another_call(piece, call):
        call = {}
        calls.append(call)
    elif (name := string(piece, "function", "name")) and name == string(call, "function", "name"):
        # Some providers repeat the name in every piece.
        piece = piece | {"function": piece["function"] | {"name": ""}}
    _add(call, piece)


def _starts_another_call(piece: Json, call: Json) -> bool:
    if not string(piece, "function", "name") or not string(call, "function", "name"):
        return False
    if piece.get("id") and call.get("id") and piece["id"] != call["id"]:
        return True
    # The ids do not tell, but nothing can continue arguments that are already whole.
    return bool(string(piece, "function", "arguments").strip()) and _is_json(string(call, "function", "arguments"))


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _add_block(entries: list[Any], entry: Json) -> None:
    same = [one for one in entries if isinstance(one, dict) and one.get("index") == entry.get("index")]
    if not same or "index" not in entry:
        same = [{}]
        entries += same
    # A gateway may stream a block of its own as Anthropic does, with its pieces in a `delta` and without its type.
    pieces = mapping(entry, "delta")
    _add(same[-1], {name: value for name, value in entry.items() if name != "delta"} | pieces)
    if pieces:
        same[-1].setdefault("type", next(iter(pieces)))


def model_in(payload: Json) -> str:
    return string(payload, "model")


def is_output(event: Json) -> bool:
    return any(value for field, value in mapping(event, "choices", 0, "delta").items() if field != "role")
