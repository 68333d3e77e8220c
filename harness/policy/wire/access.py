"""Typed access to a body, which the readers share. A wrong type raises `BodyError`."""

from collections.abc import Mapping
from typing import Any

from harness.policy.errors import BodyError

Body = Mapping[str, Any]
Path = tuple[str | int, ...]

_NAMES: dict[type, str] = {str: "a string", list: "a list", dict: "an object"}


def wrong(path: Path, *kinds: type) -> BodyError:
    return BodyError(path, "must be " + " or ".join(_NAMES[kind] for kind in kinds))


def required(parent: Body, key: str, kind: type, path: Path) -> Any:
    value = parent.get(key)
    if not isinstance(value, kind):
        raise wrong((*path, key), kind)
    return value


def optional(parent: Body, key: str, kind: type, path: Path) -> Any:
    """A null or absent value reads as an empty one."""
    value = parent.get(key)
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise wrong((*path, key), kind)
    return value


def identifier(parent: Body, key: str, inner: str, path: Path) -> str:
    """An id that is given as a string, or as the field `inner` of an object."""
    value = parent.get(key)
    if isinstance(value, dict):
        value = optional(value, inner, str, (*path, key))
    if value is not None and not isinstance(value, str):
        raise wrong((*path, key), str, dict)
    return (value or "").strip()


def lenient(parent: object, *keys: str, kind: type = str) -> Any:
    """Reads a field that is not checked. A value of another type reads as an empty one."""
    for key in keys:
        parent = parent.get(key) if isinstance(parent, (dict, Mapping)) else None
    return parent if isinstance(parent, kind) else kind()


def says_something(content: object) -> bool:
    """Whether a string, or a list of parts, holds any words."""
    if isinstance(content, list):
        for part in content:
            text = part.get("text") or part.get("refusal")
            if isinstance(text, str) and text.strip():
                return True
    return isinstance(content, str) and bool(content.strip())
