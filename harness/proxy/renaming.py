"""Puts a backend's own name for a model wherever the request has the client's."""

import asyncio
from dataclasses import replace
from functools import partial
from typing import Any

from harness.policy import Api, Dispatch
from harness.proxy.batches import renamed_file, renamed_requests
from harness.proxy.call import Call
from harness.proxy.endpoints import Endpoint
from harness.proxy.file import Backend
from harness.proxy.platforms import Inner

_GEMINIS_WRAPPERS = (
    *("generateContentRequest", "generate_content_request", "requests", "request"),
    *("batch", "inputConfig", "input_config"),
)
_MAX_WRAPPERS = 6


def other_model(backend: Backend, endpoint: Endpoint, *, is_routed_by_name: bool) -> str:
    """A backend's `model` is one for turns, unless a route sends another kind of model there by name."""
    is_named = is_routed_by_name and endpoint.kind in ("embed", "stateless")
    return backend.model if endpoint.has_history or endpoint.has_a_turns_model or is_named else ""


def new_name(backend: Backend, model: str, endpoint: Endpoint, *, is_routed_by_name: bool = False) -> str:
    """What the backend is asked for, if that is not what the client named."""
    if backend.models is None:
        return other_model(backend, endpoint, is_routed_by_name=is_routed_by_name)
    name = backend.name_for(model) if model else None
    return name if name and name != model else ""


async def renamed_for(backend: Backend, call: Call, dispatch: Dispatch, *, is_routed_by_name: bool) -> Inner:
    body = dispatch.body
    if not (backend.model or backend.models):
        return Inner(call, dispatch.headers, body, "")
    rename = partial(new_name, backend, is_routed_by_name=is_routed_by_name)
    part = call.form_part
    if call.batch and part:
        content = await asyncio.to_thread(renamed_file, part.value_in(call.data), rename)
        return Inner(replace(call, data=part.replaced_in(call.data, content)), dispatch.headers, body, "")
    if call.batch and call.api != "gemini":
        return Inner(call, dispatch.headers, renamed_requests(body, rename), "")
    # A body that is no JSON object has no model to replace.
    model = rename(call.model, call.endpoint) if call.body or backend.models else ""
    if model and part:
        call = replace(call, data=part.replaced_in(call.data, model.encode()))
    elif model and call.is_json and call.body:
        body = _renamed(call.api, body, model)
    return Inner(call, dispatch.headers, body, model)


def _renamed(api: Api, body: dict[str, Any], model: str) -> dict[str, Any]:
    renamed: dict[str, Any] = _for_gemini(body, model, _MAX_WRAPPERS) if api == "gemini" else {**body, "model": model}
    return renamed


def _for_gemini(node: Any, model: str, depth: int) -> Any:
    """Gemini has the model in the path, and some bodies repeat it."""
    if isinstance(node, list) and depth:
        return [_for_gemini(one, model, depth - 1) for one in node]
    if not isinstance(node, dict):
        return node
    inner = {name: _for_gemini(node[name], model, depth - 1) for name in _GEMINIS_WRAPPERS if depth and name in node}
    return node | inner | ({"model": f"models/{model}"} if "model" in node else {})
