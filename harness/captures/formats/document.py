"""A HAR file or a cassette: one JSON or YAML document, whose long lists are read an entry at a time."""

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager
from typing import Any, Protocol

from harness.documents.encoding import UnreadableError
from harness.support.problems import Position
from harness.support.text import quoted

Path = tuple[str, ...]


class Cursor(Protocol):
    """A cursor stands before a value. After each step of `fields` or `items`, the caller reads or skips one value."""

    @property
    def position(self) -> Position: ...

    def is_at(self, kind: type) -> bool:
        """Whether the value is a `dict` or a `list` that can be stepped through."""

    def value(self) -> Any: ...

    def skip(self) -> None: ...

    def fields(self) -> Iterator[str]: ...

    def items(self) -> Iterator[None]: ...

    def finish(self) -> None:
        """Raises if anything follows the document."""


class Document:
    def __init__(self, open_cursor: Callable[[], AbstractContextManager[Cursor]], lists: Collection[Path]) -> None:
        self.outline: Any = None
        """The document's shape down to the `lists`. Their entries, and the values of all other fields, are None."""
        self.has_begun_a_list = False
        self._open_cursor = open_cursor
        self._lists = lists
        self._ways = {path[:length] for path in lists for length in range(len(path))}

    def read_outline(self) -> None:
        with self._open_cursor() as cursor:
            self.outline = self._outline_at(cursor, ())
            cursor.finish()

    def entries(self, *path: str) -> Iterator[Any]:
        """The entries of a list that the outline shows."""
        with self._open_cursor() as cursor:
            yield from _entries_at(cursor, path)

    def _outline_at(self, cursor: Cursor, path: Path) -> Any:
        if path in self._lists and cursor.is_at(list):
            self.has_begun_a_list = True
            entries: list[None] = []
            for _ in cursor.items():
                cursor.skip()
                entries.append(None)
            return entries
        if path not in self._ways or not cursor.is_at(dict):
            return cursor.value()
        fields: dict[str, Any] = {}
        for key in cursor.fields():
            inner = (*path, key)
            if inner not in self._lists and inner not in self._ways:
                cursor.skip()
                fields[key] = None
            elif key in fields:
                raise UnreadableError(
                    cursor.position, f"{quoted(key)} is given twice", "keep each capture in its own file"
                )
            else:
                fields[key] = self._outline_at(cursor, inner)
        return fields


def _entries_at(cursor: Cursor, path: Path) -> Iterator[Any]:
    if not cursor.is_at(dict if path else list):
        value = cursor.value()
        for key in path:
            value = value[key]
        yield from value
    elif path:
        for key in cursor.fields():
            if key == path[0]:
                yield from _entries_at(cursor, path[1:])
                return
            cursor.skip()
    else:
        yield from (cursor.value() for _ in cursor.items())
