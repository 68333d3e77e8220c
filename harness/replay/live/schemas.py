"""Compares two JSON Schemas by what they demand, keyword by keyword.

A router may write out references, turn a constant into a list of one, and say "or null" in any way. It may also add
keywords, and may require an optional field if it lets that be null, as a strict schema does.
"""

from collections.abc import Iterator
from typing import Any

from harness.providers.parts import Api, Json, listed, mapping, string
from harness.replay.live.equivalents import plain
from harness.replay.live.fields import Loss, is_same, squeezed
from harness.support.text import quoted

_BY_NAME = ("properties", "patternProperties", "dependentSchemas")
_IN_A_LIST = ("anyOf", "allOf", "prefixItems")
_SINGLE = (
    *("items", "additionalProperties", "unevaluatedItems", "unevaluatedProperties", "propertyNames", "contains"),
    *("not", "if", "then", "else"),
)
_DEFINITIONS = ("$defs", "definitions", "defs")
_OF_THE_DOCUMENT = ("$schema", "$id", "$anchor", "$comment", "title")
"""These tell a model nothing, so a translator need not carry them."""
_OF_GEMINI = (
    *("type", "description", "enum", "default", "properties", "required", "items", "anyOf", "pattern"),
    *("minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties"),
)
"""All that both of Gemini's kinds of schema can say."""
_MAX_REFERENCES = 20


def schema_changes(sent: Json, arrived: Json, place: str, apis: tuple[Api, Api]) -> list[Loss]:
    """The first change of each keyword. `apis` are the sender's and the receiver's."""
    first: dict[str, Loss] = {}
    for loss in _Comparison(sent, arrived, apis).changes(sent, arrived, place):
        first.setdefault(loss.name, loss)
    return list(first.values())


class _Comparison:
    def __init__(self, sent: Json, arrived: Json, apis: tuple[Api, Api]) -> None:
        self._sent_root = sent
        self._arrived_root = arrived
        self._is_translated = apis[0] != apis[1]
        self._is_for_gemini = apis[1] == "gemini"
        self._following: set[str] = set()
        """The references above this place. A schema may contain itself."""

    def changes(self, sent: Json, arrived: Json, place: str) -> list[Loss]:
        if (reference := string(sent, "$ref")) in self._following:
            return []
        wanted = _spelt_out(sent, self._sent_root)
        got = {plain((keyword,)): value for keyword, value in _spelt_out(arrived, self._arrived_root).items()}
        if reference and not any(plain((keyword,)) in got for keyword in wanted.keys() - sent.keys()):
            keyword = "$defs" if "$ref" in arrived else "$ref"
            return [Loss(keyword, f"lacks {keyword}, and with it all that {place} refers to")]
        above = self._following
        self._following = above | {reference} if reference else above
        found = [
            loss
            for keyword, value in wanted.items()
            if self._must_arrive(keyword)
            for loss in self._of_keyword(keyword, value, got.get(plain((keyword,))), place)
        ]
        found += self._of_optional_fields(wanted, got.get(("required",)), mapping(got.get(("properties",))), place)
        self._following = above
        return found

    def _of_optional_fields(self, sent: Json, required: Any, fields: Json, place: str) -> Iterator[Loss]:
        for name in mapping(sent, "properties"):
            is_new = name in listed(required) and name not in listed(sent, "required")
            if is_new and "null" not in listed(_spelt_out(mapping(fields, name), self._arrived_root), "type"):
                yield Loss("required", f"gets a schema that requires the optional field {place}.{name}")

    def _must_arrive(self, keyword: str) -> bool:
        if self._is_translated and self._is_for_gemini:
            return keyword in _OF_GEMINI
        return keyword not in _DEFINITIONS and not (self._is_translated and keyword in _OF_THE_DOCUMENT)

    def _of_keyword(self, keyword: str, sent: Any, arrived: Any, place: str) -> Iterator[Loss]:
        if sent is None or sent in ({}, []):
            return
        if arrived is None:
            yield Loss(keyword, f"lacks {keyword}: {quoted(sent)} in the schema of {place}")
        elif keyword in _BY_NAME:
            for name in mapping(sent):
                if name in mapping(arrived):
                    yield from self.changes(mapping(sent, name), mapping(arrived, name), f"{place}.{name}")
                else:
                    yield Loss(keyword, f"lacks the field {place}.{name}")
        elif keyword in _IN_A_LIST and listed(arrived):
            for one in listed(sent):
                yield from min((self.changes(mapping(one), mapping(other), place) for other in arrived), key=len)
        elif keyword in _SINGLE and isinstance(sent, dict):
            yield from self.changes(sent, mapping(arrived), f"{place}.{keyword}")
        elif not _says_the_same(keyword, sent, arrived):
            yield Loss(keyword, f"gets another schema for {place}: {keyword} is {quoted(arrived)}, not {quoted(sent)}")


def _says_the_same(keyword: str, sent: Any, arrived: Any) -> bool:
    """Gemini writes counts and an enum's numbers as strings."""
    if keyword in ("type", "required"):
        return all(one in listed(arrived) for one in listed(sent))
    if keyword == "enum":
        sent_values, values = ({str(one) for one in listed(side) if one is not None} for side in (sent, arrived))
        return sent_values == values
    if keyword == "description":
        return squeezed(str(sent)) in squeezed(str(arrived))
    return is_same(sent, arrived) or str(sent) == arrived


def _spelt_out(schema: Json, root: Json) -> Json:
    """Rewrites the schema into one standard form, so that equal schemas look the same."""
    may_be_null = False
    for _ in range(_MAX_REFERENCES):
        alternatives = listed(schema, "anyOf") or listed(schema, "oneOf") or listed(schema, "any_of")
        others = [mapping(one) for one in alternatives if string(one, "type").lower() != "null"]
        may_be_null |= len(others) < len(alternatives)
        rest = {keyword: value for keyword, value in schema.items() if keyword not in ("oneOf", "any_of", "anyOf")}
        if len(others) == 1:
            schema = others[0] | rest
        elif reference := string(schema, "$ref") or string(schema, "ref"):
            target = mapping(root, *reference.split("/")[1:])
            schema = target | {keyword: value for keyword, value in schema.items() if keyword not in ("$ref", "ref")}
        elif len(listed(schema, "allOf")) == 1:
            only = mapping(schema, "allOf", 0)
            schema = only | {keyword: value for keyword, value in schema.items() if keyword != "allOf"}
        else:
            schema = rest | ({"anyOf": others} if others else {})
            break
    return _with_plain_values(schema, may_be_null=may_be_null)


def _with_plain_values(schema: Json, *, may_be_null: bool) -> Json:
    """Writes `type` as a list in lower case, and `const` as `enum`."""
    schema = dict(schema)
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    types = [kind.lower() for kind in map(string, listed(schema, "type") or [schema.get("type")]) if kind]
    types += [string(one, "type").lower() for one in listed(schema, "anyOf") if list(one) == ["type"]]
    if schema.pop("nullable", False) or may_be_null:
        types.append("null")
    return schema | ({"type": types} if types else {})
