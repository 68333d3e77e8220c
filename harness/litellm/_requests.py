"""From the arguments of a LiteLLM call to what the policy reads."""

import json
from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any

from harness.policy import Api, Identity, read_identity
from harness.policy.identity import digest
from harness.policy.wire import FORMATS, chat, likely_api, responses

APIS: dict[str, Api] = {
    "acompletion": "openai-chat",
    "aresponses": "openai-responses",
    "anthropic_messages": "anthropic-messages",
    "aanthropic_messages": "anthropic-messages",
    "acompact_responses": "openai-responses",
    "agenerate_content": "gemini",
    "agenerate_content_stream": "gemini",
}
"""The API of each of LiteLLM's call types that the hooks protect."""

UNPROTECTED = frozenset(
    (
        "completion",
        "responses",
        "compact_responses",
        "generate_content",
        "generate_content_stream",
        "_aresponses_websocket",
        *("create_interaction", "acreate_interaction"),
        *("pass_through_endpoint", "llm_passthrough_route", "allm_passthrough_route"),
    )
)
"""The calls that carry a conversation, and pass no hook that could hold it."""

CALLER: ContextVar[Any] = ContextVar("caller", default=None)
"""Whom the server authenticated. A client's own fallback may replace every argument of its call, but not this."""

_MASTER_KEY = "litellm_proxy_master_key"
"""The server gives this as a caller's key if the caller used the master key."""

_READ = {
    field: None
    for form in FORMATS.values()
    for field in (*form.PROMPT, *form.FIELDS, *(place[0] for place in form.OUTPUT_LIMITS))
}


def read_metadata(arguments: Mapping[str, Any]) -> Identity:
    """`session_id`, `conversation_id` and `agent_id` in a call's metadata. A session is one conversation by default.

    What that leaves out comes from the headers and the body, as the known clients send them. The tenant is
    whoever LiteLLM's proxy server authenticated.
    """

    def text(name: str) -> str | None:
        value = _from_metadata(arguments, name)
        return None if value is None else str(value)

    proxied = arguments.get("proxy_server_request") or {}
    headers = proxied.get("headers") or _from_metadata(arguments, "headers") or {}
    body = {**arguments, **(proxied.get("body") or {})}
    client = read_identity(likely_api(body), headers, body)
    session = text("session_id") or str(arguments.get("litellm_session_id") or "") or client.session
    return Identity(
        session=session or "",
        conversation=text("conversation_id") or client.conversation or session or "",
        agent=text("agent_id") or client.agent,
        tenant=_tenant(_caller(arguments)),
        parent=client.parent,
    )


def _caller(arguments: Mapping[str, Any]) -> Any:
    """The server's `UserAPIKeyAuth`, if any. Which metadata has it depends on the route."""
    places = (arguments.get("litellm_metadata"), arguments.get("metadata"))
    found = (place.get("user_api_key_auth") for place in places if isinstance(place, Mapping))
    # A client can send only JSON, which has no attributes.
    return next((caller for caller in found if hasattr(caller, "team_id")), CALLER.get())


def _tenant(caller: Any) -> str | None:
    """The master key is the operator's own, as a bare Router is, so neither has a tenant."""
    if caller is None or caller.api_key == _MASTER_KEY:
        return None
    claims = caller.jwt_claims or {}
    # LiteLLM gives stored responses to a team and a user too, and these outlast a key.
    if caller.team_id or caller.user_id:
        name = ["holder", caller.team_id, caller.user_id]
    elif key := caller.api_key or caller.token:
        name = ["key", key]
    elif claims.get("sub"):
        name = ["subject", claims.get("iss"), claims["sub"]]
    else:
        return None
    # A tenant is part of the store's keys, and LiteLLM does not hash every kind of key.
    return digest(json.dumps(name))


def deployment_of(arguments: Mapping[str, Any]) -> Mapping[str, Any]:
    """The `model_info` of the deployment that the Router chose; empty for a call that no Router made."""
    return arguments.get("model_info") or _from_metadata(arguments, "model_info") or {}


def failed_deployments(arguments: Mapping[str, Any]) -> set[str]:
    """The ids of the deployments that the Router has already tried for this call."""
    attempts = _from_metadata(arguments, "previous_models")
    listed = attempts if isinstance(attempts, list | tuple) else ()
    return {str(attempt.get("deployment_id")) for attempt in listed if isinstance(attempt, Mapping)}


def _from_metadata(arguments: Mapping[str, Any], name: str) -> Any:
    places = (arguments.get("litellm_metadata"), arguments.get("metadata"))
    return next((place[name] for place in places if isinstance(place, Mapping) and place.get(name)), None)


def body_of(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A copy in plain JSON types: callers often put LiteLLM's response objects back into the history."""
    return {name: plain(arguments[name]) for name in _READ if arguments.get(name) is not None}


def plain(value: Any) -> Any:
    if isinstance(value, str):
        return value
    if isinstance(value, Mapping):
        return {name: plain(inner) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    return value.model_dump(exclude_none=True) if hasattr(value, "model_dump") else value


def as_first_sent(body: dict[str, Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """LiteLLM resumes a broken stream by adding the partial answer to the history. That must not close a tool loop."""
    if (original := getattr(arguments.get("_responses_continuation"), "prior_input", None)) is not None:
        return {**body, responses.HISTORY: plain(original)}
    return chat.without_prefix(body)
