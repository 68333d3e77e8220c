"""Our own records in JSON: a line each, pretty-printed, or in one list."""

import difflib
import json
import re
from collections.abc import Iterator
from typing import Annotated, Any

from msgspec import Meta, Struct

from harness.captures.formats.recording import Recording, parsing_json, seconds, shaped
from harness.documents.encoding import UnreadableError, to_utf8
from harness.documents.flaw import Flaw, placed
from harness.providers.parts import Api
from harness.support.problems import Position, Problem
from harness.support.text import quoted

_IN_A_LIST = re.compile(rb"\s*\[\s*?\n([ \t]*)\{")
_BETWEEN = re.compile(r"[\s,\[\]]*")
_DECODER = json.JSONDecoder()


class Record(Struct):
    request: Any
    url: str | None = None
    api: Api | None = None
    headers: dict[str, Any] | None = None
    response: Any = None
    status: int | None = None
    model: str | None = None
    time: Annotated[float, Meta(ge=0, le=1e11)] | str | None = None


def read(text: bytes, name: str) -> Iterator[Recording | Problem]:
    """Damage reaches no further than the next line on which a record starts."""
    indent = found[1] if (found := _IN_A_LIST.match(text)) else b""
    line = 1
    for piece in re.split(rb"\n(?=%b\{)" % indent, text):
        try:
            yield from _read_piece(piece.rstrip(), line, name)
        except UnreadableError as error:
            yield _moved(error.problem, Position(line, 1))
        line += piece.count(b"\n") + 1


def _read_piece(piece: bytes, line: int, name: str) -> Iterator[Recording | Problem]:
    text, start, end, line_start = piece.decode(errors="surrogateescape"), 0, 0, 0
    while (between := _BETWEEN.match(text, end)) and between.end() < len(text):
        line += text.count("\n", start, between.end())
        line_start = text.rfind("\n", start, between.end()) + 1 or line_start
        start = between.end()
        with parsing_json():
            written, end = _DECODER.raw_decode(text, start)
        source, position = text[start:end].encode(errors="surrogateescape"), Position(line, start - line_start + 1)
        if not isinstance(written, dict):
            # Such as the end of a line whose start is lost. What follows it cannot be trusted.
            yield Problem(position, "invalid JSON: a record must be an object")
            return
        try:
            yield _recording(written, to_utf8(source), f"{name}, line {line}")
        except UnreadableError as error:
            yield _moved(error.problem, position)


def _moved(problem: Problem, origin: Position) -> Problem:
    line, column = problem.position
    return problem._replace(position=Position(origin.line + line - 1, column + (origin.column - 1 if line == 1 else 0)))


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
    """A log may have fields of its own. One that seems meant for a missing one of ours would hide an incident."""
    missing = [field for field in Record.__struct_fields__ if field not in written]
    for name in (name for name in written if name not in Record.__struct_fields__):
        alike = [field for field in missing if abs(len(field) - len(name)) <= 1]
        meant = difflib.get_close_matches(name.lower(), alike, n=1, cutoff=0.75)
        if meant := ["model"] if "model" in missing and "model" in name.lower() else meant:
            yield Flaw((name,), f"unknown field {quoted(name)}", f'did you mean "{meant[0]}"?', at_key=True)
