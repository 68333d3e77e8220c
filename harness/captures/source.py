"""A capture's text. It is read in passes and not held, since every request in it repeats its conversation's history."""

import codecs
import io
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO, TextIO

from harness.captures.compression import unpacked_size, unpacking
from harness.documents.encoding import to_utf8
from harness.documents.files import read_bytes, refuse
from harness.documents.limits import MAX_FILE_BYTES

CHUNK = 64 * 1024


class Source:
    def __init__(self, path: Path) -> None:
        self.path = path
        # `read_bytes` holds a pipe, which can be read only once, and refuses a file that is missing or too large.
        self._held = None if _is_file_within_limit(path) else read_bytes(path)
        with self._bytes() as stream:
            self.size = unpacked_size(stream)
            stream.seek(0)
            self._is_wide = stream.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        if self._is_wide:
            self.check_encoding()

    @contextmanager
    def text(self, errors: str = "surrogateescape") -> Iterator[TextIO]:
        """Opens the text at its start. By default a bad byte passes, so that it damages only its own record."""
        encoding = "utf-16" if self._is_wide else "utf-8-sig"
        with self._bytes() as stream, io.TextIOWrapper(stream, encoding, errors, newline="\n") as text:
            yield text

    def chunks(self, errors: str = "surrogateescape") -> Generator[str, None, None]:
        with self.text(errors) as text:
            yield from iter(partial(text.read, CHUNK), "")

    def check_encoding(self) -> None:
        try:
            for _ in self.chunks("strict"):
                pass
        except UnicodeDecodeError:
            to_utf8(self.whole())  # This raises the error with its position.

    def whole(self) -> bytes:
        """All of the text, in UTF-8. It is needed only to find the position of a problem."""
        with self._bytes() as stream:
            data = stream.read()
        return to_utf8(data) if self._is_wide else data.removeprefix(codecs.BOM_UTF8)

    @contextmanager
    def _bytes(self) -> Iterator[BinaryIO]:
        try:
            file = self.path.open("rb") if self._held is None else io.BytesIO(self._held)
        except OSError as error:
            refuse(error, self.path)
        with file:
            yield unpacking(file)


def _is_file_within_limit(path: Path) -> bool:
    try:
        return path.is_file() and path.stat().st_size <= MAX_FILE_BYTES
    except OSError:
        return False
