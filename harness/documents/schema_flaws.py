"""Lists every way in which a value departs from the published schema, in an author's words."""

from collections.abc import Iterator
from difflib import get_close_matches
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators

from harness.documents.flaw import Flaw
from harness.documents.positions import Path
from harness.support.json_schema import Schema
from harness.support.problems import nearest, suggestion
from harness.support.text import quoted

_MAX_FIELDS = 60
_WHOLE = "the value"
_TYPE_NAMES = {
    "string": "a string",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a mapping",
    "null": "null",
}
_OLD_BOOLEANS = {
    **dict.fromkeys(("yes", "y", "on", "true", "1"), "true"),
    **dict.fromkeys(("no", "n", "off", "false", "0"), "false"),
}

# JSON Schema takes 1.0 for an integer; the loader coerces nothing.
_Validator = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator,
    type_checker=Draft202012Validator.TYPE_CHECKER.redefine("integer", lambda _, value: type(value) is int),
)


def schema_flaws(value: Any, definition: type, published: Schema, whole: str) -> Iterator[Flaw]:
    schema = {"$ref": f"#/$defs/{definition.__name__}", "$defs": published["$defs"]}
    for error in _Validator(schema).iter_errors(value):
        for flaw in _explained(error):
            yield flaw if flaw.path else flaw._replace(message=flaw.message.replace(_WHOLE, whole, 1))


def _explained(error: ValidationError) -> Iterator[Flaw]:
    path: Path = tuple(error.absolute_path)
    value: Any = error.instance
    rule: Any = error.validator_value
    schema: Any = error.schema
    match error.validator:
        case "anyOf":
            # The errors that matter are those of the member that has the value's type, or else of the first.
            members = [inner for inner in error.context or () if inner.validator_value != "null"]
            of_another_type = ("type", "enum") if isinstance(value, list) else ("type",)
            meant = [inner for inner in members if inner.relative_path or inner.validator not in of_another_type]
            for inner in meant or members[:1]:
                for flaw in _explained(inner):
                    if _lacks_brackets(inner, rule):
                        yield flaw._replace(hint=f"write [{value[:80]}] for a list of one; otherwise, {flaw.hint}")
                    else:
                        yield flaw
        case "additionalProperties":
            for key in value:
                if key not in schema["properties"]:
                    yield Flaw((*path, key), f"unknown field {quoted(key)}", _field_hint(key, value, schema), True)
        case "required":
            known = schema.get("properties", rule)
            misspelt = [nearest(key, known) for key in islice(value, _MAX_FIELDS) if key not in known]
            for key in rule:
                if key not in value and key not in misspelt:
                    choices = schema.get("properties", {}).get(key, {}).get("enum", ())
                    hint = f"add {key}: {choices[0]}" if len(choices) == 1 else ""
                    yield Flaw(path, f"missing field {quoted(key)}", hint, at_key=True)
        case "type" if schema.get("writeOnly"):
            # A secret is not shown, nor is what follows a colon that has no space.
            name, colon, _ = _name(path).partition(":")
            hint = "a colon needs a space after it" if colon else _type_hint(rule, value)
            yield Flaw(path, f"{name} must be {_TYPE_NAMES[rule]}", hint)
        case "type":
            message = f"{_name(path)} must be {_TYPE_NAMES[rule]}, not {_described(value)}"
            glued = value is None and ":" in _name(path)
            yield Flaw(path, message, "a colon needs a space after it" if glued else _type_hint(rule, value))
        case "enum":
            hint = suggestion(value if isinstance(value, str) else "", [str(choice) for choice in rule if choice])
            yield Flaw(path, f"{_name(path)} cannot be {_described(value)}", hint)
        case "minLength" if "propertyNames" in error.schema_path:
            yield Flaw((*path, value), "a name must not be empty", at_key=True)
        case "minLength" | "minItems" | "minProperties":
            yield Flaw(path, f"{_name(path)} must not be empty")
        case "minimum" | "maximum":
            bound = "at least" if error.validator == "minimum" else "at most"
            yield Flaw(path, f"{_name(path)} must be {bound} {rule:g}, not {value}")
        case "uniqueItems":
            yield Flaw(path, f"{_name(path)} lists an entry twice")
        case _:
            yield Flaw(path, f"{_name(path)} cannot be {_described(value)}", schema.get("description", ""))


def _lacks_brackets(error: ValidationError, members: list[Schema]) -> bool:
    """Whether a lone name stands where a keyword or a list of names belongs, and is no misspelt keyword."""
    keywords: Any = error.validator_value
    if error.validator != "enum" or not isinstance(error.instance, str):
        return False
    if get_close_matches(error.instance[:80], list(map(str, keywords)), cutoff=0.8):
        return False
    return any(member.get("items", {}).get("type") == "string" for member in members)


def _name(path: Path) -> str:
    if not path:
        return _WHOLE
    return path[-1][:80] if isinstance(path[-1], str) else f"an entry of {_name(path[:-1])}"


def _described(value: object) -> str:
    if isinstance(value, dict):
        return "a mapping"
    return "a list" if isinstance(value, list) else quoted(value)


def _field_hint(key: str, mapping: dict[str, Any], schema: dict[str, Any]) -> str:
    if mapping[key] is None and nearest(key, schema["properties"]) is None:
        return "inside braces a comma ends the text, and a colon needs a space after it; quote text with commas"
    return suggestion(key, schema["properties"])


def _type_hint(wanted: str, value: object) -> str:
    if wanted == "boolean" and str(value).lower() in _OLD_BOOLEANS:
        return f"write {_OLD_BOOLEANS[str(value).lower()]}"
    if value is None:
        empty = {"object": "write {} for an empty one", "array": "write [] for an empty one"}
        return empty.get(wanted, 'give it a value; text that starts with "#" needs quotes')
    if wanted == "string":
        return "quote it"
    if wanted in ("number", "integer") and isinstance(value, str):
        digits = "only digits" if wanted == "integer" else "digits and a decimal point"
        return f"write {digits}, without quotes, commas or units"
    return 'put it in [brackets], or start each entry with "- "' if wanted == "array" else ""
