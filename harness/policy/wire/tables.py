"""Each API lists its opaque fields in tables, which say of each field whether it can be removed or binds.

A table maps a field to its handler, or to a table for what lies inside it. A handler turns the field's value into
items. If the value is a list, the handler or the inner table gets each of its entries.
"""

import re
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from typing import Any

from harness.policy.config import Capability
from harness.policy.wire.access import Body, Path, lenient, required, wrong
from harness.policy.wire.items import CHAINED, Item

FieldHandler = Callable[[Any, Path], Sequence[Item]]
Table = Mapping[str, "FieldHandler | Table | None"]
"""None marks a field that its reader has dealt with, or that holds no state."""
IdFields = Mapping[str, FieldHandler | None]
"""The fields in which an API names uploads. None marks a field of the user's own JSON, where no name means anything."""

PLACEHOLDER = "skip_thought_signature_validator"
"""Gemini takes this in place of a signature."""
IN_CALL_ID = "__thought__"
"""Gateways append a signature to a call's id after this."""

_PLACEHOLDERS = (
    *(PLACEHOLDER, "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I"),
    *("context_engineering_is_the_way_to_go", "Y29udGV4dF9lbmdpbmVlcmluZ19pc190aGVfd2F5X3RvX2dv"),
)
"""This is a tuple, since a set would hash every signature that is looked for in it."""
_LOOKS_OPAQUE = re.compile("encrypted|signature|cipher|sealed|opaque", re.IGNORECASE)
_MAX_SEARCH_DEPTH = 8
_TEXT_PART = frozenset(("type", "text", "annotations"))


def plain(*fields: str) -> dict[str, None]:
    """The entries of a table for fields that need no handler."""
    return dict.fromkeys(fields)


def state_in(node: Body, table: Table, path: Path) -> list[Item]:
    """The items for the state in a node. A field that looks opaque and is in no table is an unknown item."""
    items: list[Item] = []
    for field, value in node.items():
        if field not in table:
            items += _opaque_fields(field, value, _MAX_SEARCH_DEPTH)
            continue
        handler = table[field]
        if handler is None or not value:
            continue
        if isinstance(value, list):
            for place, entry in enumerate(value):
                items += _state_in_value(entry, handler, (*path, field, place))
        else:
            items += _state_in_value(value, handler, (*path, field))
    return items


def _state_in_value(value: object, handler: "FieldHandler | Table", path: Path) -> Sequence[Item]:
    if callable(handler):
        return handler(value, path)
    return state_in(value, handler, path) if isinstance(value, dict) else ()


def _opaque_fields(field: object, value: object, depth: int) -> Iterator[Item]:
    if isinstance(value, str):
        if value and _LOOKS_OPAQUE.search(str(field)):
            yield Item("unknown", f"sealed field {field}")
    elif depth and isinstance(value, dict):
        for name, inner in value.items():
            yield from _opaque_fields(name, inner, depth - 1)
    elif depth and isinstance(value, list):
        for entry in value:
            yield from _opaque_fields(field, entry, depth - 1)


def uploads_in(value: object, id_fields: IdFields) -> list[Item]:
    """The uploads that are named at any depth of a value whose form the reader does not know."""
    found: list[Item] = []
    unread = [value]
    while unread:
        node = unread.pop()
        if isinstance(node, list):
            unread += reversed(node)
        elif isinstance(node, dict):
            for field, inner in node.items():
                if field not in id_fields:
                    unread.append(inner)
                elif handler := id_fields[field]:
                    for name in inner if isinstance(inner, list) else [inner]:
                        found += handler(name, ())
    return found


def searched(id_fields: IdFields) -> FieldHandler:
    """The handler of a field in which only uploads matter."""
    return lambda value, _: uploads_in(value, id_fields)


def signature(value: object, path: Path) -> list[Item]:
    is_real = isinstance(value, str) and value and value.rstrip("=") not in _PLACEHOLDERS
    return [Item("reasoning", value, path)] if is_real else []


def signature_in(call_id: str, path: Path) -> list[Item]:
    return signature(call_id.partition(IN_CALL_ID)[2], path)


def unsigned(value: object, path: Path) -> list[Item]:
    """A lone space is padding, and nobody's reasoning."""
    return [Item("unsigned", value, path)] if isinstance(value, str) and value.strip() else []


def thinking(block: Body, key: str, path: Path) -> Item:
    """Reads one of Anthropic's blocks of reasoning, whose signature is in the field `key`."""
    value = block.get(key)
    if isinstance(value, str) and value:
        return Item("reasoning", value, path, CHAINED)
    if value is not None and not isinstance(value, str):
        raise wrong((*path, key), str)
    return Item("unsigned", lenient(block, "thinking") or lenient(block, "connector_text"), path)


def media(value: object, _: Path) -> list[Item]:
    return [Item("media", value)]


def needs(**capability_by_type: Capability) -> FieldHandler:
    """The handler of a field that names a part's type."""
    found = {kind: [Item("need", capability)] for kind, capability in capability_by_type.items()}
    return lambda kind, _: found.get(kind, ()) if isinstance(kind, str) else ()


def held(name: str) -> FieldHandler:
    return lambda value, _: state(name, value)


def upload(value: object, path: Path) -> list[Item]:
    return [Item("upload", value.strip(), note="file")] if isinstance(value, str) and value.strip() else []


def voice(value: object, path: Path) -> list[Item]:
    """A voice that an account has made is an upload. The built-in ones have plain names."""
    if isinstance(value, dict):
        return upload(value.get("id"), path)
    return upload(value, path) if isinstance(value, str) and value.lstrip().startswith("voice_") else []


def mention(value: object, _: Path) -> list[Item]:
    return [Item("mention", value.strip())] if isinstance(value, str) and value.strip() else []


def state(name: str, value: object) -> list[Item]:
    return [Item("state", value.strip(), note=name)] if isinstance(value, str) and value.strip() else []


def read_parts(content: object, known: Container[str], table: Table, id_fields: IdFields, path: Path) -> list[Item]:
    """Checks the content of a message that is not one string, and returns the items for the state in its parts."""
    if not isinstance(content, list):
        raise wrong(path, str, list)
    found = []
    for index, part in enumerate(content):
        if not isinstance(part, dict):
            raise wrong((*path, index), dict)
        if not isinstance(kind := part.get("type"), str):
            raise wrong((*path, index, "type"), str)
        if kind not in known:
            found.append(Item("unknown", kind))
            found += uploads_in(part, id_fields)
        elif not _TEXT_PART.issuperset(part):
            found += state_in(part, table, (*path, index))
    return found


def unknown_role(message: Body, path: Path) -> Item:
    return Item("unknown", f"role {required(message, 'role', str, path)}")
