"""Finds where a value was written by parsing again, so that loading need keep no marks."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from yaml import AliasEvent, CollectionEndEvent, CollectionStartEvent, MappingStartEvent, NodeEvent, ScalarEvent

from harness.documents.events import parsing, position_of
from harness.support.problems import Position

Path = tuple[str | int, ...]


@dataclass(slots=True)
class Place:
    """Where a value starts, and its key if it has one."""

    key: Position | None = None
    value: Position | None = None
    children: dict[str | int, "Place"] = field(default_factory=dict)
    merges: int = 0
    """How many `<<` lie between the key and its mapping. The nearest key wins."""

    def forget(self) -> None:
        self.key = self.value = None
        for child in self.children.values():
            child.forget()


class Positions:
    """The positions of some paths. One that leads through an alias, or nowhere, gets the last place on its way."""

    def __init__(self, text: bytes, paths: Iterable[Path]) -> None:
        self._root = Place()
        for path in paths:
            place = self._root
            for part in path:
                place = place.children.setdefault(part, Place())
        with parsing(text) as parser:
            events = iter(parser.get_event, None)
            first = next((event for event in events if isinstance(event, NodeEvent)), None)
            if first is not None:
                _visit(first, events, self._root)

    def of(self, path: Path, *, key: bool = False) -> Position:
        place = self._root
        for part in path:
            if part not in place.children or place.children[part].value is None:
                break
            place = place.children[part]
        else:
            if not key:
                return place.value or Position()
        return place.key or place.value or Position()


def first_keys(text: bytes, duplicates: Collection[Position]) -> Iterator[tuple[Position, Position]]:
    """Pairs each repeated key with the first of its name. It stops at the last, as the rest may be unreadable."""
    left = set(duplicates)
    anchored: dict[str | None, str] = {}
    # These stacks hold each open collection's keys so far (None for a list), and how many nodes it has had.
    keys: list[dict[str | None, Position] | None] = [None]
    counts = [0]
    with parsing(text) as parser:
        while left and (event := parser.get_event()):
            if isinstance(event, CollectionEndEvent):
                del keys[-1], counts[-1]
            if not isinstance(event, NodeEvent):
                continue
            if isinstance(event, ScalarEvent):
                anchored[event.anchor] = event.value
            counts[-1] += 1
            seen = keys[-1]
            # A mapping's nodes alternate, so the odd ones are its keys.
            if seen is not None and counts[-1] % 2 == 1 and isinstance(event, ScalarEvent | AliasEvent):
                position = position_of(event.start_mark)
                first = seen.setdefault(anchored.get(event.anchor), position)
                if position in left:
                    left.remove(position)
                    yield position, first
            if isinstance(event, CollectionStartEvent):
                keys.append({} if isinstance(event, MappingStartEvent) else None)
                counts.append(0)


def _visit(event: Any, events: Iterator[Any], place: Place | None, merges: int = 0) -> None:
    if place is not None and place.value is None:
        place.value = position_of(event.start_mark)
    if not isinstance(event, CollectionStartEvent):
        return
    if place is None or not place.children:
        _skip_collection(events)
        return
    for index, child in enumerate(events):
        if isinstance(child, CollectionEndEvent):
            return
        if not isinstance(event, MappingStartEvent):
            _visit(child, events, place.children.get(index))
            continue
        _visit(child, events, None)
        name = child.value if isinstance(child, ScalarEvent) else ""
        if name == "<<" and name not in place.children:
            _visit(next(events), events, place, merges + 1)
            continue
        inner = place.children.get(name)
        if inner is not None and (inner.value is None or merges < inner.merges):
            inner.forget()
            inner.key = position_of(child.start_mark)
            inner.merges = merges
        else:
            inner = None
        _visit(next(events), events, inner)


def _skip_collection(events: Iterator[Any]) -> None:
    depth = 1
    for event in events:
        if isinstance(event, CollectionStartEvent):
            depth += 1
        elif isinstance(event, CollectionEndEvent):
            depth -= 1
            if not depth:
                return
