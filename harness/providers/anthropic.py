"""Anthropic Messages."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from itertools import groupby, product, takewhile
from typing import Any

from msgspec import Struct

from harness.providers.cache import MIN_CACHED_TOKENS
from harness.providers.issued import BackendContext, key_of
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
    turns,
)

PATH = "/v1/messages"
OVERLOADED = 529
STOPS_FOR_CALLS = True
STOP_AT_THE_LIMIT = "max_tokens"
OPENING_EVENTS = 1
CLOSING_EVENTS = 2

_ERROR_TYPES = {
    401: "authentication_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    500: "api_error",
    529: "overloaded_error",
}
_DELTAS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}
_VOID = "Invalid `signature` in `thinking` block. The block is bound to a different conversation."


class _Message(Struct):
    role: str
    content: str | list[Json] | None = None


class _BodyShape(Struct):
    messages: list[_Message]


def read(body: Json) -> list[Part]:
    parts = [Part("system", text_of(body.get("system")))]
    parts += held("container", string(body, "container") or string(body, "container", "id"))
    parts += held("thread", string(body, "thread", "previous_message_id"))
    parts += held("resumption", string(body, "resumption", "token"))
    if string(body, "fallback_credit_token", "mode") != "best_effort":
        parts += held("credit", string(body, "fallback_credit_token") or string(body, "fallback_credit_token", "token"))
    for skill in listed(body, "container", "skills"):
        parts += held("file", string(skill, "skill_id") if dig(skill, "type") == "custom" else "")
    for index, message in enumerate(shaped(body, _BodyShape).messages):
        blocks = message.content if isinstance(message.content, list) else [{"type": "text", "text": message.content}]
        if message.role == "user" and not blocks:
            parts.append(Part("user", message=index))
        for place, block in enumerate(blocks):
            for part in _read_block(block, message.role):
                part.message = index
                part.at = f"messages.{index}.content.{place}"
                parts.append(part)
    return parts


def _read_block(block: Json, role: str) -> Iterator[Part]:
    kind = string(block, "type")
    if kind in ("thinking", "redacted_thinking", "connector_text"):
        yield Part("reasoning", string(block, "thinking"), token=string(block, "signature") or string(block, "data"))
    elif kind in ("tool_use", "server_tool_use", "mcp_tool_use"):
        if signature := string(block, "id").partition("__thought__")[2]:
            yield Part("reasoning", token=signature)
        text = call_text(string(block, "name"), block.get("input"))
        yield Part("call" if kind == "tool_use" else "server_call", text, string(block, "id"))
    elif kind == "tool_result":
        yield Part(
            "result",
            text_of(block.get("content")),
            string(block, "tool_use_id"),
            interim=block.get("status") == "running",
            failed=block.get("is_error") is True,
        )
    elif kind.endswith("_tool_result"):
        yield Part("server_result", kind, string(block, "tool_use_id"))
        for output in listed(block, "content", "content"):
            yield from held("file", string(output, "file_id"))
    elif kind == "compaction":
        yield from held(kind, string(block, "encrypted_content") or string(block, "signature"))
    elif role != "assistant":
        yield Part("user" if role == "user" else "system", string(block, "text"))
    elif string(block, "text").strip():
        yield Part("text", block["text"])
    if kind not in ("text", "thinking", "tool_use"):
        for inner in (block, block.get("content"), *listed(block, "content")):
            own_file = string(block, "file_id") if inner is block else ""
            yield from held("file", string(inner, "source", "file_id") or own_file)
            encrypted = string(inner, "encrypted_content") or string(inner, "encrypted_stdout")
            if encrypted and inner is not block:
                yield Part("reasoning", id="result", token=encrypted)


def check(body: Json, parts: list[Part], context: BackendContext) -> None:
    messages = body["messages"]
    _check_form(body)
    _check_calls(parts, context)
    for part in parts:
        _check_part(part, context)
    _check_thinking(body, parts, context)
    _check_open_turn(body, parts, context)
    _check_server_tools(body, parts)
    last = dig(messages, -1, "content", -1, "type") or ""
    is_paused = str(last).endswith(("server_tool_use", "_tool_result", "mcp_tool_use")) or "resumption" in body
    is_paused |= any(part.text == "credit" for part in of_kind(parts, "held"))
    if context.backend.refuses_prefill and string(messages, -1, "role") == "assistant" and not is_paused:
        raise RefusalError("anthropic-prefill", "This model does not support assistant message prefill.")


def _check_form(body: Json) -> None:
    if not isinstance(body.get("max_tokens"), int):
        raise RefusalError("anthropic-max-tokens", "max_tokens: Field required")
    for index, message in enumerate(body["messages"]):
        if message["role"] not in ("user", "assistant", "system"):
            raise RefusalError("anthropic-role", f'messages.{index}: Unexpected role "{message["role"]}".')
        is_prefill = message is body["messages"][-1] and message["role"] == "assistant"
        if not (message.get("content") or is_prefill):
            text = "all messages must have non-empty content except for the optional final assistant message"
            raise RefusalError("anthropic-empty-content", f"messages.{index}: {text}")
        if any(block.get("type") == "text" and not block.get("text") for block in listed(message, "content")):
            raise RefusalError("anthropic-empty-content", "messages: text content blocks must be non-empty")


def _check_calls(parts: list[Part], context: BackendContext) -> None:
    waiting: list[Part] = []
    running: set[str] = set()
    earlier: set[str] = set()
    spoken = of_kind(parts, "user", "result", "text", "call")
    # Anthropic merges adjacent messages of one role before it checks them.
    for by_client, group in groupby(spoken, lambda part: part.kind in ("user", "result")):
        turn = list(group)
        if not by_client:
            waiting = of_kind(turn, "call")
            _check_call_ids(waiting, earlier, context)
            earlier |= {call.id for call in waiting}
            continue
        for result in of_kind(turn, "result"):
            if result.id not in running and result.id not in (call.id for call in waiting):
                message = f"{result.at}: unexpected `tool_use_id` found in `tool_result` blocks: {result.id}."
                raise RefusalError("anthropic-orphaned-result", message)
            if result.interim:
                running.add(result.id)
        leading = {part.id for part in takewhile(lambda part: part.kind == "result", turn)}
        waiting = [call for call in waiting if call.id not in leading]
        if waiting:
            break
    if waiting:
        ids = ", ".join(call.id for call in waiting)
        message = f"`tool_use` ids were found without `tool_result` blocks immediately after: {ids}."
        raise RefusalError("anthropic-unanswered-call", f"messages.{waiting[0].message}: {message}")


def _check_call_ids(calls: list[Part], earlier: set[str], context: BackendContext) -> None:
    seen = set()
    for call in calls:
        if not re.fullmatch("[a-zA-Z0-9_-]+", call.id) and not context.makes_own_call_ids:
            raise RefusalError(
                "anthropic-call-id", f"{call.at}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'"
            )
        message = f"{call.at}: `tool_use` ids must be unique"
        if call.id in seen:
            raise RefusalError("anthropic-duplicate-call-id", message)
        # Bug reports show a reused id refused, and a recording shows one accepted, so it is a quirk.
        if (
            context.backend.unique_call_ids
            and call.id in earlier
            and not (context.makes_own_call_ids or context.owns(call))
        ):
            raise RefusalError("anthropic-reused-call-id", message)
        seen.add(call.id)


def _check_part(part: Part, context: BackendContext) -> None:
    if part.kind == "reasoning" and part.id == "result":
        if not context.issued.find(part):
            raise RefusalError(
                "anthropic-forged-result", f"{part.at}: Invalid `encrypted_content` in `search_result` block"
            )
        context.verify(part, None)
    elif part.kind == "reasoning":
        message = f"{part.at}: Invalid `signature` in `thinking` block"
        if not part.token:
            raise RefusalError("anthropic-foreign-signature", message)
        context.verify(part, RefusalError("anthropic-foreign-signature", message))
    elif part.kind == "file":
        context.verify(
            part,
            RefusalError("anthropic-foreign-file", f"File not found: {part.token}", status=404),
            unknown_passes=True,
        )
    elif part.kind == "held" and part.text == "resumption":
        context.verify(part, RefusalError("anthropic-resumption", "resumption_token_invalid"))
    elif part.kind == "held" and part.text == "credit":
        context.verify(part, RefusalError("anthropic-fallback-credit", "The fallback_credit_token is not valid."))
    elif part.kind == "held":
        context.verify(part, None, unknown_passes=True)


def _own_thinking(parts: list[Part], context: BackendContext) -> list[Part]:
    return [part for part in parts if part.kind == "reasoning" and not part.id and context.owns(part)]


def _check_thinking(body: Json, parts: list[Part], context: BackendContext) -> None:
    blocks = _own_thinking(parts, context)
    latest = max((part.message for part in of_kind(parts, "text", "call", "reasoning")), default=-1)
    prefixes = _prefixes(body) if context.backend.prefix_check else []
    for block in blocks:
        issue = context.issued.by_key[key_of(block)]
        if block.message == latest and block.text != issue.part.text:
            message = f"{block.at}: `thinking` blocks in the latest assistant message cannot be modified."
            raise RefusalError("anthropic-edited-thinking", message)
        if prefixes and prefixes[block.message] != issue.prefix:
            if "drop_block" not in (body.get("prefix_mismatch_behavior"), *_behaviours(body.get("thinking"))):
                raise RefusalError("anthropic-prefix", f"{block.at}: {_VOID}")
            context.lost.append(block)
    if context.backend.chain_check and (void := context.first_void(blocks)):
        raise RefusalError("anthropic-chain", f"{void.at}: {_VOID}")


def _check_open_turn(body: Json, parts: list[Part], context: BackendContext) -> None:
    """An open turn needs its thinking, unless this boundary began it without any, or the client wrote it."""
    calling = {part.message for part in of_kind(parts, "call")}
    answered = max((part.message for part in of_kind(parts, "text") if part.message not in calling), default=-1)
    turn = [part for part in of_kind(parts, "call", "reasoning") if part.message > answered and part.id != "result"]
    if string(body, "thinking", "type") != "enabled" or not turn or of_kind(turn, "reasoning"):
        return
    if (issue := context.issued.find(turn[0])) and (issue.after or issue.boundary != context.boundary):
        message = f"{turn[0].at}.type: Expected `thinking` or `redacted_thinking`, but found `tool_use`."
        raise RefusalError("anthropic-missing-thinking", message)


def _behaviours(thinking: Any) -> tuple[str, ...]:
    return string(thinking, "prefix_mismatch_behavior"), string(thinking, "block_binding", "prefix_mismatch_behavior")


def _prefixes(body: Json) -> list[str]:
    """For each message, and for the answer, a digest of what comes before it. Thinking and cache marks do not count."""
    tools = [{**tool, "cache_control": None} for tool in listed(body, "tools") if isinstance(tool, dict)]
    rolling = hashlib.sha256(json.dumps([text_of(body.get("system")), tools], sort_keys=True).encode())
    prefixes = []
    for message in body["messages"]:
        prefixes.append(rolling.hexdigest())
        for part in of_kind(read({"messages": [message]})[1:], "system", "user", "text", "call", "result"):
            rolling.update(json.dumps([part.kind, part.text, part.id]).encode())
    return [*prefixes, rolling.hexdigest()]


def _check_server_tools(body: Json, parts: list[Part]) -> None:
    calls = {part.id for part in of_kind(parts, "server_call")}
    has_advisor = any(string(tool, "type").startswith("advisor") for tool in listed(body, "tools"))
    for result in of_kind(parts, "server_result"):
        if result.id not in calls or (result.text == "advisor_tool_result" and not has_advisor):
            message = (
                f"{result.at}: each `{result.text}` block needs its `server_tool_use` block, and its tool declared."
            )
            raise RefusalError("anthropic-server-result", message)
    blocks = [block for message in body["messages"] for block in listed(message, "content")]
    signed = [block for block in blocks if block.get("type") == "compaction" and block.get("signature")]
    if signed and (len(signed) > 1 or dig(body, "messages", 0, "content", 0) is not signed[0]):
        raise RefusalError("anthropic-compaction", "A signed `compaction` block must come first, and be the only one.")
    pending = listed(body, "messages", -2, "content") if len(body["messages"]) > 1 else []
    if not body.get("container") and any(string(one, "caller", "type").startswith("code_execution") for one in pending):
        raise RefusalError(
            "anthropic-container",
            "container_id is required when there are pending tool uses generated by code execution.",
        )


def ask(body: Json) -> Ask:
    choice = string(body, "tool_choice", "type")
    form = dig(body, "output_config", "format") or body.get("output_format")
    own = [tool for tool in listed(body, "tools") if "input_schema" in mapping(tool) and not tool.get("defer_loading")]
    # The newest models think unless they are told not to, and only an effort says how much.
    thinking = string(body, "thinking", "type") or string(body, "output_config", "effort")
    return Ask(
        reasons=thinking not in ("", "disabled"),
        tools=list(map(_tool_in, own)),
        may_call={"none": [], "tool": [string(body, "tool_choice", "name")]}.get(choice),
        must_call=choice in ("any", "tool"),
        is_parallel=not dig(body, "tool_choice", "disable_parallel_tool_use"),
        output_schema=mapping(form, "schema") if form else None,
    )


def _tool_in(declared: Json) -> Tool:
    name, description = (string(declared, field) for field in ("name", "description"))
    return Tool(name, description, mapping(declared, "input_schema"), strict=declared.get("strict") is True)


def answer(body: Json, draft: Output, context: BackendContext) -> Json:
    blocks: list[Json] = []
    if draft.thought:
        blocks.append({"type": "thinking", "thinking": draft.thought, "signature": context.signature()})
    if draft.text:
        blocks.append({"type": "text", "text": draft.text})
    for place, (tool, arguments) in enumerate(draft.calls):
        call_id = context.call_id(tool.name, place, "toolu_")
        blocks.append({"type": "tool_use", "id": call_id, "name": tool.name, "input": arguments})
    stop = "tool_use" if draft.calls else "end_turn"
    dropped = [
        {
            "type": "thinking_dropped",
            "path": part.at,
            "reason": f"{'prefix' if context.owns(part) else 'organization'}_binding_mismatch",
        }
        for part in of_kind(context.lost, "reasoning")
        if not part.id
    ]
    return {
        "id": context.serial("msg_"),
        "type": "message",
        "role": "assistant",
        "model": string(body, "model"),
        "content": blocks,
        "stop_reason": STOP_AT_THE_LIMIT if draft.is_truncated else stop,
        "stop_sequence": None,
        "usage": _usage(body, draft),
        **({"input_transformations": dropped} if dropped else {}),
    }


def _usage(body: Json, draft: Output) -> Json:
    """Only a request that asks for it is cached. `input_tokens` leaves out what is read from the cache, or written."""
    is_cached = draft.prompt_tokens >= MIN_CACHED_TOKENS and '"cache_control"' in json.dumps(body)
    read = draft.cached_tokens if is_cached or draft.has_scripted_usage else 0
    written = draft.prompt_tokens - read if is_cached else 0
    return {
        "input_tokens": draft.prompt_tokens - read - written,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
        "output_tokens": draft.tokens,
        "output_tokens_details": {"thinking_tokens": draft.reasoning_tokens},
    }


def note_issued(body: Json, history: list[Part], whole: Json, reply: list[Part], context: BackendContext) -> None:
    blocks = _own_thinking(history, context)
    prefix = _prefixes(body)[-1] if context.backend.prefix_check else ""
    for block in _own_thinking(reply, context):
        issue = context.issued.by_key[key_of(block)]
        issue.after = key_of(blocks[-1]) if blocks else ""
        issue.depth = len(blocks)
        issue.prefix = prefix
        blocks.append(block)
    for call, thought in product(of_kind(reply, "call"), _own_thinking(reply, context)):
        context.issued.by_key[key_of(call)].after = key_of(thought)
    tokens = [string(whole, "container", "id"), string(whole, "stop_details", "fallback_credit_token")]
    for token in (*tokens, string(whole, "stop_details", "resumption", "token")):
        if token:
            context.register(Part("held", token=token))


def events(whole: Json) -> list[Json]:
    stream: list[Json] = [{"type": "message_start", "message": {**whole, "content": [], "stop_reason": None}}]
    for index, block in enumerate(whole["content"]):
        if block["type"] == "tool_use":
            start = {**block, "input": {}}
            # A call without arguments streams one empty piece, and never its braces.
            pieces = pieces_of(json.dumps(block["input"], ensure_ascii=False)) if block["input"] else [""]
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        else:
            start = {field: value if field == "type" else "" for field, value in block.items()}
            deltas = [
                {"type": f"{block['type']}_delta", block["type"]: piece} for piece in pieces_of(block[block["type"]])
            ]
            deltas += [{"type": "signature_delta", "signature": block["signature"]}] if "signature" in block else []
        stream.append({"type": "content_block_start", "index": index, "content_block": start})
        stream += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        stream.append({"type": "content_block_stop", "index": index})
    output = {name: count for name, count in whole["usage"].items() if name.startswith("output_tokens")}
    ending = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    return [
        *stream,
        {"type": "message_delta", "delta": ending, "usage": output},
        {"type": "message_stop"},
    ]


def trailers(body: Json, whole: Json) -> list[Json]:
    return []


def error(refusal: RefusalError, dialect: str) -> Json:
    kind = _ERROR_TYPES.get(refusal.status, "invalid_request_error")
    return {"type": "error", "error": {"type": kind, "message": refusal.message}, "request_id": "req_emulated"}


def stream_errors(refusal: RefusalError, sent: list[Json]) -> list[Json]:
    return [*([{"type": "ping"}] if sent else []), error(refusal, "anthropic")]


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
    body: Json = {"model": model, "max_tokens": 4096, "messages": history} | ({"system": system} if system else {})
    declared = [
        {"name": one.name, "description": one.description, "input_schema": {"type": "object"} | one.schema}
        | ({"strict": True} if one.strict else {})
        for one in tools
    ]
    body |= {"tools": declared} if tools else {}
    body |= {"thinking": {"type": "enabled", "budget_tokens": 1024}} if reasons else {}
    return body | ({"stream": True} if stream else {})


def render(parts: Sequence[Part]) -> list[Json]:
    return [
        {"role": "assistant" if by_model else "user", "content": list(map(_rendered, turn))}
        for by_model, turn in turns(parts)
    ]


def _rendered(part: Part) -> Json:
    if part.kind == "call":
        name, arguments = call_of(part)
        return {"type": "tool_use", "id": part.id, "name": name, "input": arguments}
    if part.kind == "result":
        mark = {"is_error": True} if part.failed else {}
        return {"type": "tool_result", "tool_use_id": part.id, "content": part.text, **mark}
    if part.kind == "file":
        return {"type": "document", "source": {"type": "file", "file_id": part.token}}
    if part.kind == "image":
        return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": part.token}}
    return {"type": "text", "text": part.text}


def returned(whole: Json) -> list[Json]:
    return [{"role": "assistant", "content": content}] if (content := listed(whole, "content")) else []


def stop_of(whole: Json) -> str:
    return string(whole, "stop_reason")


def assemble(stream: Sequence[Json]) -> Json | None:
    whole: Json = {}
    blocks: dict[str, Json] = {}
    for event in stream:
        index = str(event.get("index"))
        kind = event.get("type")
        if kind == "content_block_start" and isinstance(block := event.get("content_block"), dict):
            blocks[index] = dict(block)
        elif kind == "content_block_delta":
            if index in blocks and (field := _DELTAS.get(string(event, "delta", "type"))):
                blocks[index][field] = string(blocks[index], field) + string(event, "delta", field)
        elif isinstance(fields := event.get("message") or event.get("delta"), dict):
            whole |= fields
    try:
        for block in blocks.values():
            if arguments := block.pop("partial_json", ""):
                block["input"] = json.loads(arguments)
    except (ValueError, TypeError, RecursionError):
        return None
    kinds = [event.get("type") for event in stream]
    return {**whole, "content": list(blocks.values())} if "message_stop" in kinds and "error" not in kinds else None


def model_in(payload: Json) -> str:
    return string(payload, "message", "model") or string(payload, "model")


def is_output(event: Json) -> bool:
    return event.get("type") in ("content_block_delta", "content_block_stop")
