"""Finds the parts of a multipart form.

Only their headers are parsed. The standard library would take seconds over a large file, on the event loop.
"""

from email.message import Message
from email.parser import BytesHeaderParser
from typing import NamedTuple

_MAX_PARTS = 128
_MAX_PART_HEADERS = 8192
_AS_IT_IS = ("binary", "8bit", "7bit")


class Part(NamedTuple):
    name: str
    start: int
    end: int
    """Its value is `data[start:end]`."""

    def value_in(self, data: bytes) -> bytes:
        return data[self.start : self.end]

    def replaced_in(self, data: bytes, value: bytes) -> bytes:
        return b"".join((data[: self.start], value, data[self.end :]))


def parts_of(data: bytes, content_type: str) -> list[Part]:
    """Raises `ValueError` for any form in which a backend might find other parts or values than we do."""
    boundary = _headers(f"content-type: {content_type}".encode(errors="replace")).get_boundary("")
    delimiter = b"--" + boundary.encode(errors="replace")
    if not boundary or (at := data.find(delimiter)) < 0:
        raise ValueError("it has no boundary")
    parts: list[Part] = []
    while True:
        if at and data[at - 2 : at] != b"\r\n":
            raise ValueError("a boundary does not start its line")
        start = at + len(delimiter)
        at = data.find(delimiter, start)
        if at < 0 and data[start:].rstrip() == b"--":
            return parts
        if at < 0:
            raise ValueError("it does not end with its boundary")
        if len(parts) == _MAX_PARTS:
            raise ValueError(f"it has more than {_MAX_PARTS} parts")
        parts.append(_part(data, start, at - 2))


def _part(data: bytes, start: int, end: int) -> Part:
    blank_line = data.find(b"\r\n\r\n", start, min(end, start + _MAX_PART_HEADERS))
    head = data[start:blank_line]
    if blank_line < 0 or head.count(b"\n") != head.count(b"\r\n"):
        raise ValueError("the headers of a part cannot be read")
    headers = _headers(head.lstrip())
    parameters = headers.get_params([], header="content-disposition")
    names = [value for key, value in parameters if key.lower() == "name"]
    if len(headers.get_all("content-disposition", [])) != 1 or len(names) != 1 or not isinstance(names[0], str):
        raise ValueError("a part must have one name")
    if str(headers.get("content-transfer-encoding", "binary")).strip().lower() not in _AS_IT_IS:
        raise ValueError("a part has a transfer encoding")
    return Part(names[0], blank_line + 4, end)


def _headers(lines: bytes) -> Message:
    return BytesHeaderParser().parsebytes(lines)
