"""The text of new entries, which reads the same under YAML 1.1 and 1.2."""

import json
import re
import sys
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import yaml

WIDTH = 120

_WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_./@-]*")
_NOT_TEXT = frozenset(("y", "n", "yes", "no", "on", "off", "true", "false", "null"))


@lru_cache(maxsize=1024, typed=True)
def _scalar(value: Any, quoted: bool) -> str:
    if isinstance(value, float):
        return str(yaml.safe_dump([value], default_flow_style=True))[1:-2]
    if not isinstance(value, str):
        return json.dumps(value)
    if not quoted and _WORD.fullmatch(value) and value.lower() not in _NOT_TEXT:
        return value
    if value.isprintable():
        return json.dumps(value, ensure_ascii=False)
    return str(yaml.safe_dump(value, default_style='"', width=sys.maxsize)).rstrip("\n")


class Writer:
    """Collects text, and knows its column so that it can wrap."""

    def __init__(self) -> None:
        self.line_break = "\n"
        self.quoted = False
        self._parts: list[str] = []
        self._column = 0

    def text(self) -> str:
        return "".join(self._parts)

    def write(self, text: str) -> None:
        self._parts.append(text)
        line_start = max(text.rfind("\n"), text.rfind("\r")) + 1
        self._column = len(text) - line_start if line_start else self._column + len(text)

    def block(self, entries: Mapping[str, Any], indent: int, nesting: int) -> None:
        for index, (key, value) in enumerate(entries.items()):
            if index:
                self._new_line(indent)
            if isinstance(value, Mapping) and value:
                self.write(self._label(key).rstrip())
                self._new_line(indent + nesting)
                self.block(value, indent + nesting, nesting)
            else:
                self.write(self._label(key))
                self._value(value, tail=0)

    def flow(self, items: Any, indent: int, *, tail: int, follows: bool = False, one_a_line: bool = False) -> None:
        """What goes between brackets. `tail` is the room to leave after it."""
        for index, (label, value) in enumerate(self._labelled(items), start=1):
            room = tail if index == len(items) else 1
            if follows or index > 1:
                self.write(",")
                if one_a_line or self._column + len(f" {label}{self._inline(value)}") + room > WIDTH:
                    self._new_line(indent)
                else:
                    self.write(" ")
            self.write(label)
            self._value(value, room)

    def _value(self, value: Any, tail: int) -> None:
        if brackets := _brackets(value):
            self.write(brackets[0])
            self.flow(value, self._column, tail=tail + 1)
            self.write(brackets[1])
        else:
            self.write(_scalar(value, self.quoted))

    def _inline(self, value: Any) -> str:
        if brackets := _brackets(value):
            inner = ", ".join(label + self._inline(item) for label, item in self._labelled(value))
            return brackets[0] + inner + brackets[1]
        return _scalar(value, self.quoted)

    def _labelled(self, items: Any) -> list[tuple[str, Any]]:
        if isinstance(items, Mapping):
            return [(self._label(key), value) for key, value in items.items()]
        return [("", value) for value in items]

    def _label(self, key: str) -> str:
        return f"{_scalar(key, self.quoted)}: "

    def _new_line(self, indent: int) -> None:
        self.write(self.line_break + " " * indent)


def _brackets(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{}"
    return "[]" if isinstance(value, list) else ""
