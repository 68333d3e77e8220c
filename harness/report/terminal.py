"""The report as plain lines for a terminal or a log."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from harness._text import counted, printable
from harness.report.model import Report
from harness.report.phrases import Origin, account, alarms, gaps, rate_text, verdict
from harness.report.rows import Row


def failure_lines(row: Row, origin: Origin) -> list[str]:
    path, line, column = origin.place(row)
    first, *others = row.failures
    details = [
        *(f"also: {failure}" for failure in others),
        account(row),
        *(f"warning: {text}" for text in row.warnings),
    ]
    details.append(f"see: {_explain_command(path, row)}")
    lines = [f"{path}:{line}:{column}: {row.name}: {first}", *(f"  {detail}" for detail in details if detail)]
    return [printable(line) for line in lines]


def _explain_command(path: Path, row: Row) -> str:
    arguments = [str(path), row.name]
    if any(argument.startswith("-") for argument in arguments):
        arguments.insert(0, "--")
    return shlex.join(["routing-harness", "explain", *arguments])


def summary_lines(report: Report) -> list[str]:
    return [printable(line) for line in _summary(report)]


def _summary(report: Report) -> Iterator[str]:
    yield verdict(report)
    yield from (text for kind, text in alarms(report) if kind != "target")  # That one goes to stderr.
    if report.error:
        return  # The rates of a run that was cut short would only bury the cause.
    if report.only:
        yield f"Narrowed by --only to: {', '.join(report.only)}"
    yield f"Corpus: {counted(len(report.corpus_files), 'file')}, SHA-256 {report.corpus_sha256}"
    yield "Rates:"
    width = max(map(len, report.metrics))
    for name, rate in report.metrics.items():
        yield f"  {name:{width}}  {rate_text(rate)}"
    yield "Missing coverage:"
    for gap in gaps(report):
        yield f"  - {gap.strip()}"
