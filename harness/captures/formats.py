"""The three kinds of capture, each read into plain recordings. What the bodies mean is not looked at here."""

import base64
import json
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from msgspec import Meta, Struct

from harness.documents.encoding import UnreadableError, reading, to_utf8
from harness.documents.events import parsing
from harness.documents.files import read_bytes
from harness.documents.flaw import placed
from harness.documents.limits import MAX_EXPANSION_FACTOR, out_of_proportion
from harness.documents.typed import converted
from harness.providers.parts import Api
from harness.support.problems import InvalidInputError, Position, json_cause

Shape = TypeVar("Shape")

GZIP_MARK = b"\x1f\x8b"
_KINDS = "a capture is a HAR file, a VCR.py cassette or JSON Lines"


class Recording(Struct, kw_only=True):
    """One request and its response. A body is text, bytes or parsed JSON, as the capture had it."""

    place: str
    url: str
    api: Api | None = None
    method: str = "POST"
    headers: dict[str, Any]
    request: Any
    status: int | None
    response: Any
    model: str = ""
    time: float | None = None


class Header(Struct):
    name: str
    value: Any = ""


class Content(Struct):
    text: str | None = None
    encoding: str | None = None


class HarRequest(Struct, rename="camel"):
    url: str
    method: str = "POST"
    headers: list[Header] = []
    post_data: Content | None = None


class HarResponse(Struct):
    status: int = 0
    content: Content | None = None


class HarEntry(Struct, rename="camel"):
    request: HarRequest
    response: HarResponse | None = None
    started_date_time: Any = None


class HarLog(Struct):
    entries: list[HarEntry]


class Har(Struct):
    log: HarLog


class Status(Struct):
    code: int


class VcrMessage(Struct, kw_only=True):
    headers: dict[str, Any] | None = None
    body: Any = None
    parsed_body: Any = None


class VcrRequest(VcrMessage, kw_only=True):
    uri: str
    method: str = "POST"


class VcrResponse(VcrMessage, kw_only=True):
    status: Status | None = None
    status_code: int | None = None
    content: Any = None
    """With `status_code`, how old releases recorded httpx."""


class Interaction(Struct):
    request: VcrRequest
    response: VcrResponse


class Cassette(Struct):
    interactions: list[Interaction]


class Line(Struct):
    request: Any
    url: str | None = None
    api: Api | None = None
    headers: dict[str, Any] | None = None
    response: Any = None
    status: int | None = None
    model: str | None = None
    time: Annotated[float, Meta(ge=0, le=1e11)] | str | None = None


def read_capture(path: Path) -> list[Recording]:
    """Raises InvalidInputError unless the file is a capture."""
    data = read_bytes(path)
    if data.startswith(GZIP_MARK):
        raise InvalidInputError.about(path, "the file is compressed", "unpack it with gunzip")
    with reading(path):
        return list(_recordings(to_utf8(data), str(path)))


def _recordings(text: bytes, name: str) -> Iterator[Recording]:
    if not text.lstrip().startswith((b"{", b"[")):
        return _of_cassette(_shaped(_yaml(text), Cassette, text), name)
    first = _json(text.decode(), may_go_on=True)
    if isinstance(first, list):
        raise UnreadableError(Position(), "the file is one JSON list", "write each record on a line of its own")
    if "log" in first and "request" not in first:
        return _of_har(_shaped(_json(text.decode()), Har, text), name)
    if "interactions" in first:
        return _of_cassette(_shaped(_json(text.decode()), Cassette, text), name)
    return _of_lines(text, name)


def _json(text: str, *, may_go_on: bool = False) -> Any:
    try:
        return json.JSONDecoder().raw_decode(text, len(text) - len(text.lstrip()))[0] if may_go_on else json.loads(text)
    except json.JSONDecodeError as error:
        raise UnreadableError(Position(error.lineno, error.colno), f"invalid JSON: {json_cause(error)}") from None
    except (RecursionError, ValueError):
        raise UnreadableError(Position(), "the JSON is nested too deeply, or has too long a number") from None


def _yaml(text: bytes) -> Any:
    if out_of_proportion(text):
        raise UnreadableError(Position(), f"aliases expand to over {MAX_EXPANSION_FACTOR} times what is written")
    with parsing(text):
        try:
            document = yaml.load(text, yaml.CSafeLoader)
        except ValueError as error:
            raise UnreadableError(Position(), f"invalid YAML: {error}") from None
    if not isinstance(document, dict) or "interactions" not in document:
        raise UnreadableError(Position(), "this is not a capture" if text.strip() else "the file is empty", _KINDS)
    return document


def _shaped(written: object, shape: type[Shape], text: bytes, whole: str = "the file") -> Shape:
    value, flaws = converted(written, shape, whole)
    if value is None:
        raise UnreadableError(*placed(text, flaws[:1])[0])
    return value


def _of_har(har: Har, name: str) -> Iterator[Recording]:
    for number, entry in enumerate(har.log.entries, 1):
        request, response = entry.request, entry.response or HarResponse()
        yield Recording(
            place=f"{name}, entry {number}",
            url=request.url,
            method=request.method,
            headers={header.name: header.value for header in request.headers},
            request=_decoded(request.post_data),
            status=response.status,
            response=_decoded(response.content),
            time=_seconds(entry.started_date_time),
        )


def _decoded(content: Content | None) -> str | bytes | None:
    if not (content and content.text and content.encoding == "base64"):
        return content.text if content else None
    try:
        return base64.b64decode(content.text)
    except ValueError:
        return content.text


def _of_cassette(cassette: Cassette, name: str) -> Iterator[Recording]:
    for number, interaction in enumerate(cassette.interactions, 1):
        request, response = interaction.request, interaction.response
        yield Recording(
            place=f"{name}, interaction {number}",
            url=request.uri,
            method=request.method,
            headers=request.headers or {},
            request=_body(request),
            status=response.status.code if response.status else response.status_code,
            response=_body(response) or response.content,
        )


def _body(message: VcrMessage) -> Any:
    return message.parsed_body or (message.body.get("string") if isinstance(message.body, dict) else message.body)


def _of_lines(text: bytes, name: str) -> Iterator[Recording]:
    for number, written in enumerate(text.splitlines(), 1):
        try:
            yield from [_of_line(written, f"{name}, line {number}")] if written.strip() else ()
        except UnreadableError as error:
            position, message, hint = error.problem
            raise UnreadableError(position._replace(line=number), message, hint) from None


def _of_line(written: bytes, place: str) -> Recording:
    line = _shaped(_json(written.decode()), Line, written, "the line")
    if not (line.url or line.api):
        raise UnreadableError(Position(), 'the line needs a "url" or an "api"')
    time = _seconds(line.time) if isinstance(line.time, str) else line.time
    if line.time and time is None:
        raise UnreadableError(Position(), '"time" must be seconds since 1970, or a date such as 2026-01-31T09:00:00Z')
    return Recording(
        place=place,
        url=line.url or "",
        api=line.api,
        headers=line.headers or {},
        request=line.request,
        status=line.status,
        response=line.response,
        model=line.model or "",
        time=time,
    )


def _seconds(date: object) -> float | None:
    try:
        moment = datetime.fromisoformat(str(date))
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
