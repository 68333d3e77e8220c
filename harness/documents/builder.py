"""Builds plain data from exactly one document, without recursion, and refuses what `yaml.load` lets pass."""

from typing import Any, NamedTuple

from yaml import (
    AliasEvent,
    DocumentStartEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
)

from harness.documents.encoding import UnreadableError
from harness.documents.events import MAX_DEPTH, parsing, position_of, too_deep
from harness.documents.limits import MAX_PROBLEMS, Expansion
from harness.documents.misreads import misreads, refuse_old_line_breaks
from harness.documents.positions import first_keys
from harness.documents.scalars import CORE_TAG, ScalarError, refused_tag, resolve_plain, resolve_tagged
from harness.support.problems import Position, Problem
from harness.support.text import quoted

_MAX_SHARED_SCALAR_LENGTH = 40

# A slot says where the next value goes. It is the key that has just been read, or one of these markers.
_ITEM = object()
_KEY = object()
_MERGE = object()
_DISCARD = object()

_UNSEEN = object()
"""Marks a miss in the cache of plain scalars, where None is a value."""


class Document(NamedTuple):
    value: Any
    problems: list[Problem]
    complete: bool
    """False when a problem stopped the reading, so that `value` means nothing."""


class _Open:
    """Stands for an anchored collection until its end is read."""


def read_document(text: bytes) -> Document:
    """`text` is UTF-8 without a byte order mark."""
    builder = _Builder(text)
    try:
        refuse_old_line_breaks(text)
        with parsing(text) as parser:
            value = builder.build(parser)
        misread = list(misreads(text))
    except UnreadableError as error:
        return Document(None, [*builder.problems(), error.problem], complete=False)
    return Document(value, builder.problems() + misread, complete=not misread)


