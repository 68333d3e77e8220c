"""Reads JSON one value at a time. The parsing is `json`'s, over a window that moves along the text."""

import json
import re
from collections.abc import Iterator
from typing import Any

from harness.documents.encoding import UnreadableError
from harness.support.problems import Position, json_cause

_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"[ \t\r\n]*")
_MAX_TOKEN_LENGTH = 16
"""A number, a word or an escape that is cut by the window's end is noticed within this distance of it."""


class JsonCursor:
    def __init__(self, chunks: Iterator[str], line: int = 1) -> None:
        self.position = Position(line, 1)
        self._chunks = chunks
        self._window = ""
        self._start = 0
        """Where `position` is in the window."""

    def peek(self, ignored: re.Pattern[str] = _SPACE) -> str:
        """Moves to the next character that is not ignored, and returns it. It is empty at the end."""
        while True:
            found = ignored.match(self._window, self._start)
            assert found
            self._move_to(found.end())
            if self._start < len(self._window) or not self._widen():
                return self._window[self._start : self._start + 1]

    def is_at(self, kind: type) -> bool:
        return self.peek() == ("{" if kind is dict else "[")

    def value(self) -> Any:
        return self.value_and_text()[0]

    def skip(self) -> None:
        self.value()

    def value_and_text(self) -> tuple[Any, str]:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._window, self._start)
            except json.JSONDecodeError as error:
                may_be_cut = error.msg.startswith("Unterminated") or self._is_near_the_end(error.pos)
                if not (may_be_cut and self._widen()):
                    self._move_to(error.pos)
                    raise self._invalid(json_cause(error)) from None
            except (RecursionError, ValueError):
                message = "the JSON is nested too deeply, or has too long a number"
                raise UnreadableError(self.position, message) from None
            else:
                may_be_cut = isinstance(value, int | float) and self._is_near_the_end(end)
                if not (may_be_cut and self._widen()):
                    text = self._window[self._start : end]
                    self._move_to(end)
                    return value, text

    def fields(self) -> Iterator[str]:
        for _ in self._members("}"):
            if self.peek() != '"':
                raise self._invalid("Expecting property name enclosed in double quotes")
            key = self.value()
            self._expect(":")
            yield key

    def items(self) -> Iterator[None]:
        return self._members("]")

    def finish(self) -> None:
        if self.peek():
            raise self._invalid("Extra data")

    def _members(self, closing: str) -> Iterator[None]:
        self._move_to(self._start + 1)
        if self.peek() != closing:
            yield
        while self.peek() != closing:
            self._expect(",")
            yield
        self._move_to(self._start + 1)

    def _expect(self, delimiter: str) -> None:
        if self.peek() != delimiter:
            raise self._invalid(f"Expecting '{delimiter}' delimiter")
        self._move_to(self._start + 1)

    def _invalid(self, cause: str) -> UnreadableError:
        return UnreadableError(self.position, f"invalid JSON: {cause}")

    def _is_near_the_end(self, index: int) -> bool:
        return len(self._window) - index < _MAX_TOKEN_LENGTH

    def _move_to(self, index: int) -> None:
        line, column = self.position
        if breaks := self._window.count("\n", self._start, index):
            self.position = Position(line + breaks, index - self._window.rfind("\n", self._start, index))
        else:
            self.position = Position(line, column + index - self._start)
        self._start = index

    def _widen(self) -> bool:
        """At least doubles what is unread, so that a long value is parsed only a few times. False at the end."""
        unread = self._window[self._start :]
        added: list[str] = []
        size = 0
        for chunk in self._chunks:
            added.append(chunk)
            size += len(chunk)
            if size > len(unread):
                break
        if size:
            self._window = "".join((unread, *added))
            self._start = 0
        return bool(size)


def without_trailing_space(chunks: Iterator[str]) -> Iterator[str]:
    """Drops the space at the end, so that a text that is cut short has its error at the cut and not a line below."""
    space: list[str] = []
    for chunk in chunks:
        if text := chunk.rstrip(" \t\r\n"):
            yield "".join((*space, text))
            space.clear()
        space.append(chunk[len(text) :])
