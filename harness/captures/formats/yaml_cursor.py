"""Reads YAML one value at a time, with libyaml's events under PyYAML's composer and constructor."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import yaml
from yaml.composer import Composer

from harness.captures.source import Source
from harness.documents.encoding import UnreadableError
from harness.documents.events import parsing, position_of
from harness.documents.limits import MAX_EXPANSION_FACTOR, aliases_outweigh
from harness.support.problems import Position


class _Loader(yaml.CSafeLoader, Composer):
    """Adds Python's composer, since the C loader composes only whole documents."""

    def __init__(self, text: Any) -> None:
        yaml.CSafeLoader.__init__(self, text)
        Composer.__init__(self)


# Ruby writes `!binary` for `!!binary`.
_Loader.add_constructor("!binary", _Loader.yaml_constructors["tag:yaml.org,2002:binary"])


class YamlCursor:
    def __init__(self, loader: Any) -> None:
        self._loader = loader
        while loader.check_event(yaml.StreamStartEvent, yaml.DocumentStartEvent):
            loader.get_event()

    @property
    def position(self) -> Position:
        return position_of(self._loader.peek_event().start_mark)

    def is_at(self, kind: type) -> bool:
        """A collection with an anchor is read whole, since an alias may stand for it."""
        event = self._loader.peek_event()
        is_one = isinstance(event, yaml.MappingStartEvent if kind is dict else yaml.SequenceStartEvent)
        return is_one and not event.anchor and event.implicit

    def value(self) -> Any:
        if self._loader.check_event(yaml.StreamEndEvent):
            return None
        position = self.position
        try:
            return self._loader.construct_document(self._loader.compose_node(None, None))
        except ValueError as error:
            raise UnreadableError(position, f"invalid YAML: {error}") from None

    def skip(self) -> None:
        depth = 0
        while True:
            event = self._loader.peek_event()
            if getattr(event, "anchor", None):
                self._loader.compose_node(None, None)
            else:
                self._loader.get_event()
                if isinstance(event, yaml.CollectionStartEvent):
                    depth += 1
                elif isinstance(event, yaml.CollectionEndEvent):
                    depth -= 1
            if not depth:
                return

    def fields(self) -> Iterator[str]:
        return (str(self._loader.compose_node(None, None).value) for _ in self.items())

    def items(self) -> Iterator[None]:
        self._loader.get_event()
        while not self._loader.check_event(yaml.MappingEndEvent, yaml.SequenceEndEvent):
            yield
        self._loader.get_event()

    def finish(self) -> None:
        self._loader.get_event()
        if self._loader.check_event(yaml.DocumentStartEvent):
            raise UnreadableError(self.position, "invalid YAML: a second document starts here")


@contextmanager
def yaml_cursor(source: Source) -> Iterator[YamlCursor]:
    with _loading(source) as loader:
        yield YamlCursor(loader)


def check_yaml(source: Source) -> None:
    """Checks the syntax, the depth and the aliases, before anything is built."""
    with _loading(source) as loader:
        if aliases_outweigh(loader, source.size):
            raise UnreadableError(Position(), f"aliases expand to over {MAX_EXPANSION_FACTOR} times what is written")


@contextmanager
def _loading(source: Source) -> Iterator[_Loader]:
    with source.text() as text:
        try:
            yield _Loader(text)
        except (yaml.YAMLError, UnicodeDecodeError):
            # This puts the error in our terms, with a hint from its line.
            with parsing(source.whole()):
                raise
