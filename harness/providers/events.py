"""Server-sent events, as these APIs use them: each holds one JSON object."""

import json
import re
from contextlib import suppress

from harness.providers.parts import Json, json_bytes


def framed(event: Json) -> bytes:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: ".encode() + json_bytes(event) + b"\n\n"


def events_in(stream: bytes) -> list[Json]:
    """An event that its blank line does not end was cut short, and a client drops it."""
    found = []
    for block in re.sub(rb"\r\n?", b"\n", stream).split(b"\n\n")[:-1]:
        with suppress(ValueError, RecursionError):
            found.append(json.loads(b"\n".join(re.findall(rb"^data:(.*)", block, re.MULTILINE))))
    return [event for event in found if isinstance(event, dict)]
