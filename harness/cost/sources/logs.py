"""Our proxy's log. It has each request's tokens, but not its blocks, so what two prompts share is worked out."""

import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from http import HTTPStatus
from sys import intern
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from harness.captures.formats.recording import shaped
from harness.captures.source import Source
from harness.cost.sessions import CACHE_SECONDS, MAX_TOKENS, NONE, TracedRequest, TracedSession, session_of
from harness.documents.flaw import Flaw
from harness.support.problems import Position, Problem, json_cause
from harness.support.text import json_path

_Tokens = Annotated[int, Meta(ge=0, le=MAX_TOKENS)]
_FOR_PEOPLE = ("Ready: ", "routing-harness: ")
_OF_A_LOOP = ("tool_or_protocol_state", "same_state_boundary", "loop_handoff")
_RECENT = 8
_SHRINKS_TO = 0.9
"""A prompt may shrink this far and still go on from the last, as when its client drops old reasoning."""


class _Usage(Struct):
    input: _Tokens
    cached: _Tokens
    output: _Tokens | None


class _Would(Struct):
    reason: str


class _Line(Struct):
    time: datetime
    """When the answer ended."""
    seconds: Annotated[float, Meta(ge=0, le=1e9)]
    endpoint: str
    client: str
    model: str
    session: str
    conversation: str
    backend: str
    reason: str
    usage: _Usage | None
    apply_would: _Would | None = None
    id: str = ""
    status: int = HTTPStatus.OK


class _Logged(NamedTuple):
    request: TracedRequest
    backend: str
    cached: int


class Logs:
    def __init__(self) -> None:
        self._by_session: defaultdict[tuple[str, str], list[_Logged]] = defaultdict(list)
        self._ids: set[str] = set()
        self.without_usage = 0

    def read(self, source: Source) -> Iterator[Problem]:
        with source.text("replace") as text:
            for number, line in enumerate(text, 1):
                if line.strip() and not line.startswith(_FOR_PEOPLE) and (problem := self._add(line)):
                    yield problem._replace(position=Position(number, problem.position.column))

    def sessions(self) -> Iterator[TracedSession]:
        for logged in self._by_session.values():
            logged.sort(key=lambda one: one.request.time)
            _link(logged)
            yield session_of([one.request for one in logged], has_dates=True)

    def _add(self, text: str) -> Problem | None:
        try:
            line = shaped(json.loads(text, parse_constant=str), _Line, "the line")
        except json.JSONDecodeError as error:
            return Problem(Position(1, error.pos + 1), f"invalid JSON: {json_cause(error)}")
        except (ValueError, RecursionError) as error:
            return Problem(Position(), f"invalid JSON: {error}")
        if isinstance(line, Flaw):
            return Problem(Position(), f"{json_path(line.path)}: {line.message}", line.hint)
        # A rotated log may lie beside its own compressed copy.
        if line.endpoint.endswith(" turn") and not (line.id and line.id in self._ids):
            self._ids.add(line.id)
            self._add_turn(line)
        return None

    def _add_turn(self, line: _Line) -> None:
        if not line.usage:
            self.without_usage += line.status == HTTPStatus.OK
            return
        request = TracedRequest(
            time=line.time.replace(tzinfo=line.time.tzinfo or UTC).timestamp() - line.seconds,
            input=line.usage.input,
            output=line.usage.output or 0,
            model=intern(line.model),
            agent=intern(line.conversation),
            in_loop=(line.apply_would or line).reason in _OF_A_LOOP,
        )
        session = line.client, line.session or line.conversation
        self._by_session[session].append(_Logged(request, intern(line.backend), line.usage.cached))


def _link(logged: list[_Logged]) -> None:
    """Gives each request its parent. The session's first conversation is taken for its main agent."""
    main = logged[0].request.agent
    earlier: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    for number, one in enumerate(logged):
        request = one.request
        recent = earlier[request.agent, request.model]
        request.agent = "" if request.agent == main else request.agent
        fitting = [other for other in recent if _SHRINKS_TO * logged[other].request.input <= request.input]
        request.parent = max(fitting, key=lambda other: logged[other].request.input, default=next(iter(recent), NONE))
        if request.parent != NONE:
            request.shared = _shared(one, logged[request.parent], goes_on=bool(fitting))
        recent.insert(0, number)
        del recent[_RECENT:]


def _shared(one: _Logged, parent: _Logged, *, goes_on: bool) -> int:
    """A warm cache has shown how much it is. After a move or a pause, the history is taken to be unchanged."""
    was_warm = one.backend == parent.backend and one.request.time - parent.request.time <= CACHE_SECONDS
    most = min(one.request.input, parent.request.input)
    return min(one.cached, most) if (was_warm and one.cached) or not goes_on else most
