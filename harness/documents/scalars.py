"""The YAML 1.2 core schema, less the numbers that parsers disagree on."""

import math
import re

Scalar = str | int | float | bool | None

CORE_TAG = "tag:yaml.org,2002:"

_WORDS: dict[str, Scalar] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(
    r"(?P<int>[-+]?[0-9]+|0o[0-7]+|0x[0-9a-fA-F]+)"
    r"|(?P<float>[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<unbounded>[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))"
)
_LEADING_ZERO = re.compile(r"[-+]?0[0-9]")
_TAGGED_TYPES: dict[str, tuple[type, ...]] = {
    CORE_TAG + "null": (type(None),),
    CORE_TAG + "bool": (bool,),
    CORE_TAG + "int": (int,),
    CORE_TAG + "float": (float, int),
}


class ScalarError(Exception):
    """Its arguments are a message and a hint."""


def resolve_plain(text: str) -> Scalar:
    if text in _WORDS:
        return _WORDS[text]
    number = _NUMBER.fullmatch(text)
    if number is None:
        return text
    if _LEADING_ZERO.match(text):
        raise ScalarError(
            f"the number {text[:40]} has a leading zero, which parsers read differently",
            "drop the zero, or quote it if it is text",
        )
    if number.lastgroup == "int":
        if len(text) > 40 or not -(2**63) <= int(text, 0) < 2**63:
            raise ScalarError(f"the number {text[:40]} does not fit in 64 bits", "quote it if it is text")
        return int(text, 0)
    if number.lastgroup == "unbounded" or not math.isfinite(float(text)):
        raise ScalarError(f"{text[:40]} is not a finite number", "NaN and infinity are not allowed")
    return float(text)


def resolve_tagged(text: str, tag: str) -> Scalar:
    if tag in ("!", CORE_TAG + "str"):
        return text
    if tag not in _TAGGED_TYPES:
        raise ScalarError(*refused_tag(tag))
    value = resolve_plain(text)
    if type(value) not in _TAGGED_TYPES[tag]:
        raise ScalarError(f"the value does not fit its tag {tag.replace(CORE_TAG, '!!')}", "")
    return float(value) if tag == CORE_TAG + "float" and isinstance(value, int) else value


def refused_tag(tag: str) -> tuple[str, str]:
    return f"the tag {tag.replace(CORE_TAG, '!!')[:80]} is not allowed", 'quote text that starts with "!"'
