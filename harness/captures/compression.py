"""Decompresses files and bodies, up to the limit on a file's size.

The first bytes tell the format, since a capture may keep the `content-encoding` of a body that it has decompressed.
"""

import gzip
import io
import zlib
from collections.abc import Iterator
from typing import BinaryIO, cast

import zstandard

from harness.documents.encoding import UnreadableError
from harness.documents.limits import MAX_FILE_BYTES
from harness.support.problems import Position

_GZIP_MARK = b"\x1f\x8b"
_ZSTD_MARK = b"\x28\xb5\x2f\xfd"


def unpacking(file: BinaryIO) -> BinaryIO:
    is_compressed = file.read(len(_GZIP_MARK)) == _GZIP_MARK
    file.seek(0)
    return cast(BinaryIO, gzip.GzipFile(fileobj=file)) if is_compressed else file


def unpacked_size(stream: BinaryIO) -> int:
    """Reads to the end, so that a file that cannot be unpacked is known before any of it is used."""
    return sum(map(len, _chunks(stream)))


def unpacked_body(data: bytes) -> bytes:
    """A body may be zstd, but a file may not: zstd's reader does not notice that its input was cut short."""
    if data.startswith(_ZSTD_MARK):
        return b"".join(_chunks(zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True)))
    return b"".join(_chunks(unpacking(io.BytesIO(data)))) if data.startswith(_GZIP_MARK) else data


def _chunks(stream: BinaryIO) -> Iterator[bytes]:
    size = 0
    try:
        while chunk := stream.read(io.DEFAULT_BUFFER_SIZE):
            size += len(chunk)
            if size > MAX_FILE_BYTES:
                message = f"cannot be unpacked: it is over the limit of {MAX_FILE_BYTES >> 20} MiB"
                raise UnreadableError(Position(), message)
            yield chunk
    except (gzip.BadGzipFile, EOFError, zlib.error, zstandard.ZstdError) as error:
        raise UnreadableError(Position(), f"cannot be unpacked: {error}") from None
