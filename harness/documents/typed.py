"""Reads a small YAML file into a type, as strictly as a corpus."""

from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from harness.documents.builder import read_document
from harness.documents.encoding import reading, to_utf8
from harness.documents.files import read_bytes
from harness.documents.flaw import Flaw, placed
from harness.documents.limits import MAX_PROBLEMS
from harness.support.json_schema import schema_of
from harness.support.problems import InvalidInputError, Problem

Value = TypeVar("Value")


def read_typed(path: Path, kind: type[Value], flaws_of: Callable[[Value], Iterable[Flaw]]) -> Value:
    """`flaws_of` checks the rules between fields. Raises InvalidInputError with every problem."""
    return read_with_warnings(path, kind, flaws_of, lambda *_: ())[0]


def read_with_warnings(
    path: Path,
    kind: type[Value],
    flaws_of: Callable[[Value], Iterable[Flaw]],
    warnings_of: Callable[[Value, Any], Iterable[Flaw]],
) -> tuple[Value, list[Problem]]:
    """`warnings_of` is given a valid value, and the document as it was written."""
    with reading(path):
        text = to_utf8(read_bytes(path))
    document = read_document(text)
    if document.problems:
        raise InvalidInputError({str(path): document.problems})
    value, flaws = converted(document.value, kind)
    if value is not None and not (flaws := list(flaws_of(value))):
        return value, sorted(set(placed(text, list(warnings_of(value, document.value)))))
    raise InvalidInputError({str(path): sorted(set(placed(text, flaws)))})


def converted(written: object, kind: type[Value], whole: str = "the file") -> tuple[Value | None, list[Flaw]]:
    try:
        return msgspec.convert(written, kind), []
    except msgspec.ValidationError as error:
        from harness.documents.schema_flaws import schema_flaws

        found = schema_flaws(written, kind, schema_of(kind, title=""), whole)
        return None, list(islice(found, MAX_PROBLEMS)) or [Flaw((), str(error))]
