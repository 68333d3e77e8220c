"""A trace in the format of kv-cache-tester: one session, with an id for each block of each prompt."""

import json
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct, field

from harness.captures.formats.recording import Shape, shaped
from harness.captures.source import Source
from harness.cost.sessions import MAX_TOKENS, NONE, TracedRequest, TracedSession, session_of
from harness.documents.encoding import UnreadableError
from harness.documents.flaw import Flaw, placed
from harness.documents.positions import Path
from harness.support.problems import Position, json_cause
from harness.support.text import json_path

_Seconds = Annotated[float, Meta(ge=0, le=1e11)]
_Tokens = Annotated[int, Meta(ge=0, le=MAX_TOKENS)]


class _Trace(Struct):
    requests: Annotated[list[Any], Meta(min_length=1)]
    block_size: Annotated[int, Meta(ge=1, le=MAX_TOKENS)]


class _SubAgent(Struct):
    t: _Seconds
    requests: list[Any]
    """Their times count from its own."""


class _Entry(Struct):
    t: _Seconds
    input: _Tokens = field(name="in")
    output: _Tokens = field(name="out")
    hash_ids: list[int | str]
    type: str = "n"
    model: str | None = None
    input_types: list[str] | None = None
    output_types: list[str] | None = None
    stop: str | None = None


class _Placed(NamedTuple):
    time: float
    agent: str
    entry: _Entry


class _FlawedError(Exception):
    def __init__(self, flaw: Flaw) -> None:
        self.flaw = flaw


def read_trace(source: Source) -> TracedSession:
    """Raises UnreadableError."""
    source.check_encoding()
    text = source.whole()
    try:
        trace = _shaped(json.loads(text, parse_constant=str), _Trace, ())
        entries = sorted(_entries(trace.requests, (), 0), key=lambda one: one.time)
    except json.JSONDecodeError as error:
        raise UnreadableError(Position(error.lineno, error.colno), f"invalid JSON: {json_cause(error)}") from None
    except (ValueError, RecursionError) as error:
        raise UnreadableError(Position(), f"invalid JSON: {error}") from None
    except _FlawedError as error:
        raise UnreadableError(*placed(text, [error.flaw])[0]) from None
    if not entries:
        raise UnreadableError(Position(), "the trace has no request")
    blocks = _Blocks()
    return session_of([_request(one, *blocks.add(one.entry.hash_ids), trace.block_size) for one in entries])


def _entries(written: list[Any], path: Path, start: float) -> Iterator[_Placed]:
    for index, one in enumerate(written):
        place = (*path, "requests", index)
        if isinstance(one, dict) and one.get("type") == "subagent":
            agent = _shaped(one, _SubAgent, place)
            yield from _entries(agent.requests, place, start + agent.t)
        else:
            entry = _shaped(one, _Entry, place)
            yield _Placed(start + entry.t, json_path(path) if path else "", entry)


def _shaped(written: object, shape: type[Shape], path: Path) -> Shape:
    found = shaped(written, shape, "the request" if path else "the trace", *path)
    if isinstance(found, Flaw):
        raise _FlawedError(found)
    return found


def _request(placed: _Placed, parent: int, shared_blocks: int, block_size: int) -> TracedRequest:
    entry = placed.entry
    answer = entry.output_types or ()
    return TracedRequest(
        time=placed.time,
        input=entry.input,
        output=entry.output,
        model=entry.model or "",
        agent=placed.agent,
        parent=parent,
        # A last block that is not full may have an id too.
        shared=min(shared_blocks, entry.input // block_size) * block_size,
        in_loop="tool_result" in (entry.input_types or ()),
        calls=entry.stop == "tool_use" or "tool_use" in answer,
        thinks="thinking" in answer,
        streams=entry.type == "s",
    )


class _Blocks:
    """A trie of the prompts so far."""

    def __init__(self) -> None:
        self._children: dict[tuple[int, int | str], int] = {}
        self._first_users = [NONE]
        """By node, the request that first had it."""
        self._last: list[int | str] = []
        self._last_node = 0
        self._count = 0

    def add(self, ids: list[int | str]) -> tuple[int, int]:
        """The earlier request that shares the most blocks with this one, and how many."""
        # Most prompts only add to the one before, and need not be walked from their start.
        goes_on = ids[: len(self._last)] == self._last
        depth = len(self._last) if goes_on else 0
        node = self._last_node if goes_on else 0
        while depth < len(ids) and (node, ids[depth]) in self._children:
            node = self._children[node, ids[depth]]
            depth += 1
        parent = self._first_users[node]
        for block in ids[depth:]:
            self._children[node, block] = len(self._first_users)
            node = len(self._first_users)
            self._first_users.append(self._count)
        self._last = ids
        self._last_node = node
        self._count += 1
        return parent, depth
