"""Unpacks no more than a file may hold. Captures keep `content-encoding` over unpacked bodies, so it is no guide."""

import gzip
import io
import zlib

import zstandard

from harness.documents.encoding import UnreadableError
from harness.documents.limits import MAX_FILE_BYTES
from harness.support.problems import Position

_GZIP_MARK, _ZSTD_MARK = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"


def unpacked_file(data: bytes) -> bytes:
    return _read(gzip.GzipFile(fileobj=io.BytesIO(data))) if data.startswith(_GZIP_MARK) else data


def unpacked_body(data: bytes) -> bytes:
    """Only a body may be zstd, whose reader does not notice that it was cut short."""
    if data.startswith(_ZSTD_MARK):
        return _read(zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True))
    return unpacked_file(data)


def _read(stream: "gzip.GzipFile | zstandard.ZstdDecompressionReader") -> bytes:
    try:
        data = stream.read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error, zstandard.ZstdError) as error:
        raise UnreadableError(Position(), f"cannot be unpacked: {error}") from None
    if len(data) > MAX_FILE_BYTES:
        raise UnreadableError(Position(), f"cannot be unpacked: it is over the limit of {MAX_FILE_BYTES >> 20} MiB")
    return data
