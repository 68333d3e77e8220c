"""The errors that backends report inside an answer. Gateways relay them in every API, so all shapes are read."""

from collections.abc import Mapping
from typing import Any

from harness.policy.wire.access import Body, lenient
from harness.policy.wire.error_body import read_error
from harness.policy.wire.error_table import OUT_OF_RESOURCES, TABLE


def error_in(payload: Body) -> dict[str, Any] | None:
    """The error that a payload reports, in the form of an HTTP error's body."""
    if payload.get("object") == "response" and payload.get("status") == "failed":
        return {"error": payload.get("error") or {}}
    if payload.get("error") or payload.get("object") == "error":
        return dict(payload)
    if payload.get("type") == "error":
        return {"error": payload}
    response = payload.get("response")
    if payload.get("type") == "response.failed" or (isinstance(response, Mapping) and response.get("error")):
        return {"error": lenient(response, "error", kind=dict)}
    choices = payload.get("choices")
    return _error_in_choices(choices) if isinstance(choices, list) else None


def _error_in_choices(choices: list[object]) -> dict[str, Any] | None:
    for choice in choices:
        if not isinstance(choice, dict):
            continue
        if choice.get("error"):
            return {"error": choice["error"]}
        if choice.get("finish_reason") == OUT_OF_RESOURCES:
            return {"error": {"code": OUT_OF_RESOURCES, "message": "The backend ran out of resources."}}
    return None


def status_of(error: Body) -> int:
    """The status that the error would have had outside a stream. It is 502 if nothing tells."""
    said = read_error(error)
    return said.status or next((row.outside for row in TABLE if row.outside and row.holds(said, None)), 502)
