"""Reads a report back, or says why it is not one of ours."""

import json
from pathlib import Path
from typing import Any

import msgspec

from harness.documents.files import read_bytes
from harness.report.model import VERSION, RunReport
from harness.report.rows import TurnRow
from harness.support.problems import InvalidInputError, Position, Problem, json_cause
from harness.support.text import quoted

_AGAIN = "write it again with routing-harness run"


def read_report(path: Path) -> RunReport:
    document = _read_json(path)
    version = document.get("schema_version") if isinstance(document, dict) else None
    if version != VERSION:
        found = f"its schema_version is {quoted(version)}" if isinstance(version, str) else "it has no schema_version"
        raise InvalidInputError.about(path, f"not a {VERSION} report: {found}", _AGAIN)
    try:
        report = msgspec.convert(document, RunReport)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InvalidInputError.about(path, f"the report is damaged: {error}", _AGAIN) from None
    turns = sum(isinstance(row, TurnRow) for row in report.rows)
    if turns != report.turns or len({(row.scenario, row.step) for row in report.rows}) != len(report.rows):
        raise InvalidInputError.about(path, "the report is damaged: rows are missing or repeated", _AGAIN)
    return report


def _read_json(path: Path) -> Any:
    try:
        return json.loads(read_bytes(path), parse_constant=_refuse_constant)
    except json.JSONDecodeError as error:
        message = f"not valid JSON: {json_cause(error)}"
        if not error.doc.strip():
            message = "the file is empty"
        elif error.doc.lstrip().startswith("{") and error.doc.count("{") > error.doc.count("}"):
            message = "the report is cut short"
        raise InvalidInputError({str(path): [Problem(Position(error.lineno, error.colno), message, _AGAIN)]}) from None
    except (ValueError, RecursionError) as error:
        raise InvalidInputError.about(path, f"not a JSON report: {error}", _AGAIN) from None


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON number")