class _Builder:
    def __init__(self, text: bytes) -> None:
        self._text = text
        self._problems: list[Problem] = []
        self._duplicates: dict[Position, int] = {}
        self._anchors: dict[str, Any] = {}
        self._expansion = Expansion(text)
        self._plain: dict[str, Any] = {}
        self._merge_keys: list[Any] = []

    def build(self, parser: Any) -> Any:
        """Runs once for every event of a file, so the common paths are inline."""
        documents: list[Any] = []
        container: Any = documents
        slot: Any = _ITEM
        stack: list[tuple[Any, Any, Any, _Open | None]] = []
        plain = self._plain
        for event in iter(parser.get_event, None):
            kind = type(event)
            if kind is ScalarEvent:
                if event.style or event.tag or (value := plain.get(event.value, _UNSEEN)) is _UNSEEN:
                    value = self._scalar(event)
                if event.anchor:
                    self._anchors[event.anchor] = value
            elif kind is MappingStartEvent or kind is SequenceStartEvent:
                if len(stack) == MAX_DEPTH:
                    raise too_deep(position_of(event.start_mark))
                stack.append((container, slot, event, self._open(event) if event.anchor or event.tag else None))
                container, slot = ({}, _KEY) if kind is MappingStartEvent else ([], _ITEM)
                continue
            elif kind is MappingEndEvent or kind is SequenceEndEvent:
                value = self._merged(container) if slot is _KEY and _MERGE in container else container
                container, slot, event, placeholder = stack.pop()
                if placeholder and self._anchors[event.anchor] is placeholder:
                    self._anchors[event.anchor] = value
            elif kind is AliasEvent:
                # A merged mapping's entries join the open mapping, so they lie one level higher.
                value = self._alias(event, len(stack) - 1 if slot is _MERGE else len(stack))
            elif kind is DocumentStartEvent and documents:
                raise UnreadableError(
                    position_of(event.start_mark),
                    "a second document starts here",
                    'remove the "---", or split the file',
                )
            else:
                continue

            if slot is _ITEM:
                container.append(value)
            elif slot is not _KEY:
                if slot is not _DISCARD:
                    container[slot] = value
                slot = _KEY
            elif type(value) is str and value not in container and value != "<<":
                slot = value
            else:
                slot = self._unusual_key(value, event, container, in_braces=stack[-1][2].flow_style)
        if not documents or documents[0] is None:
            raise UnreadableError(Position(), "the file is empty")
        return documents[0]

    def problems(self) -> list[Problem]:
        problems = list(self._problems)
        for duplicate, first in first_keys(self._text, self._duplicates):
            index = self._duplicates[duplicate]
            problems[index] = problems[index]._replace(message=f"{problems[index].message}, first on line {first.line}")
        return problems

    def _report(self, event: Any, message: str, hint: str = "") -> None:
        if len(self._problems) == MAX_PROBLEMS:
            raise UnreadableError(position_of(event.start_mark), f"stopped reading after {MAX_PROBLEMS} problems")
        self._problems.append(Problem(position_of(event.start_mark), message, hint))

    def _report_duplicate(self, event: Any, key: str, hint: str) -> None:
        self._report(event, f"duplicate key {quoted(key)}", hint)
        self._duplicates[position_of(event.start_mark)] = len(self._problems) - 1

    def _scalar(self, event: Any) -> Any:
        text = event.value
        try:
            if event.tag:
                return resolve_tagged(text, event.tag)
            if event.style:
                return text
            value = resolve_plain(text)
        except ScalarError as error:
            self._report(event, *error.args)
            return text
        if len(text) <= _MAX_SHARED_SCALAR_LENGTH:
            self._plain[text] = value
        return value

    def _open(self, event: Any) -> _Open | None:
        own_tag = CORE_TAG + ("map" if isinstance(event, MappingStartEvent) else "seq")
        if event.tag not in (None, "!", own_tag):
            self._report(event, *refused_tag(event.tag))
        if not event.anchor:
            return None
        placeholder = self._anchors[event.anchor] = _Open()
        return placeholder

    def _alias(self, event: Any, depth: int) -> Any:
        position = position_of(event.start_mark)
        if event.anchor not in self._anchors:
            raise UnreadableError(
                position,
                f"the alias *{event.anchor} has no anchor",
                f'write &{event.anchor} above it, or quote text that starts with "*"',
            )
        value = self._anchors[event.anchor]
        if isinstance(value, _Open):
            raise UnreadableError(position, f"the alias *{event.anchor} is recursive: it lies inside its own anchor")
        self._expansion.add(value, depth, position)
        return value

    def _unusual_key(self, key: Any, event: Any, mapping: dict[Any, Any], *, in_braces: bool) -> Any:
        if type(key) is not str:
            hint = 'quote text that starts with "{" or "["' if isinstance(key, dict | list) else "quote it"
            if in_braces and mapping and type(key) is int:
                hint += "; if this is part of a number, write that without a comma"
            self._report(event, "a key must be a string", hint)
        elif key == "<<" and isinstance(event, ScalarEvent) and not event.style and not event.tag:
            if _MERGE not in mapping:
                self._merge_keys.append(event)
                return _MERGE
            self._report_duplicate(event, key, "merge several mappings with <<: [*first, *second]")
        elif key in mapping:
            self._report_duplicate(event, key, 'remove one, or start a new list entry with "- "')
        else:
            return key
        return _DISCARD

    def _merged(self, mapping: dict[Any, Any]) -> dict[Any, Any]:
        """The mapping's own keys win, then those of the earlier source."""
        sources = mapping.pop(_MERGE)
        merge_key = self._merge_keys.pop()
        merged: dict[Any, Any] = {}
        for source in sources if isinstance(sources, list) else [sources]:
            if not isinstance(source, dict):
                self._report(merge_key, '"<<" takes a mapping, or a list of mappings')
                break
            for key, value in source.items():
                merged.setdefault(key, value)
        merged |= mapping
        self._expansion.note_merge(merged, mapping, sources)
        return merged
