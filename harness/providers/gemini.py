"""Gemini's generateContent. It takes each field in camel case or in snake case."""

import base64
import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any

from msgspec import Struct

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
    turns,
)

PATH = "/v1beta/models/{model}:{method}"
OVERLOADED = 503
STOPS_FOR_CALLS = False
STOP_AT_THE_LIMIT = "MAX_TOKENS"
OPENING_EVENTS = 0
CLOSING_EVENTS = 1

_ROLES_OF_OTHER_APIS = ("system", "developer", "assistant")
_DUMMIES = ("skip_thought_signature_validator", "context_engineering_is_the_way_to_go")
_PLACEHOLDERS = {*_DUMMIES, *(base64.b64encode(dummy.encode()).decode().rstrip("=") for dummy in _DUMMIES)}
_STATUSES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
}
FILES = "https://generativelanguage.googleapis.com/v1beta/files/"


class _Content(Struct):
    parts: list[Json] = []
    role: str | None = None


class _BodyShape(Struct):
    contents: list[_Content]


def is_signature(text: str) -> bool:
    return bool(text) and text.rstrip("=") not in _PLACEHOLDERS


def missing_signature() -> RefusalError:
    return RefusalError(
        "gemini-missing-signature", "Function call is missing a thought_signature in functionCall parts."
    )


def _field(parent: Any, name: str) -> Any:
    value = dig(parent, name)
    return dig(parent, _snake(name)) if value is None else value


@lru_cache(256)
def _snake(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)


def read(body: Json) -> list[Part]:
    parts = [Part("system", text_of(dig(_field(body, "systemInstruction"), "parts")))]
    parts += held("file", string(_field(body, "cachedContent")))
    parts += held("continuation", string(_field(body, "continuationToken")))
    for tool in listed(body, "tools"):
        for store in listed(_field(_field(tool, "fileSearch"), "fileSearchStoreNames")):
            parts += held("file", string(store))
    for index, content in enumerate(shaped(body, _BodyShape).contents):
        for raw in content.parts:
            for part in _read_part(raw, by_model=content.role == "model"):
                part.message = index
                parts.append(part)
    return parts


def _read_part(written: Json, *, by_model: bool) -> Iterator[Part]:
    raw = {_snake(name): value for name, value in written.items() if value is not None}
    signature = string(raw, "thought_signature")
    text = string(raw, "text")
    token = signature if is_signature(signature) else ""
    if token or (raw.get("thought") and text):
        yield Part("reasoning", text if raw.get("thought") else "", token=token)
    result = raw.get("function_response")
    for file in (raw.get("file_data"), *(_field(part, "fileData") for part in listed(result, "parts"))):
        if file and (uri := string(_field(file, "fileUri"))).startswith(FILES):
            yield from held("file", uri)
    signed = "signed" if signature else ""
    if (call := raw.get("function_call")) is not None:
        yield Part("call", call_text(string(call, "name"), dig(call, "args") or {}), string(call, "id"), at=signed)
    elif result is not None:
        response = dig(result, "response")
        output = string(response, "output") or string(response, "error") or json.dumps(response, ensure_ascii=False)
        has_failed = bool(dig(response, "error"))
        yield Part("result", output, string(result, "id"), at=string(result, "name"), failed=has_failed)
    elif "tool_call" in raw:
        yield Part("server_call", at=signed)
    elif "tool_response" in raw:
        yield Part("server_result", at=signed)
    elif not by_model:
        yield Part("user", text)
    elif (text.strip() or raw.get("inline_data")) and not raw.get("thought"):
        yield Part("text", text)


