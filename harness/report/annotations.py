"""The report's failures as GitHub's `::error` commands, which a pull request shows beside the lines at fault."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from harness._text import printable
from harness.report.model import Report
from harness.report.phrases import Origin, alarms, findings

_IN_MESSAGE = str.maketrans({"%": "%25"})
_IN_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})


def annotations(report: Report, origin: Origin) -> Iterator[str]:
    # First, because GitHub shows only a step's first few.
    for _, text in alarms(report):
        yield _error([text], title="routing-harness")
    for row in report.rows:
        if row.failures and not row.known_failure:
            path, line, column = origin.place(row)
            yield _error(findings(row), file=_relative(path), line=str(line), col=str(column), title=row.name)


def _error(lines: Iterable[str], **properties: str) -> str:
    listed = ",".join(f"{name}={printable(value).translate(_IN_PROPERTY)}" for name, value in properties.items())
    message = "%0A".join(printable(line).translate(_IN_MESSAGE) for line in lines)
    return f"::error {listed}::{message}"


def _relative(path: Path) -> str:
    try:
        # The working directory has its links resolved, so the file must too.
        return Path(os.path.relpath(path.resolve())).as_posix()
    except ValueError:  # on another Windows drive
        return path.as_posix()
