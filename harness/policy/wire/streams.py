"""Finds the payloads in what a backend sends, whether the router has parsed it or passes it on as it comes."""

import json
import re
from collections.abc import Mapping

WHOLE = (Mapping, list, bytes, str)
"""What a response can be that is not a stream."""

_END_OF_EVENT = re.compile(rb"\r\n\r\n|\n\n|\r\r")
_DATA = re.compile(rb"(?:^|\r)data:([^\r\n]*)", re.MULTILINE)
_LONGEST_EVENT = 64 * 1024 * 1024


class Tap:
    """Takes the pieces of one stream: parsed events, or server-sent events in chunks of any size."""

    def __init__(self) -> None:
        self._rest = bytearray()

    def payloads(self, piece: object) -> list[object]:
        """Those that the piece completes."""
        if not isinstance(piece, (bytes, str)):
            return [piece]
        unsearched = max(len(self._rest) - 3, 0)
        self._rest += piece if isinstance(piece, bytes) else piece.encode(errors="replace")
        if not _END_OF_EVENT.search(self._rest, unsearched):
            del self._rest[_LONGEST_EVENT:]
            return []
        *events, rest = _END_OF_EVENT.split(self._rest)
        self._rest = bytearray(rest)
        return [parsed(b"\n".join(data)) for event in events if (data := _DATA.findall(event))]


def parsed(text: bytes | str) -> object:
    """What is not JSON stays text, which is how a stream says [DONE]."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return (text.decode(errors="replace") if isinstance(text, bytes) else text).strip()


def is_error(payload: object) -> bool:
    return isinstance(payload, Mapping) and (bool(payload.get("error")) or payload.get("type") == "error")
