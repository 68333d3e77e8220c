"""With `clients`, a Gemini file must pass through the proxy whole, or it would belong to nobody.

The answer to an upload's first request names the URL of the second, which the SDKs send without a key. So that URL
leads back here, and has a pass that stands for the client's key in this one upload.
"""

import hmac
from collections.abc import Mapping
from urllib.parse import parse_qs, urlsplit

from msgspec.structs import replace

from harness.policy import Reply, api_error, joined_headers
from harness.proxy.bodies import json_object
from harness.proxy.call import Call

PASS = "routing_pass"
_URL_HEADER = "x-goog-upload-url"


def upload_ids(query: str) -> list[str]:
    return parse_qs(query).get("upload_id", [])


def pass_for(key: bytes, query: str) -> str:
    """It is empty unless the query has exactly one upload's id."""
    ids = upload_ids(query)
    return hmac.digest(key, ids[0].encode(errors="replace"), "sha256").hex() if len(ids) == 1 else ""


def with_upload_here(reply: Reply, request_headers: Mapping[str, str], key: bytes) -> Reply:
    headers = joined_headers(reply.headers)
    url = urlsplit(headers.get(_URL_HEADER, ""))
    if not ((own_pass := pass_for(key, url.query)) and "host" in request_headers):
        return reply
    scheme = "https" if request_headers.get("x-forwarded-proto", "").startswith("https") else "http"
    path = url.path[max(url.path.rfind("/upload/"), 0) :]
    here = f"{scheme}://{request_headers['host']}{path}?{url.query}&{PASS}={own_pass}"
    return replace(reply, headers=headers | {_URL_HEADER: here})


def refuse_a_chosen_name(call: Call, *, is_form: bool) -> None:
    """Once its file has gone, another client could choose the same name, and the first would still own that."""
    if upload_ids(call.query):
        return
    file = json_object(call.data, call.api, must_be_read=True).get("file") if call.data and not is_form else None
    if is_form or (isinstance(file, dict) and file.get("name")):
        message = "Clients share this account, so upload a file by the resumable protocol, and let Gemini name it."
        raise api_error(call.api, 400, "bad_request", message)