def check(body: Json, parts: list[Part], context: BackendContext) -> None:
    if any(content.get("role") in _ROLES_OF_OTHER_APIS for content in body["contents"]):
        raise RefusalError("gemini-role", "Please use a valid role: user, model.")
    for part in parts:
        if part.kind == "reasoning" and part.token:
            context.verify(part, RefusalError("gemini-foreign-signature", "Corrupted thought signature."))
        elif part.kind == "file":
            message = f"You do not have permission to access the File {part.token} or it may not exist."
            context.verify(part, RefusalError("gemini-foreign-file", message, status=403), unknown_passes=True)
    turn_start = max((part.message for part in of_kind(parts, "user")), default=-1)
    waiting = 0
    follows_client = False
    spoken = of_kind(parts, "user", "text", "call", "result", "server_call", "server_result")
    # Adjacent contents of one role count as one turn.
    for by_model, group in groupby(spoken, lambda part: part.kind not in ("user", "result")):
        turn = list(group)
        calls = of_kind(turn, "call")
        results = of_kind(turn, "result")
        if not by_model and len(results) != waiting:
            message = "Please ensure that the number of function response parts is equal to the number of calls."
            raise RefusalError("gemini-response-count", message)
        if calls and not follows_client:
            message = "Please ensure that function call turn comes immediately after a user or function response turn."
            raise RefusalError("gemini-call-order", message)
        if by_model and turn[0].message > turn_start and context.backend.requires_signatures:
            if calls and not calls[0].at:
                raise missing_signature()
            if not all(part.at for part in of_kind(turn, "server_call", "server_result")):
                raise RefusalError("gemini-unsigned-server-tool", "Tool call part is missing a thought_signature.")
        waiting = len(calls)
        follows_client = not by_model


def ask(body: Json) -> Ask:
    settings = _field(body, "generationConfig")
    calling = _field(_field(body, "toolConfig"), "functionCallingConfig")
    thinking = _field(settings, "thinkingConfig")
    mode = string(calling, "mode").upper()
    declared = [one for tool in listed(body, "tools") for one in listed(_field(tool, "functionDeclarations"))]
    schema = mapping(_field(settings, "responseJsonSchema") or _field(settings, "responseSchema"))
    only_these = listed(_field(calling, "allowedFunctionNames")) or None
    return Ask(
        reasons=thinking is not None and _field(thinking, "thinkingBudget") != 0,
        tools=[
            Tool(
                string(one, "name"),
                string(one, "description"),
                mapping(_field(one, "parametersJsonSchema") or dig(one, "parameters")),
            )
            for one in declared
        ],
        may_call=[] if mode == "NONE" else only_these,
        must_call=mode == "ANY",
        output_schema=schema if _field(settings, "responseMimeType") == "application/json" else None,
    )


def answer(body: Json, draft: Output, context: BackendContext) -> Json:
    thinking = _field(_field(body, "generationConfig"), "thinkingConfig")
    parts: list[Json] = []
    if draft.thought and _field(thinking, "includeThoughts"):
        parts.append({"text": draft.thought, "thought": True})
    if draft.text:
        parts.append({"text": draft.text})
    calls: list[Json] = [{"functionCall": {"name": tool.name, "args": arguments}} for tool, arguments in draft.calls]
    if draft.thought or (calls and context.backend.requires_signatures):
        signed = calls[0] if calls else parts[-1]
        signed["thoughtSignature"] = context.signature()
    stop = STOP_AT_THE_LIMIT if draft.is_truncated else "STOP"
    return {
        "candidates": [{"content": {"role": "model", "parts": parts + calls}, "finishReason": stop, "index": 0}],
        "usageMetadata": {
            "promptTokenCount": draft.prompt_tokens,
            "candidatesTokenCount": draft.tokens - draft.reasoning_tokens,
            **({"thoughtsTokenCount": draft.reasoning_tokens} if draft.reasoning_tokens else {}),
            "totalTokenCount": draft.prompt_tokens + draft.tokens,
            **({"cachedContentTokenCount": draft.cached_tokens} if draft.cached_tokens else {}),
        },
        "modelVersion": context.name,
        "responseId": context.serial(),
    }


def note_issued(body: Json, history: list[Part], whole: Json, reply: list[Part], context: BackendContext) -> None:
    """Nothing here is tied to more than its boundary."""


