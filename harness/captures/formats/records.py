"""Our own records in JSON: a line each, pretty-printed, or in one list."""

import difflib
import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import Annotated, Any, TextIO

from msgspec import Meta, Struct

from harness.captures.formats.json_cursor import JsonCursor, without_trailing_space
from harness.captures.formats.recording import Recording, seconds, shaped
from harness.captures.source import CHUNK, Source
from harness.documents.encoding import UnreadableError, to_utf8
from harness.documents.flaw import Flaw, placed
from harness.providers.parts import Api
from harness.support.problems import Position, Problem
from harness.support.text import quoted

_IN_A_LIST = re.compile(r"\s*\[\s*?\n([ \t]*)\{")
_BETWEEN = re.compile(r"[\s,\[\]]*")


class Record(Struct):
    request: Any
    url: str | None = None
    api: Api | None = None
    headers: dict[str, Any] | None = None
    response: Any = None
    status: int | None = None
    model: str | None = None
    time: Annotated[float, Meta(ge=0, le=1e11)] | str | None = None


def read(source: Source, name: str) -> Iterator[Recording | Problem]:
    """Damage reaches no further than the next line on which a record starts."""
    with source.text() as text:
        in_a_list = _IN_A_LIST.match(text.read(CHUNK))
    opening = (in_a_list[1] if in_a_list else "") + "{"
    with source.text() as text:
        for line, piece in groupby(_chunks_by_piece(text, opening), key=lambda numbered: numbered[0]):
            chunks = without_trailing_space(chunk for _, chunk in piece)
            try:
                yield from _read_piece(JsonCursor(chunks, line), name)
            except UnreadableError as error:
                yield error.problem


def _chunks_by_piece(text: TextIO, opening: str) -> Iterator[tuple[int, str]]:
    """A piece starts on each line with this opening. Each chunk comes with the number of that line."""
    line = first_line = 1
    starts_a_line = True
    for chunk in iter(partial(text.readline, CHUNK), ""):
        if starts_a_line and chunk.startswith(opening):
            first_line = line
        yield first_line, chunk
        starts_a_line = chunk.endswith("\n")
        if starts_a_line:
            line += 1


def _read_piece(cursor: JsonCursor, name: str) -> Iterator[Recording | Problem]:
    while cursor.peek(_BETWEEN):
        position = cursor.position
        written, text = cursor.value_and_text()
        if not isinstance(written, dict):
            # This may be the end of a line whose start is lost, so what follows it cannot be trusted.
            yield Problem(position, "invalid JSON: a record must be an object")
            return
        try:
            yield _recording(written, to_utf8(text.encode(errors="surrogateescape")), f"{name}, line {position.line}")
        except UnreadableError as error:
            yield _moved(error.problem, position)


def _moved(problem: Problem, origin: Position) -> Problem:
    """Turns a position in a record that starts at `origin` into one in the file."""
    line, column = problem.position
    if line == 1:
        column += origin.column - 1
    return problem._replace(position=Position(origin.line + line - 1, column))


def _recording(written: dict[str, Any], source: bytes, place: str) -> Recording:
    if slip := next(_slips(written), None):
        raise UnreadableError(*placed(source, [slip])[0])
    record = shaped(written, Record, "the record")
    if isinstance(record, Flaw):
        raise UnreadableError(*placed(source, [record])[0])
    if not (record.url or record.api):
        raise UnreadableError(Position(), 'the record needs a "url" or an "api"')
    time = seconds(record.time) if isinstance(record.time, str) else record.time
    if record.time and time is None:
        raise UnreadableError(Position(), '"time" must be seconds since 1970, or a date such as 2026-01-31T09:00:00Z')
    return Recording(
        place=place,
        url=record.url or "",
        api=record.api,
        headers=record.headers or {},
        request=record.request,
        status=record.status,
        response=record.response,
        model=record.model or "",
        time=time,
    )


def _slips(written: dict[str, Any]) -> Iterator[Flaw]:
    """A log may have fields of its own, but not a misspelling of one of ours, which could hide an incident."""
    missing = [field for field in Record.__struct_fields__ if field not in written]
    for name in (name for name in written if name not in Record.__struct_fields__):
        alike = [field for field in missing if abs(len(field) - len(name)) <= 1]
        meant = difflib.get_close_matches(name.lower(), alike, n=1, cutoff=0.75)
        if "model" in missing and "model" in name.lower():
            meant = ["model"]
        if meant:
            yield Flaw((name,), f"unknown field {quoted(name)}", f'did you mean "{meant[0]}"?', at_key=True)
