"""What the agent sends beside its history."""

from typing import NamedTuple

from harness.providers.parts import Json, Tool


class Prompt(NamedTuple):
    model: str
    system: str
    tools: tuple[Tool, ...] = ()
    forbids_calls: bool = False


def _object(required: Json, **optional: Json) -> Json:
    return {"type": "object", "properties": required | optional, "required": list(required)}


PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
"""The one image that it shows."""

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
