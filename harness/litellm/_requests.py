"""From the arguments of a LiteLLM call to what the policy reads."""

from collections.abc import Mapping
from typing import Any

from harness.policy import Api, Identity

APIS: dict[str, Api] = {
    "acompletion": "openai-chat",
    "aresponses": "openai-responses",
    "anthropic_messages": "anthropic-messages",
    "aanthropic_messages": "anthropic-messages",
}
"""By LiteLLM's call type."""

_READ = ("messages", "input", "previous_response_id", "conversation", "tools", "prompt", "container", "thread")
_ANTHROPIC_BLOCKS = ("tool_use", "tool_result", "thinking", "compaction")


def read_metadata(arguments: Mapping[str, Any]) -> Identity:
    """`session_id`, `conversation_id` and `agent_id` in a call's metadata. A session is one conversation by default."""

    def text(name: str) -> str | None:
        value = _from_metadata(arguments, name)
        return None if value is None else str(value)

    session = text("session_id") or str(arguments.get("litellm_session_id") or "")
    return Identity(session=session, conversation=text("conversation_id") or session, agent=text("agent_id"))


def deployment_of(arguments: Mapping[str, Any]) -> str:
    """The id of the deployment that the Router chose; empty for a call that no Router made."""
    return str((arguments.get("model_info") or _from_metadata(arguments, "model_info") or {}).get("id") or "")


def _from_metadata(arguments: Mapping[str, Any], name: str) -> Any:
    places = (arguments.get("litellm_metadata"), arguments.get("metadata"))
    return next((place[name] for place in places if isinstance(place, Mapping) and place.get(name)), None)


def body_of(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A copy in plain JSON types: callers often put LiteLLM's response objects back into the history."""
    return {name: _plain(arguments[name]) for name in _READ if arguments.get(name) is not None}


def _plain(value: Any) -> Any:
    if isinstance(value, str):
        return value
    if isinstance(value, Mapping):
        return {name: _plain(inner) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value.model_dump(exclude_none=True) if hasattr(value, "model_dump") else value


def as_first_sent(body: dict[str, Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """LiteLLM resumes a broken stream by adding the partial answer to the history. That must not close a tool loop."""
    if (original := getattr(arguments.get("_responses_continuation"), "prior_input", None)) is not None:
        return {**body, "input": _plain(original)}
    messages = body.get("messages")
    last = messages[-1] if messages and isinstance(messages, list) else None
    return {**body, "messages": body["messages"][:-1]} if isinstance(last, dict) and last.get("prefix") else body


def likely_api(body: Mapping[str, Any]) -> Api:
    """A filter is not told the API. A history with none of Anthropic's own blocks reads the same as chat."""
    messages = body.get("messages")
    if not isinstance(messages, list) or "input" in body:
        return "openai-responses"
    contents = [message.get("content") for message in messages if isinstance(message, dict)]
    blocks = (block for content in contents if isinstance(content, list) for block in content)
    anthropic = any(isinstance(block, dict) and str(block.get("type")).endswith(_ANTHROPIC_BLOCKS) for block in blocks)
    chat = any(isinstance(message, dict) and message.get("tool_calls") for message in messages)
    return (
        "anthropic-messages" if not chat and (anthropic or "container" in body or "thread" in body) else "openai-chat"
    )
