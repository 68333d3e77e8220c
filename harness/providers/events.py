"""Server-sent events, as these APIs use them: each holds one JSON object."""

import json
import re
from collections.abc import Iterator

from harness.providers.parts import Api, Json, json_bytes


def framed(event: Json) -> bytes:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: ".encode() + json_bytes(event) + b"\n\n"


def events_in(stream: bytes) -> list[Json]:
    return [event for _, event in _named_events(stream)]


def events_for_a_client(api: Api, stream: bytes) -> list[Json]:
    """Anthropic's SDKs go by an event's name, and skip one that has none."""
    if api != "anthropic-messages":
        return events_in(stream)
    return [event for name, event in _named_events(stream) if name in ("error", event.get("type"))]


def _named_events(stream: bytes) -> Iterator[tuple[str, Json]]:
    """An event that its blank line does not end was cut short, and a client drops it."""
    for block in re.sub(rb"\r\n?", b"\n", stream).split(b"\n\n")[:-1]:
        try:
            event = json.loads(b"\n".join(re.findall(rb"^data:(.*)", block, re.MULTILINE)))
        except (ValueError, RecursionError):
            continue
        if isinstance(event, dict):
            name = re.search(rb"^event:(.*)", block, re.MULTILINE)
            yield name[1].strip().decode(errors="replace") if name else "", event
