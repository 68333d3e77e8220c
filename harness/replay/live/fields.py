"""Compares any JSON that was sent with what arrived, value by value, without knowing what a field means.

Positions in lists do not count, so a router may add, merge, split and reorder. What it adds is never a finding.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from harness.providers.parts import Api, Json, string
from harness.replay.live.equivalents import DOCUMENT_PATHS, equivalent_paths, equivalent_values, plain
from harness.support.text import quoted

_PROSE = ("text", "content", "output", "system", "instructions", "description")
"""A router may add to these, and may write a text as a string or as blocks."""
_TYPES_OF_PROSE = ("text", "input_text", "output_text", "message")
_SCHEMAS = plain(
    ("schema", "parameters", "parametersJsonSchema", "input_schema", "responseSchema", "responseJsonSchema")
)
_HOLD_SCHEMAS = plain(("tools", "response_format", "text", "output_config", "output_format", "generationConfig"))
"""The schema of a tool or of the output has many equal forms, and is compared by its meaning."""
_OF_A_CONVERSATION = ("role", "id", "call_id", "tool_call_id", "tool_use_id", "arguments", *_PROSE)
"""The texts, calls and results of a history are compared by their meaning, and not field by field."""
_CACHE_MARKS = ("cache_control", "prompt_cache_breakpoint")
_NAME_A_BLOCK = (("name",), ("function", "name"), ("text",), ("type",))
_MAX_DEPTH_OF_A_MARK = 4
_START_OF_A_PDF = "JVBERi0"
"""The first bytes of every PDF, in base64."""


class Leaf(NamedTuple):
    path: tuple[str, ...]
    value: Any


class Loss(NamedTuple):
    name: str
    what: str
    """The rest of a sentence that begins with the backend or client that should have got the value."""


def leaves_of(document: Any) -> Iterator[Leaf]:
    """An empty object is a leaf, since it may turn a feature on. Null and an empty list say nothing."""
    unread = [Leaf((), document)]
    while unread:
        path, value = unread.pop()
        if isinstance(value, list | tuple):
            unread += [Leaf(path, inner) for inner in reversed(value)]
        elif isinstance(value, dict) and value:
            unread += [Leaf((*path, name), inner) for name, inner in reversed(value.items())]
        elif path and value is not None:
            yield Leaf(path, value)


class Arrived:
    def __init__(self, document: Any) -> None:
        self.leaves = list(leaves_of(document))
        self._values: defaultdict[tuple[str, ...], list[Any]] = defaultdict(list)
        for path, value in self.leaves:
            self._values[plain(path)].append(value)
        self._places = {path[:length] for path in self._values for length in range(1, len(path) + 1)}

    def has(self, leaf: Leaf) -> bool:
        path = plain(leaf.path)
        if leaf.value == {}:
            return path in self._places
        if isinstance(leaf.value, str) and leaf.path[-1] in _PROSE:
            texts = [one.value for one in self.leaves if plain(one.path[:1]) == path[:1] and one.path[-1] in _PROSE]
            return squeezed(leaf.value) in squeezed("".join(map(str, texts)))
        return any(is_same(leaf.value, value) for value in self._values[path])

    def loss(self, leaf: Leaf, wanted_at: tuple[str, ...]) -> Loss:
        """A loss is named by the outermost field that is gone, or else by the one whose value differs."""
        there = ".".join(wanted_at)
        if values := self._values[plain(wanted_at)]:
            return Loss(".".join(leaf.path), f"gets {there}: {quoted(values[0])}, and not {quoted(leaf.value)}")
        if wanted_at != leaf.path:
            return Loss(".".join(leaf.path), f"lacks {there}: {quoted(leaf.value)}")
        outermost = (leaf.path[:length] for length in range(1, len(leaf.path)))
        gone = next((path for path in outermost if plain(path) not in self._places), leaf.path)
        return Loss(".".join(gone), f"lacks {there}: {quoted(leaf.value)}")


def lost_fields(sent: Json, arrived: Arrived, apis: tuple[Api, Api] | None = None) -> list[Loss]:
    """With `apis`, the sender's and the receiver's, a setting may arrive under any of its names."""
    losses = []
    for leaf in filter(_is_plain_data, leaves_of(sent)):
        paths = equivalent_paths(apis[0], leaf.path, apis[1]) if apis else []
        if not apis or apis[0] == apis[1]:
            paths = [leaf.path, *paths]
        values = equivalent_values(leaf.path, leaf.value, apis) if apis else [leaf.value]
        if paths and not any(arrived.has(Leaf(path, value)) for path in paths for value in values):
            losses.append(arrived.loss(leaf, paths[0]))
    return _first_of_each(losses)


def lost_entries(history: Json, arrived: Arrived) -> list[Loss]:
    """What a history's entries have beside the conversation itself, such as cache marks, names and media."""
    leaves = [leaf for leaf in leaves_of(history) if _is_plain_data(leaf) and leaf.path[-1] not in _OF_A_CONVERSATION]
    return _first_of_each(arrived.loss(leaf, leaf.path) for leaf in leaves if not arrived.has(leaf))


