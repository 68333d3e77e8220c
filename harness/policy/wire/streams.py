"""Finds the payloads in what a backend sends, whether the router has parsed it or passes it on as it comes."""

import codecs
import json
from collections.abc import Mapping

WHOLE = (Mapping, list, bytes, str)
"""What a response can be that is not a stream."""

_LONGEST_EVENT = 64 * 1024 * 1024


class Tap:
    """Takes the pieces of one stream: parsed events, or server-sent events in chunks of any size."""

    def __init__(self) -> None:
        self._rest = bytearray()
        self._data: list[bytes] = []
        self._after_return = False

    def payloads(self, piece: object) -> list[object]:
        """Those that the piece completes."""
        if not isinstance(piece, (bytes, str)):
            return [piece]
        chunk = piece if isinstance(piece, bytes) else piece.encode(errors="replace")
        if self._after_return:
            chunk = chunk.removeprefix(b"\n")
        self._after_return = chunk.endswith(b"\r") if piece else self._after_return
        found = []
        for line in chunk.splitlines(keepends=True):
            self._rest += line
            del self._rest[_LONGEST_EVENT:]
            if line.endswith((b"\n", b"\r")):
                found += self._end_line()
        return found

    def last_payloads(self) -> list[object]:
        """At the end of the stream: the event that no blank line has ended."""
        return self._end_line() + self._end_line()

    def _end_line(self) -> list[object]:
        line = bytes(self._rest).rstrip(b"\r\n").removeprefix(codecs.BOM_UTF8)
        self._rest.clear()
        if line.startswith(b"data:"):
            self._data.append(line[5:])
        if line or not self._data:
            return []
        data, self._data = self._data, []
        return [parsed(b"\n".join(data))]


def parsed(text: bytes | str) -> object:
    """What is not JSON stays text, which is how a stream says [DONE]."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return (text.decode(errors="replace") if isinstance(text, bytes) else text).strip()


def is_error(payload: object) -> bool:
    return isinstance(payload, Mapping) and (bool(payload.get("error")) or payload.get("type") == "error")
