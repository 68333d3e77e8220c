"""Values that fit a JSON schema. A real client runs the tool that gets them, so they are as harmless as can be."""

import math
import re
from typing import Any

from harness.providers.parts import Json, dig, listed, mapping, string

_MAX_DEPTH = 12
_MAX_LENGTH = 200
_BY_FORMAT = {
    "date-time": "2026-01-01T00:00:00Z",
    "date": "2026-01-01",
    "time": "00:00:00Z",
    "duration": "P1D",
    "email": "someone@example.invalid",
    "hostname": "example.invalid",
    "ipv4": "192.0.2.1",
    "uri": "https://example.invalid/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}
_BY_NAME = (
    (re.compile("^(cmd|command|script)$"), "pwd"),
    (re.compile("dir|folder|cwd"), "."),
    (re.compile("path|file"), "{word}.txt"),
    (re.compile("url"), _BY_FORMAT["uri"]),
)


def example_of(schema: Json, word: str) -> Any:
    """Has only what is required. Free text is made of `word`. A `pattern` is met only by a stated example."""
    return _Examples(schema, word).of(schema, "", _MAX_DEPTH)


class _Examples:
    def __init__(self, root: Json, word: str) -> None:
        self._root = root
        self._word = word
        self._room = 10_000

    def of(self, schema: Json, name: str, depth: int) -> Any:
        self._room -= 1
        if depth < 0 or self._room < 0:
            return None
        if "const" in schema:
            return schema["const"]
        if stated := listed(schema, "enum") or listed(schema, "examples"):
            return stated[0]
        if (inner := self._spelt_out(schema)) is not None:
            return self.of(inner, name, depth - 1)
        match _type_of(schema):
            case "object":
                fields = [field for field in listed(schema, "required") if isinstance(field, str)]
                return {field: self.of(mapping(schema, "properties", field), field, depth - 1) for field in fields}
            case "array":
                # An array that may be empty gets one item near the root, and none further down.
                optional = min(1, _count(schema, "maxItems", 1)) if depth > _MAX_DEPTH // 2 else 0
                wanted = _count(schema, "minItems") or optional
                items = listed(schema, "prefixItems") or [mapping(schema, "items")] * wanted
                return [self.of(mapping(item), name, depth - 1) for item in items]
            case "integer" | "number" as kind:
                return _number(schema, is_whole=kind == "integer")
            case "boolean":
                return False
            case "null":
                return None
        return self._text(schema, name)

    def _spelt_out(self, schema: Json) -> Json | None:
        """One step closer to a schema without references and alternatives, if it has any."""
        for keyword in ("$ref", "ref", "allOf", "anyOf", "any_of", "oneOf"):
            if keyword not in schema:
                continue
            parts = [mapping(one) for one in listed(schema, keyword)]
            if reference := string(schema, keyword):
                parts = [mapping(self._root, *reference.split("/")[1:])]
            elif keyword != "allOf":
                # A reference may lead back to this schema, so an alternative without one ends sooner.
                parts = sorted(parts, key=lambda one: ("$ref" in one, _type_of(one) == "null"))[:1]
            merged = {key: value for key, value in schema.items() if key != keyword}
            for part in parts:
                properties = mapping(merged, "properties") | mapping(part, "properties")
                required = listed(merged, "required") + listed(part, "required")
                merged |= part | {"properties": properties, "required": required}
            return merged
        return None

    def _text(self, schema: Json, name: str) -> str:
        by_name = next((text for pattern, text in _BY_NAME if pattern.search(name.lower())), "{word}")
        text = string(schema, "default") or _BY_FORMAT.get(string(schema, "format")) or by_name.format(word=self._word)
        return text.ljust(_count(schema, "minLength"), "x")[: _count(schema, "maxLength", _MAX_LENGTH)]


def _type_of(schema: Json) -> str:
    """Gemini writes types in capitals."""
    named = [kind.lower() for kind in map(string, listed(schema, "type") or [schema.get("type")]) if kind]
    implied = "object" if schema.get("properties") else "string"
    return min(named, key=lambda kind: kind == "null", default=implied)


def _count(schema: Json, keyword: str, default: int = 0) -> int:
    """Gemini writes counts as strings."""
    count = str(schema.get(keyword))
    return min(int(count), _MAX_LENGTH) if re.fullmatch("[0-9]{1,9}", count) else default


def _number(schema: Json, *, is_whole: bool) -> float:
    def bound(keyword: str, default: float) -> float:
        value = dig(schema, keyword)
        return value if type(value) in (int, float) and abs(value) < 1e15 else default

    step = max(bound("multipleOf", 1), 1e-9)
    above = bound("exclusiveMinimum", -math.inf)
    below = bound("exclusiveMaximum", math.inf)
    least = max(bound("minimum", -math.inf), above)
    most = min(bound("maximum", math.inf), below)
    near = math.ceil(min(max(1, least), most) / step) * step
    fitting = [one for one in (near, near + step, near - step) if least <= one <= most and above < one < below]
    middle = (least + most) / 2 if math.isfinite(least + most) else near
    value = fitting[0] if fitting else middle
    return int(value) if is_whole else value
