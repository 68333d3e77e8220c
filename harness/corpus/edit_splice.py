"""Adds entries to mappings by inserting text. Nothing is dumped again, so whatever was written survives."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from yaml import AliasEvent, CollectionEndEvent, CollectionStartEvent, MappingStartEvent, NodeEvent, ScalarEvent

from harness.corpus.edit_text import WIDTH, Writer
from harness.documents.events import parsing, position_of
from harness.documents.positions import Path
from harness.support.problems import Position

Additions = Mapping[Path, Mapping[str, Any]]
"""New entries, by the path of the mapping that gets them."""

_LINE_BREAK = re.compile(r"\r\n?|\n")
_MARGIN = re.compile(r"(?: |- )*")
_COMMA = re.compile(r"[ \t]*,")


class BorrowedError(Exception):
    """Some mappings are not written where their paths lead."""

    def __init__(self, places: dict[Position, str]) -> None:
        super().__init__(places)
        self.places = places
        """What stands in the way, such as "the alias *a"."""


class _Site(NamedTuple):
    """The events of a mapping that gets entries."""

    path: Path
    start: Any
    keys: list[Any]
    last: Any
    """The event that ends its last value."""
    end: Any


def spliced(text: bytes, additions: Additions) -> str:
    """`text` is a valid document in UTF-8. An edit also shows wherever its mapping is aliased."""
    page = _Page(text.decode())
    insertions = [
        insertion for site in _sites(text, additions) for insertion in _insertions(page, site, additions[site.path])
    ]
    out = Writer()
    done = 0
    # The sort is stable, and a mapping ends before its parent does: where both grow at one place, it comes first.
    for insertion in sorted(insertions, key=lambda insertion: insertion.offset):
        out.write(page.text[done : insertion.offset])
        done = insertion.offset
        insertion.write_to(out)
    out.write(page.text[done:])
    return out.text()


def _sites(text: bytes, additions: Additions) -> list[_Site]:
    with parsing(text) as parser:
        walk = _Walk(iter(parser.get_event, None), additions)
    if walk.borrowed:
        raise BorrowedError(walk.borrowed)
    return walk.sites


class _Walk:
    def __init__(self, events: Iterator[Any], additions: Additions) -> None:
        self.sites: list[_Site] = []
        self.borrowed: dict[Position, str] = {}
        self._events = events
        self._additions = additions
        self._last: Any = None
        self._anchored: dict[str, str] = {}
        self._wanted: dict[Path, set[str | int]] = {path: set() for path in additions}
        for path in additions:
            for length, part in enumerate(path):
                self._wanted.setdefault(path[:length], set()).add(part)
        self._visit(next(event for event in events if isinstance(event, NodeEvent)), ())

    def _visit(self, event: Any, path: Path | None) -> None:
        """`path` is None where nothing below gets an entry."""
        if isinstance(event, CollectionStartEvent):
            end = self._mapping(event, path) if isinstance(event, MappingStartEvent) else self._sequence(path)
            if event.flow_style:
                self._last = end
            return
        self._last = event
        if isinstance(event, AliasEvent):
            if path is not None:
                self.borrowed[position_of(event.start_mark)] = f"the alias *{event.anchor}"
        elif event.anchor:
            self._anchored[event.anchor] = event.value

    def _sequence(self, path: Path | None) -> Any:
        index = 0
        while not isinstance(event := next(self._events), CollectionEndEvent):
            self._visit(event, (*path, index) if path is not None and index in self._wanted[path] else None)
            index += 1
        return event

    def _mapping(self, start: Any, path: Path | None) -> Any:
        unseen = set() if path is None else set(self._wanted[path])
        keys = []
        merge = start
        while not isinstance(key := next(self._events), CollectionEndEvent):
            keys.append(key)
            self._visit(key, None)
            name = key.value if isinstance(key, ScalarEvent) else self._anchored.get(key.anchor, "")
            self._visit(next(self._events), (*path, name) if path is not None and name in unseen else None)
            unseen.discard(name)
            if name == "<<":
                merge = key
        if unseen:
            self.borrowed[position_of(merge.start_mark)] = 'this "<<" merge'
        if path is not None and path in self._additions:
            self.sites.append(_Site(path, start, keys, self._last, key))
        return key


class _Page:
    """The text, by libyaml's lines and columns."""

    def __init__(self, text: str) -> None:
        self.text = text
        breaks = list(_LINE_BREAK.finditer(text))
        # libyaml does not count a second byte order mark.
        self.starts = [int(text.startswith("\ufeff")), *(match.end() for match in breaks)]
        self.ends = [*(match.start() for match in breaks), len(text)]

    def offset(self, mark: Any) -> int:
        return int(self.starts[mark.line] + mark.column)

    def line_break(self, line: int) -> str:
        """The break that ends a line. The last line has none, and takes that of the line above."""
        line = min(line, len(self.starts) - 2)
        return self.text[self.ends[line] : self.starts[line + 1]] if line >= 0 else "\n"

    def margin(self, line: int) -> int:
        match = _MARGIN.match(self.text, self.starts[line])
        return len(match[0]) if match else 0


