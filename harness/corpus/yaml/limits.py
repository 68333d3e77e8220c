"""The stated limits. Aliases share one value, so a bomb is weighed without being built."""

from functools import cached_property
from typing import Any

from yaml import AliasEvent, CollectionEndEvent, CollectionStartEvent, ScalarEvent

from harness._problems import Position
from harness.corpus.yaml.encoding import UnreadableError
from harness.corpus.yaml.events import parsing, position_of

MAX_FILE_BYTES = 256 * 1024 * 1024
MAX_DEPTH = 64
FREE_EXPANSION = 1_000_000
MAX_EXPANSION_FACTOR = 100
CHARACTERS_PER_NODE = 64


def too_deep(position: Position) -> UnreadableError:
    return UnreadableError(position, f"nested deeper than the limit of {MAX_DEPTH} levels")


class Expansion:
    """Adds up what the aliases of one document stand for."""

    def __init__(self, text: bytes) -> None:
        self._text = text
        self._nodes = 0
        # By id. Holding the value keeps its id from being reused.
        self._measured: dict[int, tuple[int, int, object]] = {}

    def add(self, value: Any, depth: int, position: Position) -> None:
        nodes, height = self._measure(value)
        if depth + height > MAX_DEPTH:
            raise too_deep(position)
        self._nodes += nodes
        if self._nodes > FREE_EXPANSION and self._nodes > MAX_EXPANSION_FACTOR * self._written:
            raise UnreadableError(
                position,
                f"aliases expand past the limit: over {FREE_EXPANSION:,} nodes, "
                f"and over {MAX_EXPANSION_FACTOR} times what is written",
            )

    def _measure(self, value: Any) -> tuple[int, int]:
        if not isinstance(value, dict | list):
            return _weight(value), 0
        if id(value) not in self._measured:
            parts = [self._measure(part) for part in ([*value, *value.values()] if isinstance(value, dict) else value)]
            height = 1 + max((height for _, height in parts), default=0)
            self._measured[id(value)] = (1 + sum(nodes for nodes, _ in parts), height, value)
        return self._measured[id(value)][:2]

    @cached_property
    def _written(self) -> int:
        """A pass of its own, which only a heavily aliased file pays for."""
        nodes = depth = 0
        with parsing(self._text) as parser:
            for event in iter(parser.get_event, None):
                if isinstance(event, ScalarEvent):
                    nodes += _weight(event.value)
                elif isinstance(event, AliasEvent):
                    nodes += 1
                elif isinstance(event, CollectionEndEvent):
                    depth -= 1
                elif isinstance(event, CollectionStartEvent):
                    nodes, depth = nodes + 1, depth + 1
                    if depth > MAX_DEPTH:
                        raise too_deep(position_of(event.start_mark))
        return nodes


def _weight(scalar: object) -> int:
    return max(1, len(scalar) // CHARACTERS_PER_NODE) if isinstance(scalar, str) else 1
