"""The requests inside a batch. Their models choose its route, and their ids must be its tenant's.

Anthropic has them in the body, OpenAI in the lines of an upload, and Gemini in either.
"""

import codecs
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from harness.policy import Api, BodyError, Reply, api_error, stored_ids_in
from harness.proxy.call import Batch, Call
from harness.proxy.encoding import parsed_object, to_json
from harness.proxy.endpoints import Endpoint, find_endpoint

NewName = Callable[[str, Endpoint], str]
"""From a model and the endpoint that it is asked at, to its name at a backend. It is empty if the name stays."""

_MESSAGES = "/v1/messages"


class _Carried(NamedTuple):
    place: str
    endpoint: Endpoint | None
    body: object


def batch_in_file(content: bytes, api: Api, *, must_be_read: bool) -> Batch:
    """Unless it `must_be_read`, a line that we cannot read is left for the backend to judge."""
    lines = ((number, _line(text)) for number, text in enumerate(content.split(b"\n"), 1) if text.strip())
    carried = (_Carried(f"Line {number}", _endpoint_at(line.get("url")), line.get("body")) for number, line in lines)
    return _batch_of(carried, api, must_be_read)


def batch_in_body(call: Call, *, must_be_read: bool) -> Batch:
    if call.api == "gemini":
        return _geminis_batch(call, must_be_read)
    requests = call.body.get("requests")
    endpoint = _endpoint_at(_MESSAGES)
    carried = (
        _Carried(f"requests[{index}]", endpoint, request.get("params") if isinstance(request, dict) else None)
        for index, request in enumerate(requests if isinstance(requests, list) else [None])
    )
    return _batch_of(carried, call.api, must_be_read)


def renamed_file(content: bytes, new_name: NewName) -> bytes:
    """A line whose model keeps its name keeps its bytes."""

    def renamed(text: bytes) -> bytes:
        line = _line(text)
        new = _with_new_name(line, "body", _endpoint_at(line.get("url")), new_name)
        return text if new is line else to_json(new)

    return b"\n".join(map(renamed, content.split(b"\n")))


def renamed_requests(body: dict[str, Any], new_name: NewName) -> dict[str, Any]:
    """For Anthropic's batch."""
    if not isinstance(requests := body.get("requests"), list):
        return body
    endpoint = _endpoint_at(_MESSAGES)
    return {**body, "requests": [_with_new_name(request, "params", endpoint, new_name) for request in requests]}


def with_results_here(reply: Reply) -> Reply:
    """Anthropic's SDKs follow `results_url`, and would take the client's key past the proxy. They accept a path."""
    batch = parsed_object(reply.body) if isinstance(reply.body, bytes) else {}
    if not (batch.get("results_url") and batch.get("id")):
        return reply
    return replace(reply, body=to_json(batch | {"results_url": f"{_MESSAGES}/batches/{batch['id']}/results"}))


def _batch_of(requests: Iterable[_Carried], api: Api, must_be_read: bool) -> Batch:
    models: dict[str, None] = {}
    ids: dict[str, None] = {}
    embeds_at = None
    for place, endpoint, body in requests:
        if endpoint and isinstance(body, dict) and isinstance(model := body.get("model"), str) and model:
            models[model] = None
            embeds_at = endpoint if endpoint.kind == "embed" else embeds_at
            try:
                ids |= dict.fromkeys(stored_ids_in(body, endpoint.api if endpoint.has_history else None))
                continue
            except (BodyError, RecursionError) as error:
                problem = str(error)
        else:
            problem = "it must be a request with a model, to a path that the proxy serves"
        if must_be_read:
            raise api_error(api, 400, "bad_request", f"{place} of the batch cannot be checked: {problem}.")
    return Batch(tuple(models), tuple(ids), embeds_at)


def _geminis_batch(call: Call, must_be_read: bool) -> Batch:
    """Its path names the model of all its requests."""
    batches = list(_under([call.body], "batch"))
    inputs = list(_under(batches, "inputConfig", "input_config"))
    files = tuple(str(name) for name in _under(inputs, "fileName", "file_name") if name)
    if files and must_be_read:
        message = "The ids in a batch's file cannot be checked. Put its requests into the batch itself."
        raise api_error(call.api, 400, "bad_request", message)
    requests = _under(_under(_under(inputs, "requests"), "requests"), "request")
    if any(
        model and str(model).removeprefix("models/") != call.model for model in _under([*batches, *requests], "model")
    ):
        raise api_error(call.api, 400, "bad_request", "A batch's requests must have the model that its path names.")
    return Batch((call.model,), (*files, *stored_ids_in({"batch": batches})))


def _under(nodes: Iterable[object], *fields: str) -> Iterator[object]:
    """Gemini takes either spelling of a field, and one value in place of a list."""
    for node in nodes:
        for value in (node[field] for field in fields if isinstance(node, dict) and field in node):
            yield from value if isinstance(value, list) else [value]


def _line(text: bytes) -> dict[str, Any]:
    return parsed_object(text.removeprefix(codecs.BOM_UTF8))


def _endpoint_at(url: object) -> Endpoint | None:
    """Azure's lines leave out the version."""
    found = find_endpoint("POST", "/v1" + url.removeprefix("/v1")) if isinstance(url, str) else None
    return found.endpoint if found and found.endpoint.kind in ("turn", "embed", "stateless") else None


def _with_new_name(entry: Any, field: str, endpoint: Endpoint | None, new_name: NewName) -> Any:
    body = entry.get(field) if isinstance(entry, dict) else None
    if not (endpoint and isinstance(body, dict) and isinstance(body.get("model"), str)):
        return entry
    name = new_name(body["model"], endpoint)
    return {**entry, field: {**body, "model": name}} if name else entry
