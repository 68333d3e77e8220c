"""JSON Schema from msgspec types, in the shape that editors and error messages work best with."""

from collections.abc import Sequence
from typing import Any

import msgspec

DIALECT = "https://json-schema.org/draft/2020-12/schema"

Schema = dict[str, Any]


def schema_of(
    root: Any, *, title: str, optional_tags: dict[str, str] | None = None, also: Sequence[Any] = ()
) -> Schema:
    """`optional_tags` maps a union's tag field to its default. The types in `also` get definitions too."""
    (entry, *_), definitions = msgspec.json.schema_components([root, *also], ref_template="#/$defs/{name}")
    schema = {"$schema": DIALECT, "title": title, **entry, "$defs": definitions}
    _branch_on_tags(schema, definitions, optional_tags or {})
    return schema


def _branch_on_tags(node: Any, definitions: Schema, optional_tags: dict[str, str]) -> None:
    """Turn tagged `anyOf` unions into if/then, so that only the meant branch reports errors."""
    if isinstance(node, dict) and "discriminator" in node:
        discriminator = node.pop("discriminator")
        del node["anyOf"]
        node.update(_dispatch(discriminator["propertyName"], discriminator["mapping"], definitions, optional_tags))
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            _branch_on_tags(child, definitions, optional_tags)


def _dispatch(field: str, branches: dict[str, str], definitions: Schema, optional_tags: dict[str, str]) -> Schema:
    """A schema that picks one of the referenced definitions by the value of `field`."""
    conditions = []
    description = f"Which kind of entry this is: {', '.join(branches)}."
    for tag, reference in branches.items():
        definition = definitions[reference.rpartition("/")[2]]
        definition["properties"][field]["description"] = description
        condition: Schema = {"type": "object", "properties": {field: {"const": tag}}}
        if optional_tags.get(field) == tag:
            definition["required"] = [name for name in definition["required"] if name != field]
        else:
            condition["required"] = [field]
        conditions.append({"if": condition, "then": {"$ref": reference}})
    return {
        "type": "object",
        "properties": {field: {"description": description, "enum": list(branches)}},
        "required": [] if field in optional_tags else [field],
        "allOf": conditions,
    }
