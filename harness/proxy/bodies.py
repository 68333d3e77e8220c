"""Takes in a request's body, and no more of it than the limit."""

import asyncio
import gzip
import io
import zlib
from typing import Any

import zstandard
from aiohttp import web

from harness.policy import Api, api_error, from_json


class Uploads:
    """The bodies that are arriving. aiohttp stops reading when it begins to shut down, so these must be in by then."""

    def __init__(self) -> None:
        self._under_way: set[asyncio.Timeout] = set()
        self._deadline: float | None = None

    async def read(self, request: web.BaseRequest, api: Api, max_bytes: int) -> bytes:
        """The body, decompressed. Raises `UnservedError`."""
        _check_size(request.content_length or 0, max_bytes, api)
        if request.headers.get("expect", "").lower() == "100-continue" and request.transport:
            request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        try:
            data = await self._receive(request, api, max_bytes)
            data = _decompressed(data, request.headers.get("content-encoding", ""), max_bytes, api)
        except TimeoutError:
            request.content.feed_eof()  # Or aiohttp would wait for the rest after the answer.
            raise api_error(api, 503, "stopping", "The proxy is stopping, and the body has not all arrived.") from None
        except (OSError, EOFError, zlib.error, zstandard.ZstdError, web.RequestPayloadError):
            raise api_error(api, 400, "bad_request", "The body is cut short, or not compressed as it says.") from None
        _check_size(len(data), max_bytes, api)
        return data

    def finish_by(self, deadline: float) -> None:
        """One that takes longer gets a 503, which its client sends again. The time is the loop's."""
        self._deadline = deadline
        for timeout in self._under_way:
            timeout.reschedule(deadline)

    async def _receive(self, request: web.BaseRequest, api: Api, max_bytes: int) -> bytes:
        chunks = []
        size = 0
        async with asyncio.timeout_at(self._deadline) as timeout:
            self._under_way.add(timeout)
            try:
                async for chunk in request.content.iter_any():
                    chunks.append(chunk)
                    size += len(chunk)
                    _check_size(size, max_bytes, api)
            finally:
                self._under_way.remove(timeout)
        return b"".join(chunks)


def _decompressed(data: bytes, encoding: str, max_bytes: int, api: Api) -> bytes:
    encoding = encoding.strip().lower()
    if encoding in ("", "identity"):
        return data
    if encoding in ("gzip", "x-gzip"):
        return gzip.GzipFile(fileobj=io.BytesIO(data)).read(max_bytes + 1)
    if encoding == "zstd":
        return zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True).read(max_bytes + 1)
    raise api_error(api, 415, "bad_request", "The body may be compressed with gzip or zstd, and in no other way.")


def _check_size(size: int, max_bytes: int, api: Api) -> None:
    if size > max_bytes:
        raise api_error(api, 413, "request_too_large", f"The request is over the limit of {max_bytes >> 20} MiB.")


def json_object(data: bytes, api: Api, *, must_be_read: bool) -> dict[str, Any]:
    """Unless its ids `must_be_read`, JSON of any other shape counts as empty, and its backend judges it."""
    try:
        body = from_json(data)
    except ValueError as error:
        raise api_error(api, 400, "bad_request", f"The body is not valid JSON: {error}") from None
    except RecursionError:
        body = None
    if isinstance(body, dict):
        return body
    if must_be_read:
        raise api_error(api, 400, "bad_request", "The body must be a JSON object, and not nested too deeply.")
    return {}
