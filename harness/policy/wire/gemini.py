"""Gemini's generateContent, which takes each field in camel case or in snake case."""

import re
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from harness.policy.errors import BodyError
from harness.policy.wire.access import Body, Path, lenient, optional, required, says_something, wrong
from harness.policy.wire.edits import Fit, by_entry, last_index, with_placeholders, without_fields
from harness.policy.wire.items import NAMED, PAUSE, REPLY, Item, Piece, Stage
from harness.policy.wire.marking import canonical
from harness.policy.wire.tables import (
    PLACEHOLDER,
    IdFields,
    Table,
    media,
    plain,
    signature,
    state,
    state_in,
    unknown_role,
    upload,
    uploads_in,
    voice,
)

HISTORY = "contents"
PROMPT: tuple[str, ...] = (HISTORY, "systemInstruction", "system_instruction", "tools")
OUTPUT_LIMITS: tuple[tuple[str, ...], ...] = tuple(
    product(("generationConfig", "generation_config"), ("maxOutputTokens", "max_output_tokens"))
)
FIELDS: tuple[str, ...] = ("cachedContent", "cached_content", "continuationToken", "continuation_token")
WINDOW_HOLDS_OUTPUT = False
DEFINES_SIGNATURES = True
ENVELOPES: tuple[str, ...] = ("request", "generateContentRequest", "generate_content_request")
"""Code Assist wraps a body in the first, and a request to count tokens may wrap it in the others."""
LAST_LINE = ""
OVERFLOW = "The input token count ({tokens}) exceeds the maximum number of tokens allowed ({window})."
PLAIN_FIELDS = (
    r'"(?:candidates|content|parts|text|role|index|modelVersion|responseId|createTime'
    r'|usageMetadata|\w*[tT]okenCount|promptTokensDetails|modality|trafficType)":'
)

