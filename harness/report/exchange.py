"""The bodies and headers on both sides of a router, cut to a size that a person reads."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from harness.report.evidence import Evidence, Passed, Traffic
from harness.support.text import counted, printable

_MAX_ATTEMPTS = 3
_MAX_LINE = 400
_MAX_BODY = 3000


class HttpMessage(NamedTuple):
    caption: str
    lines: Sequence[str]
    """These lines have been through `printable`."""


class _Raw(NamedTuple):
    headers: Mapping[str, str]
    payloads: Sequence[Any]
    """One body, or the events of a stream."""


def messages(story: Evidence) -> Iterator[HttpMessage]:
    """The messages in the order in which they passed. One that the router left alone is shown only once."""
    previous = None
    for traffic in story.traffic:
        for caption, raw in _hops(traffic):
            lines = _lines(raw)
            yield HttpMessage(f"{traffic.step}: {caption}", ["(as above)"] if lines and raw == previous else lines)
            previous = raw


def _hops(traffic: Traffic) -> Iterator[tuple[str, _Raw]]:
    client = traffic.client
    yield "the client sends", _Raw(client.request_headers, [client.request])
    for backend in traffic.backends[-_MAX_ATTEMPTS:]:
        yield f"{backend.where} gets", _Raw(backend.request_headers, [backend.request])
        yield f"{backend.where} sends {_outcome(backend)}", _Raw(backend.response_headers, backend.response)
    yield f"the client gets {_outcome(client)}", _Raw(client.response_headers, client.response)


def _outcome(passed: Passed) -> str:
    if passed.status:
        return f"HTTP {passed.status}" + (", and then the connection breaks" if passed.breaks else "")
    if passed.breaks:
        return "nothing: the connection breaks"
    return "an answer" if passed.response else "no answer"


def _lines(raw: _Raw) -> list[str]:
    head = [f"{name}: {value}" for name, value in raw.headers.items()]
    body = list(_body_lines(raw.payloads[0]) if len(raw.payloads) == 1 else map(_json, raw.payloads))
    lines = [*head, "", *body] if head and body else [*head, *body]
    return _without_the_middle([_cut(printable(line)) for line in lines])


def _body_lines(body: Any) -> Iterator[str]:
    """A line for each field and each entry of a list, so that a long one does not push the others out."""
    if not isinstance(body, dict):
        yield _json(body)
        return
    for name, value in body.items():
        if isinstance(value, list) and value:
            yield f"{name}:"
            yield from (f"  - {_json(entry)}" for entry in value)
        else:
            yield f"{name}: {_json(value)}"


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _cut(line: str) -> str:
    return line if len(line) <= _MAX_LINE else f"{line[:_MAX_LINE]}..."


def _without_the_middle(lines: list[str]) -> list[str]:
    """The end stays, since it has the newest message or the last event."""
    if sum(len(line) + 1 for line in lines) <= _MAX_BODY:
        return lines
    first = _fitting(lines)
    last = _fitting(lines[::-1])[::-1]
    return [*first, f"({counted(len(lines) - len(first) - len(last), 'line')} left out)", *last]


def _fitting(lines: list[str]) -> list[str]:
    room = _MAX_BODY // 2
    for count, line in enumerate(lines):
        room -= len(line) + 1
        if room < 0:
            return lines[:count]
    return lines
