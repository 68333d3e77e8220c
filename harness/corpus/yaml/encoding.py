"""From a file's bytes to UTF-8 without a byte order mark."""

import codecs
import re

from harness._problems import Position, Problem

_CHUNK = 1 << 20
_SAVE_AS = "save the file as UTF-8"
_LINE_BREAK = re.compile(rb"\r\n?|\n")


class UnreadableError(Exception):
    """Reading cannot go on past this problem."""

    def __init__(self, position: Position, message: str, hint: str = "") -> None:
        super().__init__(position, message, hint)
        self.problem = Problem(position, message, hint)


def byte_order_mark(data: bytes) -> tuple[bytes, str]:
    """The mark that the file starts with, if any, and the encoding of what follows it."""
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        raise UnreadableError(Position(), "the file is UTF-32", _SAVE_AS)
    for mark, encoding in (
        (codecs.BOM_UTF8, "UTF-8"),
        (codecs.BOM_UTF16_LE, "UTF-16LE"),
        (codecs.BOM_UTF16_BE, "UTF-16BE"),
    ):
        if data.startswith(mark):
            return mark, encoding
    if data[:2].count(0) == 1 or data[:4].count(0) == 3:
        guess = "UTF-32" if data[:4].count(0) == 3 else "UTF-16"
        raise UnreadableError(Position(), f"the file looks like {guess} without a byte order mark", _SAVE_AS)
    return b"", "UTF-8"


def to_utf8(data: bytes) -> bytes:
    mark, encoding = byte_order_mark(data)
    if not mark and data.isascii():
        return data
    decoder = codecs.getincrementaldecoder(encoding)()
    converted = bytearray()
    # In chunks, because one emoji would make a whole decoded file four times its size.
    for start in range(len(mark), len(data), _CHUNK):
        try:
            converted += decoder.decode(data[start : start + _CHUNK], final=start + _CHUNK >= len(data)).encode()
        except UnicodeDecodeError as error:
            converted += error.object[: error.start].decode(encoding).encode()
            guess = "it may be Windows-1252 or Latin-1; " if encoding == "UTF-8" else ""
            raise UnreadableError(
                position_at(converted, len(converted)),
                f"byte 0x{error.object[error.start]:02X} is not valid {encoding}",
                guess + _SAVE_AS,
            ) from None
    return bytes(converted) if mark else data


def position_at(text: bytes | bytearray, offset: int) -> Position:
    """The line and column of a byte offset into UTF-8."""
    breaks = text.count(b"\n", 0, offset) + text.count(b"\r", 0, offset) - text.count(b"\r\n", 0, offset)
    line_start = max(text.rfind(b"\n", 0, offset), text.rfind(b"\r", 0, offset)) + 1
    return Position(breaks + 1, len(text[line_start:offset].decode(errors="replace")) + 1)


def line_at(text: bytes, number: int) -> str:
    start = 0
    for index, match in enumerate(_LINE_BREAK.finditer(text), start=1):
        if index == number:
            return text[start : match.start()].decode()
        start = match.end()
    return text[start:].decode()
