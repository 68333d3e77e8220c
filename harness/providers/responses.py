"""OpenAI Responses."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from harness.providers import chat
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
)

PATH = "/v1/responses"
OVERLOADED = 503
STOPS_FOR_CALLS = False
STOP_AT_THE_LIMIT = "incomplete"
OPENING_EVENTS = 2
CLOSING_EVENTS = 1

_AT_THE_LIMIT = {"status": STOP_AT_THE_LIMIT, "incomplete_details": {"reason": "max_output_tokens"}}
_LAST_EVENTS = ("response.completed", "response.incomplete")
_DECLARE_TOOLS = ("additional_tools", "tool_search_output")
_HOSTED = ("web_search", "file_search", "code_interpreter", "image_generation", "mcp", "clock", "multi_agent")


class _BodyShape(Struct):
    input: str | list[Json] | None = None


def read(body: Json) -> list[Part]:
    parts = [Part("system", string(body, "instructions"))]
    parts += held("previous_response_id", string(body, "previous_response_id"))
    parts += held("conversation", _conversation_of(body))
    parts += [*held("file", string(body, "prompt", "id")), *_read_tools(listed(body, "tools"))]
    history = shaped(body, _BodyShape).input
    if isinstance(history, str):
        history = [{"role": "user", "content": history}]
    for index, item in enumerate(history or ()):
        for part in _read_item(item):
            part.message = index
            part.at = string(item, "type")
            parts.append(part)
    return parts


def _conversation_of(body: Json) -> str:
    return string(body, "conversation") or string(body, "conversation", "id")


def _read_tools(tools: list[Json]) -> Iterator[Part]:
    for tool in tools:
        container = string(tool, "container") or string(tool, "container", "container_id")
        yield from held("container", container or string(tool, "environment", "container_id"))
        files = (*listed(tool, "container", "file_ids"), *listed(tool, "environment", "file_ids"))
        for token in (*listed(tool, "vector_store_ids"), *files, string(tool, "input_image_mask", "file_id")):
            yield from held("file", string(token))
        skills = [string(skill, "skill_id") for skill in listed(tool, "environment", "skills")]
        for uploaded in (skill for skill in skills if skill.startswith("skill_")):
            yield from held("file", uploaded)


def _read_item(item: Json) -> Iterator[Part]:
    kind = string(item, "type") or ("message" if "role" in item else "item_reference")
    item_id = string(item, "id")
    if kind == "item_reference":
        yield from held(kind, item_id)
        if item_id.startswith("msg_"):
            yield Part("text")
        return
    if kind == "reasoning":
        token = string(item, "encrypted_content")
        yield Part("reasoning", text_of(item.get("summary")), item_id, token or item_id, interim=not token)
    elif item_id:
        yield Part("item", token=item_id)
    yield from held("container", string(item, "container_id") or string(item, "environment", "container_id"))
    if kind != "reasoning":
        yield from held(kind, string(item, "encrypted_content") or string(item, "fingerprint"))
    if kind == "multi_agent_call":
        yield from held(kind, string(item, "call_id"))
    yield from _read_tools(listed(item, "tools"))
    yield from _read_tools([dig(one, "definition") for how in ("add", "replace") for one in listed(item, "tools", how)])
    for block in (*listed(item, "content"), *listed(item, "output"), item.get("output")):
        yield from held("file", string(block, "file_id"))
        yield from held("encrypted_content", string(block, "encrypted_content"))
    call_id = string(item, "call_id") or string(item, "approval_request_id") or item_id
    if kind == "message":
        role = item.get("role")
        text = text_of(item.get("content"))
        if role != "assistant":
            yield Part("user" if role == "user" else "system", text)
        elif text.strip() or dig(item, "content", 0, "refusal"):
            yield Part("text", text, interim=item.get("phase") == "commentary")
    elif item.get("execution") == "server" or kind.removesuffix("_output").removesuffix("_call") in _HOSTED:
        return
    elif kind.endswith(("_call", "_approval_request")):
        if signature := call_id.partition("__thought__")[2]:
            yield Part("reasoning", token=signature)
        yield Part(
            "call", call_text(string(item, "name"), item.get("arguments")), call_id, interim=item.get("async") is True
        )
    elif kind.endswith(("_call_output", "tool_search_output", "_approval_response")):
        yield Part("result", text_of(item.get("output")), call_id)


def check(body: Json, parts: list[Part], context: BackendContext) -> None:
    """Also adds to `parts` the stored history that the request refers to."""
    if body.get("previous_response_id") and body.get("conversation"):
        raise RefusalError(
            "responses-two-histories", "Mutually exclusive parameters: 'previous_response_id' and 'conversation'."
        )
    for part in parts:
        _check_part(part, context)
    _check_neighbours(listed(body, "input"), parts, context)
    _check_unique(listed(body, "input"))
    parts[:] = [one for part in parts for one in (part, *_referred_to(part, context))]
    previous = Part("held", token=string(body, "previous_response_id") or _conversation_of(body))
    if previous.token and context.owns(previous):
        parts[:0] = context.issued.by_key[key_of(previous)].history or ()
    _check_answered(parts, context)


def _check_unique(items: list[Json]) -> None:
    for item_id, count in Counter(string(item, "id") for item in items).items():
        if item_id and count > 1:
            message = f"Duplicate item found with id {item_id}. Remove duplicate items from your input and try again."
            raise RefusalError("responses-duplicate-item", message)


def _referred_to(part: Part, context: BackendContext) -> list[Part]:
    """What an `item_reference` stands for."""
    if not (part.kind == "held" and part.text == "item_reference" and context.owns(part)):
        return []
    found = of_kind(read({"input": context.issued.by_key[key_of(part)].items}), "call", "reasoning", "text")
    return [replace(one, message=part.message) for one in found]


def _check_part(part: Part, context: BackendContext) -> None:
    issue = context.issued.find(part) if part.token else None
    if part.kind == "reasoning" and part.at == "reasoning" and not part.interim:
        cause = "organization_id did not match the target organization" if issue else "could not be decrypted or parsed"
        message = f"The encrypted content could not be verified. Reason: Encrypted content {cause}."
        context.verify(part, RefusalError("responses-foreign-reasoning", message, code="invalid_encrypted_content"))
        if issue and part.id and issue.part.id != part.id:
            message = "The encrypted content could not be verified. Reason: item_id mismatch."
            raise RefusalError("responses-reasoning-id", message, code="invalid_encrypted_content")
    elif part.kind == "reasoning" and part.token.startswith("rs_"):
        missing = RefusalError("responses-unstored-reasoning", f"Item with id '{part.token}' not found.", status=404)
        context.verify(part, missing)
        if issue and not issue.is_stored and context.owns(part):
            raise missing
    elif part.kind == "item":
        if part.at == "function_call" and not part.token.startswith("fc"):
            message = f"Invalid 'input[{part.message}].id': '{part.token}'. Expected an ID that begins with 'fc'."
            raise RefusalError("responses-call-item-id", message, code="invalid_value")
        message = f"The requested item '{part.token}' was created under a different resource."
        context.verify(part, RefusalError("responses-foreign-item", message), unknown_passes=True)
    elif part.kind == "call" and len(part.id) > 64 and not context.makes_own_call_ids:
        message = f"Invalid 'input[{part.message}].call_id': string too long. Expected a string with maximum length 64."
        raise RefusalError("responses-call-id-length", message, code="string_above_max_length")
    elif part.kind == "held" and part.text == "previous_response_id":
        message = f"Previous response with id '{part.token}' not found."
        context.verify(part, RefusalError("responses-previous-response", message, code="previous_response_not_found"))
    elif part.kind == "held" and part.text == "item_reference":
        missing = RefusalError("responses-item-reference", f"Item with id '{part.token}' not found.", status=404)
        context.verify(part, missing)
        if issue and not issue.is_stored and context.owns(part):
            raise missing
    elif part.kind == "held" and part.text == "conversation":
        message = f"Conversation with id '{part.token}' not found."
        context.verify(part, RefusalError("responses-conversation", message, status=404), unknown_passes=True)
    elif part.kind == "held" and part.text == "compaction":
        message = "The encrypted content could not be verified."
        context.verify(
            part,
            RefusalError("responses-foreign-compaction", message, code="invalid_encrypted_content"),
            unknown_passes=True,
        )
    elif part.kind == "held" and part.at == "code_interpreter_call":
        context.verify(part, RefusalError("responses-container", f"Expected container_id for 'input[{part.message}]'."))
    elif part.kind in ("held", "file"):
        context.verify(part, None, unknown_passes=True)


def _check_neighbours(items: list[Json], parts: list[Part], context: BackendContext) -> None:
    present = {string(item, "id") for item in items}
    for part in parts:
        issue = context.issued.find(part) if part.kind in ("item", "reasoning") and context.owns(part) else None
        if issue and issue.after and issue.after not in present and part.token.startswith(("fc_", "msg_", "ws_")):
            message = f"Item '{part.token}' was provided without its required 'reasoning' item: '{issue.after}'."
            raise RefusalError("responses-missing-reasoning", message)
        if issue and part.kind == "reasoning":
            following = dig(items, part.message + 1)
            if (
                following is None
                or following.get("role") == "user"
                or string(following, "type").endswith("call_output")
            ):
                message = f"Item '{part.id}' of type 'reasoning' was provided without its required following item."
                raise RefusalError("responses-lone-reasoning", message)


def _check_answered(parts: list[Part], context: BackendContext) -> None:
    waiting = dict[str, None]()
    dialect = context.backend.dialect
    made = {part.id for part in of_kind(parts, "call")}
    may_hide_calls = of_kind(context.lost, "held") or any(
        part.text == "compaction" or (part.text == "conversation" and not context.owns(part))
        for part in of_kind(parts, "held")
    )
    for part in parts:
        if part.at == "function_call_output" and part.kind == "result" and not (part.id in made or may_hide_calls):
            message = f"No tool call found for function call output with call_id {part.id}."
            raise RefusalError("responses-orphaned-result", message)
        if part.kind == "call" and part.at == "function_call" and not part.interim:
            waiting[part.id] = None
        elif part.kind == "result":
            waiting.pop(part.id, None)
        elif waiting and dialect == "deepseek" and part.kind in ("text", "user"):
            raise RefusalError(
                "deepseek-interleaved-calls", f"No tool output found for tool call {next(iter(waiting))}."
            )
    if waiting:
        raise RefusalError(
            "responses-unanswered-call", f"No tool output found for function call {next(iter(waiting))}."
        )


def ask(body: Json) -> Ask:
    loaded = [
        tool for item in listed(body, "input") if dig(item, "type") in _DECLARE_TOOLS for tool in listed(item, "tools")
    ]
    declared = [tool for tool in listed(body, "tools") if not dig(tool, "defer_loading")]
    return replace(
        chat.choice_in(body),
        reasons=bool(body.get("reasoning")) and string(body, "reasoning", "effort") != "none",
        tools=list(_tools_in(declared + loaded, "")),
        output_schema=chat.schema_in(mapping(body, "text", "format")),
    )


def _tools_in(declared: list[Json], namespace: str) -> Iterator[Tool]:
    for tool in declared:
        if (kind := dig(tool, "type")) in ("function", "custom"):
            yield replace(chat.tool_in(tool), namespace=namespace, takes_text=kind == "custom")
        elif kind == "namespace" and not namespace:
            yield from _tools_in(listed(tool, "tools"), string(tool, "name"))


def answer(body: Json, draft: Output, context: BackendContext) -> Json:
    output: list[Json] = []
    if draft.thought:
        summary = [{"type": "summary_text", "text": draft.thought}]
        encrypted = context.serial("gAAAAA", 94) + "=="
        output.append(
            {"type": "reasoning", "id": context.serial("rs_"), "summary": summary, "encrypted_content": encrypted}
        )
    if draft.text:
        content = [{"type": "output_text", "text": draft.text, "annotations": []}]
        output.append(
            {
                "type": "message",
                "id": context.serial("msg_"),
                "role": "assistant",
                "status": "completed",
                "content": content,
            }
        )
    for place, (tool, arguments) in enumerate(draft.calls):
        call = {"call_id": context.call_id(tool.name, place, "call_"), "name": tool.name, "status": "completed"}
        call |= {"namespace": tool.namespace} if tool.namespace else {}
        if tool.takes_text:
            output.append(
                {"type": "custom_tool_call", "id": context.serial("ctc_"), "input": string(arguments, "input"), **call}
            )
        else:
            written = json.dumps(arguments, ensure_ascii=False)
            output.append({"type": "function_call", "id": context.serial("fc_"), "arguments": written, **call})
    if dig(body, "input", len(listed(body, "input")) - 1, "type") == "compaction_trigger":
        output = [compaction(context)]
    conversation = {"conversation": {"id": _conversation_of(body)}} if _conversation_of(body) else {}
    return {
        "id": context.serial("resp_"),
        "object": "response",
        "created_at": 1,
        "model": string(body, "model"),
        "status": "completed",
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        **conversation,
        **(_AT_THE_LIMIT if draft.is_truncated else {}),
        "usage": {
            "input_tokens": draft.prompt_tokens,
            "output_tokens": draft.tokens,
            "total_tokens": draft.prompt_tokens + draft.tokens,
            "input_tokens_details": {"cached_tokens": draft.cached_tokens},
            "output_tokens_details": {"reasoning_tokens": draft.reasoning_tokens},
        },
    }


def compaction(context: BackendContext) -> Json:
    return {
        "type": "compaction",
        "id": context.serial("cmp_"),
        "encrypted_content": context.serial("gAAAAA", 94) + "==",
    }


def note_issued(body: Json, history: list[Part], whole: Json, reply: list[Part], context: BackendContext) -> None:
    is_stored = body.get("store") is not False
    reasoning = ""
    for part in reply:
        if part.kind == "reasoning":
            reasoning = part.id
            context.register(Part("reasoning", id=part.id, token=part.id)).is_stored = is_stored
        elif part.kind == "item":
            context.issued.by_key[key_of(part)].after = reasoning
    for item in listed(whole, "output") if is_stored else ():
        if issue := context.issued.find(Part("item", token=string(item, "id"))):
            issue.is_stored = True
            issue.items = [item]
    said = (*of_kind(history, "user", "text", "call", "result", "reasoning", "file"), *reply)
    for part in held("previous_response_id", string(whole, "id")) if is_stored else ():
        issue = context.register(part)
        issue.history = said
        issue.whole = whole
        issue.items = items_of(body)
    for part in held("conversation", _conversation_of(body)):
        # A conversation that no emulator made belongs to the first backend that is sent it.
        issue = context.issued.find(part) or context.register(part)
        issue.history = said
        issue.items += [*(with_id(item, context) for item in items_of(body)), *listed(whole, "output")]


def items_of(body: Json) -> list[Json]:
    return [{"role": "user", "content": text}] if (text := string(body, "input")) else listed(body, "input")


def with_id(item: Json, context: BackendContext) -> Json:
    """The item as a server lists it: with an id, a status, and its text as a block."""
    if isinstance(item.get("content"), str):
        kind = "output_text" if item.get("role") == "assistant" else "input_text"
        item = {**item, "content": [{"type": kind, "text": item["content"]}]}
    return {
        "type": "message",
        "id": context.serial("fco_" if "call_id" in item else "msg_"),
        "status": "completed",
    } | item


def events(whole: Json) -> list[Json]:
    opening: Json = {**whole, "status": "in_progress", "output": [], "usage": None}
    opening.pop("incomplete_details", None)
    stream: list[Json] = [{"type": f"response.{stage}", "response": opening} for stage in ("created", "in_progress")]
    for index, item in enumerate(whole["output"]):
        start: Json
        inner: list[Json]
        place = {"item_id": item["id"], "output_index": index}
        if item["type"] == "reasoning":
            # The ciphertext is not complete until the item is done.
            start = {"summary": [], "encrypted_content": pieces_of(item["encrypted_content"])[0]}
            inner = []
        elif item["type"] == "message":
            (part,) = item["content"]
            start = {"content": [], "status": "in_progress"}
            place |= {"content_index": 0}
            inner = [
                {"type": "response.content_part.added", "part": {**part, "text": ""}},
                *(
                    {"type": "response.output_text.delta", "delta": one, "logprobs": []}
                    for one in pieces_of(part["text"])
                ),
                {"type": "response.output_text.done", "text": part["text"], "logprobs": []},
                {"type": "response.content_part.done", "part": part},
            ]
        elif item["type"] != "function_call":
            start = {}
            inner = []
        else:
            start = {"arguments": "", "status": "in_progress"}
            inner = [
                {"type": "response.function_call_arguments.delta", "delta": one} for one in pieces_of(item["arguments"])
            ]
            inner.append(
                {"type": "response.function_call_arguments.done", "name": item["name"], "arguments": item["arguments"]}
            )
        stream.append({"type": "response.output_item.added", "output_index": index, "item": item | start})
        stream += [event | place for event in inner]
        stream.append({"type": "response.output_item.done", "output_index": index, "item": item})
    stream.append({"type": f"response.{whole['status']}", "response": whole})
    return [{**event, "sequence_number": number} for number, event in enumerate(stream)]


def trailers(body: Json, whole: Json) -> list[Json]:
    return []


def error(refusal: RefusalError, dialect: str) -> Json:
    return chat.error(refusal, "openai")


def stream_errors(refusal: RefusalError, sent: list[Json]) -> list[Json]:
    ending: list[Json] = [{"type": "error", **error(refusal, "openai")}]
    if sent:
        failed = {"status": "failed", "error": {"code": "server_error", "message": refusal.message}}
        ending.append({"type": "response.failed", "response": sent[0]["response"] | failed})
    return [{**event, "sequence_number": number} for number, event in enumerate(ending, len(sent))]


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
    body: Json = {"model": model, "input": history} | ({"instructions": system} if system else {})
    body |= {"tools": [{"type": "function", **chat.declared(tool)} for tool in tools]} if tools else {}
    body |= {"reasoning": {"effort": "low"}, "include": ["reasoning.encrypted_content"]} if reasons else {}
    return body | ({"stream": True} if stream else {})


def continuing(body: Json, whole: Json, added: list[Json]) -> Json:
    """The request with only what is new since a stored response."""
    return {**body, "previous_response_id": string(whole, "id"), "input": added}


def render(parts: Sequence[Part]) -> list[Json]:
    spoken = of_kind(parts, "system", "user", "file", "image", "result", "text", "call")
    return [_rendered(part) for part in spoken if part.kind != "system" or part.at in ("system", "developer")]


def _rendered(part: Part) -> Json:
    if part.kind == "call":
        name, arguments = call_of(part)
        return {"type": "function_call", "call_id": part.id, "name": name, "arguments": json.dumps(arguments)}
    if part.kind == "result":
        return {"type": "function_call_output", "call_id": part.id, "output": part.text}
    if part.kind == "file":
        return {"role": "user", "content": [{"type": "input_file", "file_id": part.token}]}
    if part.kind == "image":
        image = {"type": "input_image", "image_url": f"data:image/png;base64,{part.token}"}
        return {"role": "user", "content": [image]}
    return {"role": {"user": "user", "system": part.at}.get(part.kind, "assistant"), "content": part.text}


def returned(whole: Json) -> list[Json]:
    return listed(whole, "output")


def stop_of(whole: Json) -> str:
    return string(whole, "status")


def assemble(stream: Sequence[Json]) -> Json | None:
    """Agents keep each item as it is done, and take the last event only as the sign that nothing is missing."""
    items = [event.get("item") for event in stream if event.get("type") == "response.output_item.done"]
    ends = [event.get("response") for event in stream if event.get("type") in _LAST_EVENTS]
    return {**ends[-1], "output": items} if ends and isinstance(ends[-1], dict) else None


def model_in(payload: Json) -> str:
    return string(payload, "response", "model") or string(payload, "model")


def is_output(event: Json) -> bool:
    return string(event, "type").endswith((".delta", "output_item.done"))