def lost_cache_marks(sent: Json, arrived: Json) -> list[Loss]:
    """Marks look alike, and each caches all before it. So one that arrives elsewhere does not stand for another."""
    unmatched = list(_cache_marks(arrived))
    losses = []
    for place, label in _cache_marks(sent):
        if match := next((mark for mark in unmatched if mark[0] == place and label in mark[1]), None):
            unmatched.remove(match)
        else:
            losses.append(Loss(place, f"lacks the mark at {place}" + (f" of {quoted(label)}" if label else "")))
    return _first_of_each(losses)


def documents_in(api: Api, entries: Sequence[Json]) -> list[str]:
    """The base64 of each PDF that a user shows."""
    values = [str(leaf.value) for leaf in leaves_of(entries) if plain(leaf.path) == plain(DOCUMENT_PATHS[api])]
    return [data for value in values if (data := value.rpartition(",")[2]).startswith(_START_OF_A_PDF)]


def has_document(arrived: Arrived, data: str) -> bool:
    """The document may be in any field, and in either alphabet of base64."""
    wanted = _in_one_alphabet(data).rstrip("=")
    return any(wanted in _in_one_alphabet(leaf.value) for leaf in arrived.leaves if isinstance(leaf.value, str))


def lost_headers(sent: Mapping[str, str], arrived: Mapping[str, str]) -> Iterator[Loss]:
    """A router may add to a list."""
    for name, value in sent.items():
        if name not in arrived:
            yield Loss(name, f"lacks the header {name}: {quoted(value)}")
        elif not _listed_in(value) <= _listed_in(arrived[name]):
            yield Loss(name, f"gets the header {name}: {quoted(arrived[name])}, and not {quoted(value)}")


def is_same(sent: Any, arrived: Any) -> bool:
    """A number may have been through a 32-bit float."""
    if isinstance(sent, bool) or isinstance(arrived, bool):
        return sent is arrived
    if isinstance(sent, float) and isinstance(arrived, float):
        return math.isclose(sent, arrived, rel_tol=1e-6)
    return bool(sent == arrived)


def squeezed(text: str) -> str:
    """Joining or splitting texts may change the space between words."""
    return "".join(text.split())


def _cache_marks(document: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    """Each mark's place, and the name, id or text of what it marks."""
    if isinstance(document, list) and len(path) < _MAX_DEPTH_OF_A_MARK:
        for inner in document:
            if isinstance(inner, dict):
                yield from _cache_marks(inner, path)
    elif isinstance(document, dict) and len(path) < _MAX_DEPTH_OF_A_MARK:
        labels = (string(document, *field) for field in _NAME_A_BLOCK)
        label = next(filter(None, labels), "")
        for name, inner in document.items():
            if name in _CACHE_MARKS and inner:
                yield ".".join((*path, name)), label
            else:
                yield from _cache_marks(inner, (*path, name))


def _in_one_alphabet(data: str) -> str:
    return data.replace("-", "+").replace("_", "/")


def _is_plain_data(leaf: Leaf) -> bool:
    is_a_texts_type = leaf.path[-1] == "type" and leaf.value in _TYPES_OF_PROSE
    path = plain(leaf.path)
    is_in_a_schema = (path[0] in _HOLD_SCHEMAS or "tools" in path) and any(name in _SCHEMAS for name in path)
    return not (is_a_texts_type or is_in_a_schema)


def _listed_in(value: str) -> set[str]:
    return {entry.strip() for entry in value.split(",")}


def _first_of_each(losses: Iterable[Loss]) -> list[Loss]:
    by_name: dict[str, Loss] = {}
    for loss in losses:
        by_name.setdefault(loss.name, loss)
    return list(by_name.values())
