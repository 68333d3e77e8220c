"""Finds the payloads in what a backend sends, whether the router has parsed it or passes it on as it comes."""

import codecs
import json
import re
from collections.abc import Callable
from functools import cache

import msgspec

TEXT = (bytes, bytearray, memoryview, str)

_MAX_PAYLOAD_BYTES = 64 * 1024 * 1024
_BRACE_OR_QUOTE = re.compile(rb'[{}"]')
_INSIDE_A_STRING = re.compile(rb'(?:[^"\\]++|\\.)*+', re.DOTALL)
STRING = r'"(?:[^"\\\r\n]++|\\.)*+"'


@cache
def _matcher(plain_fields: str) -> Callable[[bytes | bytearray], object]:
    """The function matches whole events of one line of data each, which have no field but these."""
    data = rf'(?:[^"\r\n]*+(?:{plain_fields}|{STRING}(?=[,}}])))++[^"\r\n]*+'
    return re.compile(rf"(?:(?:event: [\w.]++\r?\n)?data: {data}\r?\n\r?\n)++".encode()).fullmatch


class StreamDecoder:
    """Takes the pieces of one answer: parsed events, or server-sent events or JSON in chunks of any size."""

    def __init__(self, plain_fields: str = "(?!)") -> None:
        """An event is plain if `plain_fields` matches each of its fields. It adds to a text, and holds no state."""
        self._matches = _matcher(plain_fields)
        self.is_amid_text = False
        """Whether the last piece was plain. The first of a run must be read, since it may end what came before it."""
        self._start = b""
        self._reader: _Events | _Objects | None = None

    def payloads(self, piece: object) -> list[object]:
        """The payloads that the piece completes."""
        if not isinstance(piece, TEXT):
            return [piece]
        chunk = as_bytes(piece)
        if self._reader is None:
            # The first character tells the kind of stream. It may take several pieces to get past a byte order mark.
            chunk = (self._start + chunk).removeprefix(codecs.BOM_UTF8).lstrip()
            self._start = chunk
            if codecs.BOM_UTF8.startswith(chunk):
                return []
            self._reader = _Objects(is_array=chunk.startswith(b"[")) if chunk[0] in b"[{" else _Events()
        was_between_events = isinstance(self._reader, _Events) and self._reader.is_between_events
        self.is_amid_text = was_between_events and bool(self._matches(chunk))
        return self._reader.feed(chunk)

    def is_plain(self, piece: object) -> object:
        """While `is_amid_text`, a plain piece need not be given to `payloads`."""
        return type(piece) is bytes and self._matches(piece)

    def last_payloads(self) -> list[object]:
        """When the stream is over, this gives the event that no blank line has ended."""
        return self._reader.feed(b"\n\n\n") if isinstance(self._reader, _Events) else []

    @property
    def is_one_object(self) -> bool:
        """Whether it has been a whole answer, and no stream."""
        return isinstance(self._reader, _Objects) and self._reader.is_one_object

    @property
    def is_inside_json(self) -> bool:
        return isinstance(self._reader, _Objects) and self._reader.is_open


class _Events:
    """Decodes server-sent events."""

    def __init__(self) -> None:
        self._line = bytearray()
        self._data = bytearray()
        self._after_return = False
        """Whether the last chunk ended in a carriage return, whose line feed may open the next."""

    @property
    def is_between_events(self) -> bool:
        return not (self._line or self._data or self._after_return)

    def feed(self, chunk: bytes) -> list[object]:
        lines = (chunk.removeprefix(b"\n") if self._after_return else chunk).splitlines(keepends=True)
        if chunk:
            self._after_return = chunk.endswith(b"\r")
        found = []
        for part in lines:
            self._line += part
            del self._line[_MAX_PAYLOAD_BYTES:]
            if not part.endswith((b"\n", b"\r")):
                continue
            line = self._line.rstrip(b"\r\n")
            self._line = bytearray()
            if line.startswith(b"data:"):
                self._data += line[5:] + b"\n"
                del self._data[_MAX_PAYLOAD_BYTES:]
            elif self._data and not line:
                found.append(parsed(self._data))
                self._data.clear()
        return found


class _Objects:
    """Decodes one JSON object, or an array of them as Gemini streams without `alt=sse`. It scans each byte once."""

    def __init__(self, *, is_array: bool) -> None:
        self._is_array = is_array
        self._text = bytearray()
        self._scanned = 0
        self._depth = 0
        self._count = 0
        self._in_string = False

    def feed(self, chunk: bytes) -> list[object]:
        if self._scanned > _MAX_PAYLOAD_BYTES:
            self._drop_scanned()
        self._text += chunk
        found = []
        while brace := self._next_brace():
            self._depth += 1 if brace == b"{" else -1
            if self._depth == 0:
                found.append(parsed(self._drop_scanned().lstrip(b"[, \t\r\n")))
        self._count += len(found)
        return found

    @property
    def is_one_object(self) -> bool:
        return self._count == 1 and not (self._is_array or self._text.strip())

    @property
    def is_open(self) -> bool:
        return self._depth > 0 or (self._is_array and not self._text.rstrip().endswith(b"]"))

    def _next_brace(self) -> bytes:
        """The next brace outside a string, or nothing when the text runs out."""
        while True:
            if self._in_string:
                inside = _INSIDE_A_STRING.match(self._text, self._scanned)
                assert inside
                self._scanned = inside.end()
                if not self._text.startswith(b'"', self._scanned):
                    return b""
            if not (mark := _BRACE_OR_QUOTE.search(self._text, self._scanned)):
                self._scanned = len(self._text)
                return b""
            self._scanned = mark.end()
            if mark[0] != b'"':
                return bytes(mark[0])
            self._in_string = not self._in_string

    def _drop_scanned(self) -> bytearray:
        scanned = self._text[: self._scanned]
        del self._text[: self._scanned]
        self._scanned = 0
        return scanned


def as_bytes(text: bytes | bytearray | memoryview | str) -> bytes:
    return text.encode(errors="replace") if isinstance(text, str) else bytes(text)


def parsed(text: bytes | bytearray) -> object:
    """What is not JSON stays text, which is how a stream says [DONE]."""
    try:
        return from_json(text)
    except (ValueError, RecursionError):
        return text.decode(errors="replace").strip()


def from_json(text: bytes | bytearray) -> object:
    """JavaScript cuts text in the middle of a surrogate pair. That is JSON, but only the slower parser takes it."""
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        return json.loads(text)


def to_json(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return json.dumps(value).encode()
