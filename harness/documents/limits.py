"""The limits on a file. Aliases share one value, so an alias bomb is measured without being expanded."""

from typing import Any

from yaml import AliasEvent, CollectionEndEvent, CollectionStartEvent, ScalarEvent

from harness.documents.encoding import UnreadableError
from harness.documents.events import MAX_DEPTH, parsing, position_of, too_deep
from harness.support.problems import Position

MAX_FILE_BYTES = 256 * 1024 * 1024
FREE_EXPANSION = 1_000_000
MAX_EXPANSION_FACTOR = 100
CHARACTERS_PER_NODE = 64
MAX_PROBLEMS = 1000


class Expansion:
    """Adds up what the aliases of one document stand for."""

    def __init__(self, text: bytes) -> None:
        self._text = text
        self._nodes = 0
        # Both tables are keyed by a value's `id()`. They hold the value too, so that its id is not reused.
        self._measured: dict[int, tuple[int, int, object]] = {}
        self._merges: dict[int, tuple[object, object, object]] = {}

    def note_merge(self, result: object, own: object, sources: object) -> None:
        """A merged mapping weighs all that went into it, however many of the keys were overridden."""
        self._merges[id(result)] = (result, own, sources)

    def add(self, value: Any, depth: int, position: Position) -> None:
        nodes, height = self._measure(value)
        if depth + height > MAX_DEPTH:
            raise too_deep(position)
        was_free = self._nodes <= FREE_EXPANSION
        self._nodes += nodes
        if was_free and self._nodes > FREE_EXPANSION and out_of_proportion(self._text):
            raise UnreadableError(
                position,
                f"aliases expand past the limit: over {FREE_EXPANSION:,} nodes, "
                f"and over {MAX_EXPANSION_FACTOR} times what is written",
            )

    def _measure(self, value: Any) -> tuple[int, int]:
        if not isinstance(value, dict | list):
            return _weight(value), 0
        if id(value) not in self._measured:
            children = [*value, *value.values()] if isinstance(value, dict) else value
            parts = [self._measure(child) for child in children]
            height = 1 + max((height for _, height in parts), default=0)
            if merge := self._merges.get(id(value)):
                parts = [self._measure(part) for part in merge[1:]]
            self._measured[id(value)] = (1 + sum(nodes for nodes, _ in parts), height, value)
        return self._measured[id(value)][:2]


def out_of_proportion(text: bytes) -> bool:
    """Weighs the whole text before more of it is built, since merges copy. Only a heavily aliased file pays for it."""
    with parsing(text) as parser:
        return aliases_outweigh(parser, len(text))


def aliases_outweigh(parser: Any, size: int) -> bool:
    """Whether the aliases stand for far more than is written. The parser is at the start of a text of `size` bytes."""
    written = aliased = 0
    # No text holds more than two nodes a byte, so past this the rest need not be read.
    certain = MAX_EXPANSION_FACTOR * 2 * size
    weights: dict[str | None, int] = {}
    starts: list[tuple[str | None, int]] = []
    for event in iter(parser.get_event, None):
        if isinstance(event, ScalarEvent):
            weights[event.anchor] = weight = _weight(event.value)
            written += weight
        elif isinstance(event, AliasEvent):
            written += 1
            aliased += weights.get(event.anchor, 0)
            if aliased > certain:
                return True
        elif isinstance(event, CollectionEndEvent):
            anchor, start = starts.pop()
            weights[anchor] = written + aliased - start
        elif isinstance(event, CollectionStartEvent):
            if len(starts) == MAX_DEPTH:
                raise too_deep(position_of(event.start_mark))
            starts.append((event.anchor, written + aliased))
            written += 1
    return aliased > MAX_EXPANSION_FACTOR * written


def _weight(scalar: object) -> int:
    return max(1, len(scalar) // CHARACTERS_PER_NODE) if isinstance(scalar, str) else 1