_CALL = ("functionCall", "function_call")
_RESULT = ("functionResponse", "function_response")
_SIGNATURE = ("thoughtSignature", "thought_signature")
_HOSTED = ("toolCall", "tool_call", "toolResponse", "tool_response")
_ERROR_NAMES = {401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND"}


_FILES_API = re.compile(r"generativelanguage\.googleapis\.com|^\s*files/", re.IGNORECASE)


def _uploaded_file(uri: object, path: Path) -> list[Item]:
    """A public address or a bucket can be read by any project. A file of the Files API belongs to one."""
    return upload(uri, path) if isinstance(uri, str) and _FILES_API.search(uri) else []


def _uri(uri: object, path: Path) -> list[Item]:
    """Stored hashes count an address as media unless it is spelled as the Files API spells it."""
    is_as_issued = isinstance(uri, str) and ("generativelanguage.googleapis.com/" in uri or uri.startswith("files/"))
    return upload(uri, path) if is_as_issued else media(uri, path) + _uploaded_file(uri, path)


def _continuation(token: object, _: Path) -> list[Item]:
    return state("continuation", canonical(token.strip())) if isinstance(token, str) else []


def _in_both_cases(table: Mapping[str, Any]) -> dict[str, Any]:
    """Adds the snake-case spelling of each field of a table in camel case."""
    in_snake_case = {re.sub("[A-Z]", r"_\g<0>", field).lower(): handler for field, handler in table.items()}
    return {**table, **in_snake_case}


def _mime_type(value: object, _: Path) -> list[Item]:
    capability = _CAPABILITIES.get(str(value).partition("/")[0])
    return [Item("need", capability)] if capability else []


_CAPABILITIES = {"image": "images", "audio": "audio", "application": "documents", "text": "documents"}
_STORED_RESOURCES = (
    *("cachedContent", "fileSearchStoreNames"),
    # Vertex AI has the rest: what a model can search, what a tool signs in with, and what screens a prompt.
    *("datastore", "dataStore", "engine", "ragCorpora", "ragCorpus", "ragFileIds"),
    *("apiKeySecret", "apiKeySecretVersion", "credentialSecret", "serviceAccount"),
    *("promptTemplateName", "responseTemplateName"),
)
ID_FIELDS: IdFields = _in_both_cases(
    {
        **dict.fromkeys(_STORED_RESOURCES, upload),
        "fileUri": _uploaded_file,
        "voice": voice,
        **plain("functionDeclarations", "responseSchema", "responseJsonSchema", "schema", "args", "response"),
        **plain("labels", "headers", "partMetadata", "customConfigs"),
    }
)
_BLOB: Table = _in_both_cases({"mimeType": _mime_type, "fileUri": _uri, "data": media})
_FILE: Table = _in_both_cases({"fileData": _BLOB, "inlineData": _BLOB})
_BODY: Table = _in_both_cases(
    {
        **plain("contents", "systemInstruction", "generationConfig", "labels", "cachedContent"),
        "continuationToken": _continuation,
        "tools": _in_both_cases(plain("functionDeclarations")),
    }
)
_ONLY_TEXT = frozenset(("text", "thought"))
_PLAIN_RESULT = frozenset(("id", "name", "response"))
"""A part or a result with only these fields skips its table. That saves a sixth of a long turn in the proxy."""
_PART: Table = {
    **plain(*_ONLY_TEXT, *_CALL, *_SIGNATURE),
    **_FILE,
    **_in_both_cases({"functionResponse": {**plain(*_PLAIN_RESULT), "parts": _FILE}}),
    **plain(*_HOSTED),
}


def read(body: Body) -> Iterator[Item]:
    instruction = body.get("systemInstruction") or body.get("system_instruction")
    yield Item("prompt", lenient(instruction, "parts", kind=list) or instruction)
    yield from uploads_in({field: value for field, value in body.items() if field != HISTORY}, ID_FIELDS)
    yield from state_in(body, _BODY, ())
    for index, content in enumerate(required(body, "contents", list, ())):
        if not isinstance(content, dict):
            raise wrong(("contents", index), dict)
        role = content.get("role") or "user"
        parts = content.get("parts")
        if not isinstance(parts, list):
            parts = optional(content, "parts", list, ("contents", index))
        if role == "model":
            yield REPLY
        elif role not in ("user", "function", "tool"):
            yield unknown_role(content, ("contents", index))
        elif len(parts) == 1 and (name := _name_of_plain_result(parts[0])):
            yield Item("result", name)
            continue
        else:
            yield Item("user", parts)
        yield from _read_parts(parts, role == "model", index)


def _read_parts(parts: list[Any], is_reply: bool, index: int) -> Iterator[Item]:
    has_calls = False
    spoken = []
    for place, part in enumerate(parts):
        path = ("contents", index, "parts", place)
        if not isinstance(part, dict):
            raise wrong(path, dict)
        if _ONLY_TEXT.issuperset(part):
            if part.get("thought"):
                yield _thought(part, path)
            else:
                spoken.append(part)
            continue
        # A client may add an id that the model never made, so only the name can be relied on.
        if (call := _in_either_case(part, _CALL)) is not None:
            has_calls = True
            yield Item("call", _name(call, part, path), (), NAMED, call.get("args"))
        elif (result := _in_either_case(part, _RESULT)) is not None:
            yield Item("result", _name(result, part, path))
        elif not part.get("thought"):
            spoken.append(part)
        if call is None or len(part) > 1:
            yield from _read_state(part, path)
    if is_reply and not has_calls:
        if says_something(spoken) or any("inlineData" in part or "inline_data" in part for part in spoken):
            yield Item("answer", spoken)
        elif spoken or not parts:
            yield PAUSE


def _in_either_case(part: Body, spellings: tuple[str, str]) -> Any:
    camel_case, snake_case = spellings
    value = part.get(camel_case)
    return part.get(snake_case) if value is None else value


def _name_of_plain_result(part: object) -> str:
    """The name is empty if the part is no result, or has more to read."""
    result = part.get("functionResponse") if isinstance(part, dict) and len(part) == 1 else None
    name = result.get("name") if isinstance(result, dict) and _PLAIN_RESULT.issuperset(result) else None
    return name if isinstance(name, str) else ""


def _name(function: object, part: Body, path: Path) -> str:
    if isinstance(function, dict) and isinstance(name := function.get("name"), str):
        return name
    field = next(key for key in part if part[key] is function)
    return str(optional(required(part, field, dict, path), "name", str, (*path, field)))


def _read_state(part: Body, path: Path) -> list[Item]:
    field = "thought_signature" if part.get("thoughtSignature") is None else "thoughtSignature"
    items = signature(optional(part, field, str, path), path)
    if not items and part.get("thought"):
        items = [_thought(part, path)]
    return items + state_in(part, _PART, path)


def _thought(part: Body, path: Path) -> Item:
    text = part.get("text")
    return Item("unsigned", text if isinstance(text, str) else "", path)


def parse_response(payload: Body, so_far: dict[str, list[str]]) -> Iterator[Item]:
    payload = lenient(payload, "response", kind=dict) or payload
    if payload.keys().isdisjoint(("candidates", "promptFeedback", "usageMetadata", "error")):
        raise BodyError(("candidates",), "must be a list")
    for candidate in optional(payload, "candidates", list, ()):
        yield from read({"contents": [{"role": "model", "parts": lenient(candidate, "content", "parts", kind=list)}]})
        yield from _continuation(lenient(candidate, "continuationToken"), ())
    yield from _continuation(payload.get("continuationToken"), ())


def stage(event: Body) -> Stage:
    event = lenient(event, "response", kind=dict) or event
    candidates = lenient(event, "candidates", kind=list)
    if lenient(event, "promptFeedback", "blockReason") or any(lenient(one, "finishReason") for one in candidates):
        return "last"
    parts = [part for candidate in candidates for part in lenient(candidate, "content", "parts", kind=list)]
    return "output" if any(part not in ({}, {"text": ""}) for part in parts) else "opening"


def error(status: int, message: str, code: str | None) -> dict[str, Any]:
    name = _ERROR_NAMES.get(status, "UNAVAILABLE" if status >= 500 else "INVALID_ARGUMENT")
    return {"error": {"code": status, "message": message, "status": name}}


def pieces(entry: Body) -> Iterator[Piece]:
    if entry.get("role") == "model":
        return
    for place, part in enumerate(lenient(entry, "parts", kind=list)):
        field = next((field for field in _RESULT if part.get(field) is not None), None)
        yield Piece("result", ("parts", place, field, "response")) if field else Piece("user", ("parts", place, "text"))


def strip(body: Body, paths: set[Path]) -> dict[str, Any]:
    history = list(body["contents"])
    current_turn = last_index(history, _starts_a_turn)
    for index, inner in by_entry(paths).items():
        content = history[index].copy()
        parts = content["parts"].copy()
        for _, place in inner:
            parts[place] = _unsigned(parts[place])
        content["parts"] = [part for part in parts if part]
        if index > current_turn:
            content = _with_placeholder(content)
        history[index] = content if content["parts"] else None
    return {**body, "contents": [content for content in history if content is not None]}


def adapt(body: Body, fit: Fit) -> dict[str, Any]:
    if not (fit.dialect == "gemini" and fit.has_foreign_calls):
        return dict(body)
    return {**body, "contents": with_placeholders(body["contents"], _with_placeholder, _starts_a_turn, fit)}


def _starts_a_turn(content: Body) -> bool:
    parts = lenient(content, "parts", kind=list)
    return content.get("role") != "model" and any(not any(map(part.get, _RESULT)) for part in parts)


def _unsigned(part: Body) -> dict[str, Any]:
    """Nothing is left of a part that is a thought, needs its signature, or was there only to carry it."""
    if part.get("thought") or any(map(part.get, _HOSTED)):
        return {}
    rest = without_fields(part, *_SIGNATURE)
    return rest if any(rest.values()) else {}


def _with_placeholder(content: dict[str, Any]) -> dict[str, Any]:
    """Only the first call of a step is signed."""
    parts = list(lenient(content, "parts", kind=list))
    first = next((place for place, part in enumerate(parts) if _in_either_case(part, _CALL) is not None), None)
    if first is None or any(map(parts[first].get, _SIGNATURE)):
        return content
    unsigned = without_fields(parts[first], *_SIGNATURE)
    parts[first] = {**unsigned, "thoughtSignature": PLACEHOLDER}
    return {**content, "parts": parts}
