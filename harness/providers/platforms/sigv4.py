"""Verifies AWS's Signature Version 4. Any access key, region and date pass, since only the secret is known."""

import hashlib
import hmac
import re
from urllib.parse import parse_qsl, quote

from harness.providers.platforms.request import PlatformRequest

_ALGORITHM = "AWS4-HMAC-SHA256"
_AUTHORIZATION = re.compile(
    rf"{_ALGORITHM} Credential=[^/]+/(?P<scope>\d{{8}}/[^/]+/(?P<service>[^/]+)/aws4_request),"
    r" ?SignedHeaders=(?P<names>[^,]+), ?Signature=(?P<signature>[0-9a-f]{64})"
)


def is_signed_with(secret: str, request: PlatformRequest, data: bytes, services: tuple[str, ...]) -> bool:
    given = _AUTHORIZATION.fullmatch(request.headers.get("authorization", ""))
    if not given or given["service"] not in services:
        return False
    digest = hashlib.sha256(_as_bytes(_canonical(request, given["names"], data))).hexdigest()
    statement = "\n".join([_ALGORITHM, request.headers.get("x-amz-date", ""), given["scope"], digest])
    # Each result is the key for the next step, and the last is the signature.
    result = _as_bytes(f"AWS4{secret}")
    for step in (*given["scope"].split("/"), statement):
        result = hmac.digest(result, _as_bytes(step), "sha256")
    return result.hex() == given["signature"]


def _canonical(request: PlatformRequest, signed_names: str, data: bytes) -> str:
    pairs = parse_qsl(request.raw_query, keep_blank_values=True)
    query = sorted((quote(name, safe=""), quote(value, safe="")) for name, value in pairs)
    lines = [
        request.method,
        quote(_as_bytes(request.raw_path)),  # Every service but S3 encodes the path a second time.
        "&".join(f"{name}={value}" for name, value in query),
    ]
    for name in signed_names.split(";"):
        values = [" ".join(value.split()) for value in request.header_values.get(name, [])]
        lines.append(f"{name}:{','.join(values)}")
    return "\n".join([*lines, "", signed_names, hashlib.sha256(data).hexdigest()])


def _as_bytes(text: str) -> bytes:
    """A header may hold bytes that are no UTF-8."""
    return text.encode(errors="surrogateescape")