def events(whole: Json) -> list[Json]:
    pieces: list[Json] = []
    for part in whole["candidates"][0]["content"]["parts"]:
        if "text" not in part or part.get("thought"):
            pieces.append(part)
            continue
        pieces += [{"text": piece} for piece in pieces_of(part["text"])]
        pieces += [{**part, "text": ""}] if "thoughtSignature" in part else []
    chunks = [{"content": {"role": "model", "parts": [piece]}, "index": 0} for piece in pieces]
    return [
        {**whole, "candidates": [chunk]} for chunk in [*chunks[:-1], {**chunks[-1], "finishReason": stop_of(whole)}]
    ]


def trailers(body: Json, whole: Json) -> list[Json]:
    return []


def error(refusal: RefusalError, dialect: str) -> Json:
    status = _STATUSES.get(refusal.status, "UNAVAILABLE" if refusal.status >= 500 else "INVALID_ARGUMENT")
    return {"error": {"code": refusal.status, "message": refusal.message, "status": status}}


def stream_errors(refusal: RefusalError, sent: list[Json]) -> list[Json]:
    return [error(refusal, "gemini")]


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
    declared = [
        {"name": one.name, "description": one.description, "parametersJsonSchema": {"type": "object"} | one.schema}
        for one in tools
    ]
    body: Json = {"contents": history} | ({"systemInstruction": {"parts": [{"text": system}]}} if system else {})
    body |= {"tools": [{"functionDeclarations": declared}]} if tools else {}
    return body | ({"generationConfig": {"thinkingConfig": {"includeThoughts": True}}} if reasons else {})


def render(parts: Sequence[Part]) -> list[Json]:
    return [
        {"role": "model" if by_model else "user", "parts": list(map(_rendered, turn))}
        for by_model, turn in turns(parts)
    ]


def _rendered(part: Part) -> Json:
    if part.kind == "call":
        name, arguments = call_of(part)
        return {"functionCall": {"name": name, "args": arguments}}
    if part.kind == "result":
        return {
            "functionResponse": {"name": part.at, "response": {"error" if part.failed else "output": part.text}}
            | ({"id": part.id} if part.id else {})
        }
    if part.kind == "file":
        return {"fileData": {"mimeType": "application/pdf", "fileUri": FILES + part.token}}
    if part.kind == "image":
        return {"inlineData": {"mimeType": "image/png", "data": part.token}}
    return {"text": part.text}


def returned(whole: Json) -> list[Json]:
    """Google's SDK sends each signature back in the URL-safe alphabet, and so does this."""
    parts = [dict(part) for part in listed(whole, "candidates", 0, "content", "parts") if isinstance(part, dict)]
    for part in parts:
        if signature := string(part, "thoughtSignature"):
            part["thoughtSignature"] = signature.replace("+", "-").replace("/", "_")
    return [{"role": "model", "parts": parts}] if parts else []


def stop_of(whole: Json) -> str:
    return string(whole, "candidates", 0, "finishReason")


def assemble(stream: Sequence[Json]) -> Json | None:
    parts: list[Json] = []
    for piece in (piece for event in stream for piece in listed(event, "candidates", 0, "content", "parts")):
        if parts and parts[-1].keys() == {"text"} and isinstance(dig(piece, "text"), str) and not piece.get("thought"):
            parts[-1] = {**piece, "text": string(parts[-1], "text") + piece["text"]}
        elif isinstance(piece, dict):
            parts.append(piece)
    stops = [stop for event in stream if (stop := stop_of(event))]
    if not stops or any("error" in event for event in stream):
        return None
    return {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": stops[-1]}]}


def model_in(payload: Json) -> str:
    return string(payload, "modelVersion")


def is_output(event: Json) -> bool:
    return any(part not in ({}, {"text": ""}) for part in listed(event, "candidates", 0, "content", "parts"))
