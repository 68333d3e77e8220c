"""What a provider answered: the whole response, the model that it names, and how it ended."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from harness.captures import fields
from harness.policy import Usage, usage_in
from harness.providers.apis import APIS
from harness.providers.parts import Api, Json, dig, listed, string

_STATUS_BY_CODE = {
    r"rate_limit|quota": 429,
    r"invalid_api_key|authentication": 401,
    r"^invalid_|not_found|context_length|above_max|bad_?request": 400,
}


class CapturedAnswer(NamedTuple):
    whole: Json | None
    model: str
    status: int | None
    usage: Usage | None


def answer_in(api: Api, parsed: Any, captured_status: int | None) -> CapturedAnswer:
    """`parsed` is a response, a stream's events, or None."""
    payloads = [one for one in (parsed if isinstance(parsed, list) else [parsed]) if isinstance(one, dict)]
    if api == "gemini":
        # Code Assist wraps each payload in a `response` field.
        payloads = [inner if isinstance(inner := one.get("response"), dict) else one for one in payloads]
    whole = payloads[0] if isinstance(parsed, dict) else _assembled(api, payloads)
    if whole and not _can_be_continued(api, whole):
        whole = None
    model = next(filter(None, map(_model_in, payloads)), "")
    return CapturedAnswer(whole, model, _status(captured_status, payloads), usage_in(api, payloads))


def tokens_in(node: Any, field: str = "") -> Iterator[str]:
    """Every id and signature in a response. A later request may refer to any of them."""
    if isinstance(node, dict):
        for name, inner in node.items():
            if name not in fields.DATA and name != "input":
                yield from tokens_in(inner, name)
    elif isinstance(node, list):
        for inner in node:
            yield from tokens_in(inner, field)
    elif isinstance(node, str) and node and (field in fields.IDS or field in fields.SIGNATURES):
        yield node


def _can_be_continued(api: Api, whole: Json) -> bool:
    """Whether a later request can repeat the response or refer to it."""
    is_stored = "output" in whole and "id" in whole
    return bool(APIS[api].returned(whole) or is_stored or _continuation([whole]))


def _assembled(api: Api, events: list[Json]) -> Json | None:
    """A stream as one response. The emulators' `assemble` leaves out some state that only real providers stream."""
    assemble = APIS[api].assemble
    match api:
        case "anthropic-messages":
            _fill_in_blocks(events)
            return assemble(events)
        case "openai-responses":
            ends = [one for one in events if one.get("type") in ("response.completed", "response.incomplete")]
            whole = assemble([*events, *(end | {"type": "response.completed"} for end in ends)])
            if whole and not whole["output"]:
                return whole | {"output": listed(ends[-1], "response", "output")}
            return whole
        case "gemini":
            whole = assemble(events)
            token = _continuation(events)
            if whole and token:
                whole["candidates"][0]["continuationToken"] = token
            return whole
        case "openai-chat":
            if whole := assemble(events):
                _add_gateway_fields(whole["choices"][0]["message"], events)
            return whole


def _fill_in_blocks(events: list[Json]) -> None:
    blocks: dict[str, Json] = {}
    for event in events:
        index = str(event.get("index"))
        kind = string(event, "delta", "type")
        if isinstance(block := event.get("content_block"), dict):
            blocks[index] = block
        elif index in blocks and kind == "compaction_delta":
            blocks[index] |= event["delta"] | {"type": "compaction"}
        elif index in blocks and kind == "citations_delta":
            blocks[index]["citations"] = [*listed(blocks[index], "citations"), event["delta"].get("citation")]


def _add_gateway_fields(message: Json, events: list[Json]) -> None:
    for event in events:
        for field in ("provider_specific_fields", "extra_content", "audio"):
            if isinstance(added := dig(event, "choices", 0, "delta", field), dict):
                message[field] = message.get(field, {}) | {name: value for name, value in added.items() if value}


def _continuation(payloads: list[Json]) -> str:
    parents = (parent for one in reversed(payloads) for parent in (dig(one, "candidates", 0), one))
    return next(filter(None, (string(parent, "continuationToken") for parent in parents)), "")


def _model_in(payload: Json) -> str:
    places = (("model",), ("modelVersion",), ("message", "model"), ("response", "model"))
    return next(filter(None, (string(payload, *place).strip() for place in places)), "")


def _status(captured: int | None, payloads: list[Json]) -> int | None:
    """A stream that began with 200 can end in an error. A browser writes 0 once the client has hung up."""
    known = captured if captured and captured > 0 else None
    if known and not 200 <= known < 300:
        return known
    if errors := list(filter(None, map(_error_in, payloads))):
        return min(map(_status_of, errors))
    if known:
        return known
    return 200 if payloads else None


def _error_in(payload: Json) -> Any:
    if inner := payload.get("error") or dig(payload, "response", "error"):
        return inner
    is_error = payload.get("type") in ("error", "response.failed") or payload.get("object") == "error"
    return payload if is_error else None


def _status_of(error: Any) -> int:
    if re.fullmatch("[45][0-9][0-9]", code := str(dig(error, "code"))):
        return int(code)
    names = (code.lower(), string(error, "type").lower())
    return next((status for name in names for form, status in _STATUS_BY_CODE.items() if re.search(form, name)), 500)
