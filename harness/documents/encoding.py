"""From a file's bytes to UTF-8 without a byte order mark."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from yaml.reader import Reader, ReaderError

from harness.support.problems import InvalidInputError, Position, Problem

SAVE_AS = "save the file as UTF-8"
_MARK = "\ufeff"
_LINE_BREAK = re.compile(rb"\r\n?|\n")


class UnreadableError(Exception):
    """Reading cannot go on past this problem."""

    def __init__(self, position: Position, message: str, hint: str = "") -> None:
        super().__init__(position, message, hint)
        self.problem = Problem(position, message, hint)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns an `UnreadableError` inside the block into an `InvalidInputError` about the file."""
    try:
        yield
    except UnreadableError as error:
        raise InvalidInputError({str(path): [error.problem]}) from None


class _Decoder(Reader):
    """PyYAML's reading of bytes: UTF-8, or UTF-16 by its byte order mark. The parser checks the characters."""

    def check_printable(self, data: str) -> None:
        pass


def to_utf8(data: bytes) -> bytes:
    try:
        return str(_Decoder(data).buffer)[:-1].removeprefix(_MARK).encode()
    except ReaderError as error:
        before = to_utf8(data[: error.position])
        message = f"byte 0x{error.character:02X} is not valid {error.encoding.upper()}"
        raise UnreadableError(position_at(before, len(before)), message, SAVE_AS) from None


def encoded_like(original: bytes, text: str) -> bytes:
    decoder = _Decoder(original)
    return (_MARK + text if decoder.buffer.startswith(_MARK) else text).encode(decoder.encoding)


def position_at(text: bytes, offset: int) -> Position:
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
