"""What the agent sends beside its history: its prompt, and the headers in which real clients send their ids."""

from typing import NamedTuple

from harness.corpus.model import Client
from harness.policy import Identity
from harness.providers.parts import Json, Tool
from harness.targets.events import speaker


class Prompt(NamedTuple):
    model: str
    system: str
    tools: tuple[Tool, ...] = ()
    forbids_calls: bool = False


def _object(required: Json, **optional: Json) -> Json:
    return {"type": "object", "properties": required | optional, "required": list(required)}


PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
"""The one image that the agent shows."""

_TEXT = {"type": "string"}
_CHANGES = {"type": "array", "items": _object({"old": _TEXT, "new": _TEXT})}

# Each tool requires some text, which makes no two calls alike, whatever becomes of their ids.
MAIN = Prompt(
    "agent",
    "You are a coding agent. Look before you edit, and keep your answers short.",
    (
        Tool("read", "Reads a file.", _object({"path": _TEXT}, lines={"type": "integer"})),
        Tool("search", "Finds text.", _object({"query": _TEXT, "where": {"type": "string", "enum": ["code", "docs"]}})),
        Tool("edit", "Changes a file.", _object({"path": _TEXT, "changes": _CHANGES})),
    ),
)
SIDE = Prompt("side", "You write titles of five words at most.")


def headers_of(client: Client, identity: Identity) -> dict[str, str]:
    """Each real client has fewer ids than a corpus, so several of ours are joined into one of its."""
    session, conversation, agent, _ = speaker(identity)
    root = f"{session}-{conversation}"
    thread, parent = (f"{root}-{agent}", root) if agent else (root, "")
    headers: dict[Client, dict[str, str]] = {
        "claude-code": {"x-claude-code-session-id": root, "x-claude-code-agent-id": agent},
        "codex": {"session-id": session, "thread-id": thread, "x-codex-parent-thread-id": parent},
        "opencode": {"x-session-affinity": thread, "x-session-id": thread, "x-parent-session-id": parent},
    }
    return {name: value for name, value in headers.get(client, {}).items() if value}
