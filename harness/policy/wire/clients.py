"""Where the clients that people run put their ids."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec import Struct

from harness.policy.identity import Identity
from harness.policy.wire import Api, format_of

Headers = Mapping[str, str]
Source = str | Callable[[Headers, Mapping[str, Any]], str | None]

_MAX_JSON_FIELD = 64 * 1024
_CODEX_SUB_AGENT = ("x-openai-subagent", "$.client_metadata.x-openai-subagent")
_OLD_CLAUDE_USER = re.compile(r"user_[0-9a-f]+_account_[\w-]*_session_([\w-]+)")


class Client(Struct, frozen=True, kw_only=True):
    """Each id comes from the first of its sources that is not blank.

    A source is a header's name, or `$.field.field` for the body, or a function of the lower-cased headers and the body.
    A path also leads into a string that holds JSON, and so does `header.field`.
    """

    name: str
    session: Sequence[Source] = ()
    conversation: Sequence[Source] = ()
    """Where a client has only one of the two ids, it stands for both."""
    agent: Sequence[Source] = ()
    parent: Sequence[Source] = ()
    sub_agent: Sequence[Source] = ()
    """What only a sub-agent sends. One that names no parent then has its session as its parent."""


def _old_claude_session(_: Headers, body: Mapping[str, Any]) -> str | None:
    found = _OLD_CLAUDE_USER.fullmatch(_text(_at(body, ["metadata", "user_id"])))
    return found and found[1]


def _claude_side_call(headers: Headers, _: Mapping[str, Any]) -> str | None:
    return "auxiliary" if headers.get("x-claude-code-request-class") == "auxiliary" else None


def _cache_key(headers: Headers, body: Mapping[str, Any]) -> str | None:
    """Some applications key the cache by user. Copilot appends the model's family, which a switch changes."""
    key = _text(body.get("prompt_cache_key"))
    if key in (body.get("user"), body.get("safety_identifier")):
        return None
    return key.partition(":")[0] if "x-initiator" in headers or "x-interaction-type" in headers else key


def _codex(name: str) -> tuple[str, ...]:
    fields = (name, name.replace("_", "-"))
    turn = (f"x-codex-turn-metadata.{name}", f"$.client_metadata.x-codex-turn-metadata.{name}")
    return (*reversed(fields), *(f"$.client_metadata.{field}" for field in fields), *turn)


CLIENTS: tuple[Client, ...] = (
    Client(
        name="Claude Code",
        session=("x-claude-code-session-id", "$.metadata.user_id.session_id", _old_claude_session),
        agent=("x-claude-code-agent-id", _claude_side_call),
        parent=("x-claude-code-parent-agent-id", "$.metadata.user_id.parent_session_id"),
        sub_agent=("x-claude-code-agent-id",),
    ),
    Client(
        name="opencode, and the plain headers",
        session=("x-session-id", "x-session-affinity", "x-opencode-session"),
        conversation=("x-conversation-id",),
        agent=("x-agent-id",),
        parent=("x-parent-session-id",),
    ),
    Client(
        name="Codex, and Cline or Roo on its backend",
        session=_codex("session_id"),
        conversation=_codex("thread_id"),
        agent=_CODEX_SUB_AGENT,
        sub_agent=_CODEX_SUB_AGENT,
        parent=("x-codex-parent-thread-id", "$.client_metadata.x-codex-parent-thread-id"),
    ),
    Client(name="Cline, Roo and Kilo", session=("x-task-id", "x-roo-task-id", "x-kilocode-taskid", "$.session_id")),
    Client(name="Gemini CLI on Code Assist", session=("$.request.session_id",)),
    Client(name="A stored conversation", session=("$.conversation", "$.conversation.id")),
    Client(name="The Agents SDK, Copilot and Pydantic AI", session=(_cache_key,)),
)
"""The first that finds a session or a conversation is used."""


def read_identity(
    api: Api,
    headers: Headers,
    body: Mapping[str, Any],
    *,
    tenant: str | None = None,
    clients: Sequence[Client] = CLIENTS,
) -> Identity:
    """The ids of any known client. That of a user, a device or a single request is never taken for one."""
    format_of(api)
    present = {name.lower(): value for name, value in headers.items()}
    body = body if isinstance(body, Mapping) else {}

    def first(sources: Sequence[Source]) -> str | None:
        for source in [sources] if isinstance(sources, str) else sources:
            if callable(source):
                found = source(present, body)
            else:
                start, *path = source.split(".")
                found = _at(body if start == "$" else present.get(start.lower()), path)
            if text := _text(found):
                return text
        return None

    for client in clients:
        conversation = first(client.conversation)
        if session := first(client.session) or conversation:
            return Identity(
                session=session,
                conversation=conversation or session,
                agent=first(client.agent),
                parent=first(client.parent) or (session if first(client.sub_agent) else None),
                tenant=tenant,
            )
    return Identity(tenant=tenant)


def _at(value: Any, path: Sequence[str]) -> Any:
    for field in path:
        if value is None:
            break
        if isinstance(value, str) and len(value) <= _MAX_JSON_FIELD:
            try:
                value = json.loads(value)
            except (ValueError, RecursionError):
                return None
        value = value.get(field) if isinstance(value, Mapping) else None
    return value


def _text(value: object) -> str:
    return value.strip() if isinstance(value, str) else ""
