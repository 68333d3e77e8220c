"""JSON, to and from the bytes that go over the wire."""

import json
from typing import Any

import msgspec

from harness.policy import from_json


def to_json(body: dict[str, Any]) -> bytes:
    """JSON may hold half a surrogate pair, which only the slower encoder takes."""
    try:
        return msgspec.json.encode(body)
    except UnicodeEncodeError:
        return json.dumps(body).encode()


def parsed_object(data: bytes) -> dict[str, Any]:
    """Anything that is no JSON object counts as an empty one."""
    try:
        document = from_json(data)
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}
