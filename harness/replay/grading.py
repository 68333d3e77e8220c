"""Comparing what a target answered with what a step expects."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from harness._text import quoted
from harness.corpus.yaml.positions import Path
from harness.report.rows import Row


class Failure(NamedTuple):
    message: str
    path: Path = ()
    """The value that it is about, within its step."""


class Graded(NamedTuple):
    row: Row
    path: Path
    """Where the row's first failure lies within its step."""


def mismatches(expected: Mapping[str, Any], observed: Mapping[str, Any]) -> list[Failure]:
    """Both are by field name, with a dot before a nested field."""
    if expected.items() <= observed.items():
        return []
    return [
        Failure(f"{name} is {quoted(observed[name])}, expected {quoted(value)}", ("expected", *name.split(".")))
        for name, value in expected.items()
        if name in observed and observed[name] != value
    ]
