"""What an error says, in any provider's shape and inside gateways' wrappings."""

import ast
import json
import re
from collections import deque
from collections.abc import Mapping
from contextlib import suppress

from msgspec import Struct

MAX_CHARACTERS = 16 * 1024
_MAX_NODES = 100

# Only these fields are read. Others, such as `param`, `input` and `flagged_input`, hold the request's own words.
_INNER_FIELDS = (
    *("error", "message", "Message", "errors", "innererror", "detail", "details"),
    *("metadata", "raw", "response", "provider_specific_fields"),
)
_LABEL_FIELDS = ("status_code", "code", "status", "type", "error_code", "error_type", "reason", "__type")
_WAIT_FIELDS = ("retryDelay", "resets_in_seconds", "resets_at")

_STATUS = re.compile(r"[45][0-9][0-9]")
_GATEWAYS_WORDS = re.compile(
    r"""(?:\s{0,9}(?:
        (?:[\w.]{0,60}(?:Error|Exception|error)\ ?){1,2}[:-]
        | API\ Error: | Error\ code:\ \d{3}\ - | [45]\d\d\b:?
        | An\ error\ occurred\ \((?P<code>\w{1,60})\)\ when\ calling\ the\ \w{1,60}\ operation:
        | event:\ ?error | data:
    )){0,8}\s*""",
    re.VERBOSE,
)
_OPENS_WITH_A_CLIENTS_FIELD = ": Extra inputs are not permitted"


class ErrorBody(Struct, kw_only=True):
    """Its words are in lower case."""

    status: int | None = None
    """The outermost status that it names."""
    labels: set[str] = set()
    """All its codes, types and reasons."""
    codes: set[str] = set()
    """The labels in a field `code`, which say more than the others."""
    openings: list[str] = []
    """Each message, without what gateways have put before it."""
    text: str = ""
    """All its messages. For a shape that we do not know, this is the body itself."""
    waits: dict[str, str] = {}
    """The fields that name a wait."""


def read_error(body: str | Mapping[str, object]) -> ErrorBody:
    error = ErrorBody()
    messages: list[str] = []
    unread: deque[object] = deque([_parsed(body) if isinstance(body, str) else body])
    for _ in range(_MAX_NODES):
        if not unread:
            break
        node = unread.popleft()
        if isinstance(node, Mapping):
            _take_fields(node, error)
            unread += [node[field] for field in _INNER_FIELDS if node.get(field)]
        elif isinstance(node, list):
            unread += node[:_MAX_NODES]
        elif isinstance(node, str) and sum(map(len, messages)) < 4 * MAX_CHARACTERS:
            messages.append(node[:MAX_CHARACTERS])
            unread += _take_message(messages[-1], error)
    if not messages and isinstance(body, str):
        messages.append(body[:MAX_CHARACTERS])
    error.text = "\n".join(messages).lower()
    return error


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _take_fields(node: Mapping[str, object], error: ErrorBody) -> None:
    for field in _LABEL_FIELDS:
        label = _as_text(node.get(field)).lower()
        if label:
            error.labels.add(label)
        if _STATUS.fullmatch(label):
            error.status = error.status or int(label)
        elif label and field == "code":
            error.codes.add(label)
    for field in _WAIT_FIELDS:
        if wait := _as_text(node.get(field)):
            error.waits.setdefault(field, wait)


def _as_text(value: object) -> str:
    return str(value)[:200] if isinstance(value, (str, int, float)) else ""


def _take_message(message: str, error: ErrorBody) -> list[object]:
    """Returns the error that the message wraps, if it wraps one."""
    before = _GATEWAYS_WORDS.match(message)
    assert before  # The pattern matches the empty text too.
    if before["code"]:
        error.labels.add(before["code"].lower())
    rest = message[before.end() :]
    if wrapped := _wrapped_in(rest):
        value, after = wrapped
        return [] if _OPENS_WITH_A_CLIENTS_FIELD in after else [value]
    if _OPENS_WITH_A_CLIENTS_FIELD not in rest:
        error.openings.append(rest.lower())
    return []


def _wrapped_in(text: str) -> tuple[object, str] | None:
    """The value with which the text begins, and what follows it."""
    if not text.startswith(("{", "[", "b'")):
        return None
    with suppress(ValueError, RecursionError):
        value, end = json.JSONDecoder().raw_decode(text)
        return value, text[end:]
    # Gateways that are written in Python print a dict, or bytes.
    end = text.rfind("'" if text.startswith("b'") else "}") + 1
    with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError, OverflowError):
        value = ast.literal_eval(text[:end])
        return (value.decode(errors="replace") if isinstance(value, bytes) else value), text[end:]
    return None
