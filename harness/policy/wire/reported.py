"""The errors that backends report inside an answer. Gateways relay them in every API, so all shapes are read."""

import re
from collections.abc import Mapping
from typing import Any

from harness.policy.wire.access import Body, lenient

_NAMES = {
    400: "invalid_request_error invalid_argument failed_precondition badrequesterror bad_request invalid_prompt "
    "context_length_exceeded content_filter content_policy_violation invalid_image invalid_image_url "
    "invalid_image_format invalid_base64_image image_too_large image_content_policy_violation",
    401: "authentication_error invalid_api_key unauthenticated",
    402: "billing_error",
    403: "permission_error permission_denied",
    404: "not_found_error not_found model_not_found",
    413: "request_too_large",
    429: "rate_limit_error rate_limit_exceeded too_many_requests resource_exhausted insufficient_quota "
    "usage_limit_reached",
    500: "server_error api_error internal",
    503: "server_is_overloaded slow_down unavailable service_unavailable_error",
    529: "overloaded_error",
}
_STATUSES = {name: status for status, names in _NAMES.items() for name in names.split()}
_ERROR_STATUS = re.compile(r"[45][0-9][0-9]")


def error_in(payload: Body) -> dict[str, Any] | None:
    """The error that a payload reports, in the form of an HTTP error's body."""
    if payload.get("error") or payload.get("object") == "error":
        return dict(payload)
    if payload.get("type") == "error":
        return {"error": payload}
    response = payload.get("response")
    if payload.get("type") == "response.failed" or (isinstance(response, Mapping) and response.get("error")):
        return {"error": lenient(response, "error", kind=dict)}
    return None


def status_of(error: Body) -> int:
    """The status that the error would have had outside a stream. A code says more than a type."""
    labels = [
        str(place.get(field)).lower()
        for place in (lenient(error, "error", kind=dict), error)
        for field in ("status_code", "code", "status", "type")
    ]
    for label in labels:
        if _ERROR_STATUS.fullmatch(label):
            return int(label)
    for label in labels:
        if label in _STATUSES:
            return _STATUSES[label]
    return 502
