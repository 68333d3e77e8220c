"""The report's failures as GitHub's `::error` commands, which a pull request shows beside the lines at fault."""

from collections.abc import Iterable
from pathlib import Path

from harness.report.model import RunReport
from harness.report.phrases import CorpusLocation, alarms, relative, remarks
from harness.support.problems import InvalidInputError
from harness.support.text import printable

_IN_MESSAGE = str.maketrans({"%": "%25"})
_IN_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})
_MAX_SHOWN = 10
"""GitHub drops a step's further errors without a word."""


def annotations(report: RunReport, corpus_location: CorpusLocation) -> list[str]:
    errors = [_error([text], title="routing-harness") for _, text in alarms(report)]
    for row in report.rows:
        if row.failures and not row.known_failure:
            path, line, column = corpus_location.place(row)
            errors.append(_error(remarks(row), file=relative(path), line=str(line), col=str(column), title=row.name))
    return _as_many_as_show(errors, "failure")


def problem_annotations(error: InvalidInputError) -> list[str]:
    errors = [
        _error(filter(None, (message, hint)), file=relative(Path(path)), line=str(line), col=str(column))
        for path, problems in error.problems.items()
        for (line, column), message, hint in problems
    ]
    return _as_many_as_show(errors, "problem")


def _as_many_as_show(errors: list[str], noun: str) -> list[str]:
    if len(errors) <= _MAX_SHOWN:
        return errors
    rest = f"{len(errors) - _MAX_SHOWN + 1} more {noun}s are not shown here. The job's log has them all."
    return [*errors[: _MAX_SHOWN - 1], _error([rest], title="routing-harness")]


def _error(lines: Iterable[str], **properties: str) -> str:
    listed = ",".join(f"{name}={printable(value).translate(_IN_PROPERTY)}" for name, value in properties.items())
    message = "%0A".join(printable(line).translate(_IN_MESSAGE) for line in lines)
    return f"::error {listed}::{message}"