@dataclass(slots=True)
class _Insertion:
    offset: int
    before: str = ""
    entries: Mapping[str, Any] = field(default_factory=dict)
    after: str = ""
    line_break: str = "\n"
    indent: int = 0
    nesting: int = 0
    """How much further a nested block is indented. 0 is for flow style."""
    one_a_line: bool = False
    follows_entry: bool = False
    tail: int = 0
    """How much of the line is still to come."""
    quoted: bool = False

    def write_to(self, out: Writer) -> None:
        out.line_break = self.line_break
        out.quoted = self.quoted
        out.write(self.before)
        if self.nesting:
            out.block(self.entries, self.indent, self.nesting)
        else:
            out.flow(self.entries, self.indent, tail=self.tail, follows=self.follows_entry, one_a_line=self.one_a_line)
        out.write(self.after)


def _insertions(page: _Page, site: _Site, entries: Mapping[str, Any]) -> Iterator[_Insertion]:
    end = site.last.end_mark if site.keys else site.start.end_mark
    insertion = _Insertion(page.offset(end), entries=entries, line_break=page.line_break(end.line))
    # A file that is also JSON stays JSON.
    insertion.quoted = bool(site.keys) and all(getattr(key, "style", "") == '"' for key in site.keys)
    if not site.start.flow_style:
        _place_in_block(page, site, insertion)
    elif _place_in_braces(page, site, insertion):
        yield _Insertion(page.offset(end), ",")
    yield insertion


def _place_in_block(page: _Page, site: _Site, insertion: _Insertion) -> None:
    first = site.start.end_mark
    end = site.last.end_mark
    insertion.indent = first.column
    above = first.line - 1
    while above > 0 and page.text[page.starts[above] : page.ends[above]].lstrip()[:1] in ("", "#"):
        above -= 1
    nesting = first.column - page.margin(max(above, 0))
    insertion.nesting = nesting if nesting > 0 else 2
    if getattr(site.last, "style", "") not in ("|", ">"):
        insertion.offset = page.ends[end.line]
        insertion.before = insertion.line_break + " " * first.column
        return
    # A block scalar that ends the file without a line break would gain one, so the entries then go above its key.
    line = site.keys[-1].start_mark.line if end.column else end.line
    insertion.offset = page.starts[line]
    insertion.line_break = insertion.after = page.line_break(line - 1)
    insertion.before = " " * first.column


def _place_in_braces(page: _Page, site: _Site, insertion: _Insertion) -> bool:
    """Returns whether the last value needs a comma of its own."""
    first = site.keys[0].start_mark if site.keys else site.start.end_mark
    line = site.last.end_mark.line if site.keys else first.line
    margin = page.margin(first.line)
    insertion.indent = first.column if first.column <= max(margin, WIDTH // 2) else margin + 4
    key_lines = {key.start_mark.line for key in site.keys}
    insertion.one_a_line = len(site.keys) > 1 and len(key_lines) == len(site.keys)
    if not site.keys or site.end.start_mark.line == line:
        insertion.follows_entry = bool(site.keys)
        insertion.tail = page.ends[line] - insertion.offset
        return False
    # The brace closes further down, so start a new line: a comment stays beside the value that it is about.
    trailing_comma = _COMMA.match(page.text, insertion.offset)
    insertion.offset = page.ends[line]
    insertion.before = insertion.line_break + " " * insertion.indent
    insertion.after = "," if trailing_comma else ""
    insertion.tail = len(insertion.after)
    return not trailing_comma
