"""Takes in a request's body, and no more of it than the limit."""

import gzip
import io
import zlib
from typing import Any

import zstandard
from aiohttp import web

from harness.policy import Api
from harness.policy.wire.streams import from_json
from harness.proxy.call import RefusedError


async def read_data(request: web.BaseRequest, api: Api, limit: int) -> bytes:
    """Unpacked."""
    _check_size(request.content_length or 0, api, limit)
    if request.headers.get("expect", "").lower() == "100-continue" and request.transport:
        request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    chunks, size = [], 0
    try:
        async for chunk in request.content.iter_any():
            chunks.append(chunk)
            _check_size(size := size + len(chunk), api, limit)
        data = _unpacked(b"".join(chunks), request.headers.get("content-encoding", "").strip().lower(), api, limit)
    except (OSError, EOFError, zlib.error, zstandard.ZstdError, web.RequestPayloadError):
        raise RefusedError(api, 400, "bad_request", "The body is cut short, or not packed as it says.") from None
    _check_size(len(data), api, limit)
    return data


def json_object(data: bytes, api: Api) -> dict[str, Any]:
    try:
        body = from_json(data)
    except ValueError as error:
        raise RefusedError(api, 400, "bad_request", f"The body is not valid JSON: {error}") from None
    except RecursionError:
        raise RefusedError(api, 400, "bad_request", "The body is nested too deeply.") from None
    if not isinstance(body, dict):
        raise RefusedError(api, 400, "bad_request", "The body must be a JSON object.")
    return body


def _unpacked(data: bytes, encoding: str, api: Api, limit: int) -> bytes:
    if encoding in ("", "identity"):
        return data
    if encoding in ("gzip", "x-gzip"):
        return gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit + 1)
    if encoding == "zstd":
        return zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True).read(limit + 1)
    raise RefusedError(api, 415, "bad_request", "The body may be packed with gzip or zstd, and in no other way.")


def _check_size(size: int, api: Api, limit: int) -> None:
    if size > limit:
        raise RefusedError(api, 413, "request_too_large", f"The request is over the limit of {limit >> 20} MiB.")
