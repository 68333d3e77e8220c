"""The report as plain lines for a terminal or a log."""

import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

from harness.report.evidence import Evidence, Stories, best_stories
from harness.report.model import Rate, RunReport
from harness.report.phrases import CorpusLocation, account, alarms, gaps, rate_text, ungraded, verdict
from harness.report.rows import Row
from harness.support.text import counted, printable

_HEADLINE_RATES = {
    "blocked_switch_violation": "Bound turns that moved",
    "unsafe_sampling_violation": "Bound turns that could be sampled",
    "unnecessary_switch": "Switches that were not worth it",
    "missed_scripted_opportunity": "Good switches that were missed",
}
_MOST_UNGRADED_LINES = 3


def all_failure_lines(report: RunReport, corpus_location: CorpusLocation, stories: Stories) -> list[str]:
    """Each remedy's story is told once, and last, where it stays in view."""
    failed = [row for row in report.rows if row.failures and not row.known_failure]
    told = best_stories({row.name: stories[row.name] for row in failed if row.name in stories})
    lines: list[str] = []
    for row in sorted(failed, key=lambda row: row.name in told):
        if row.name in told:
            lines += [*([""] if lines else []), *failure_lines(row, corpus_location, stories[row.name])]
        else:
            lines += failure_lines(row, corpus_location)[: 1 if row.name in stories else None]
    return lines + ([""] if told else [])


def failure_lines(row: Row, corpus_location: CorpusLocation, story: Evidence | None = None) -> list[str]:
    path, line, column = corpus_location.place(row)
    first, *others = row.failures
    details = [
        *(f"also: {failure}" for failure in others),
        account(row),
        *(f"warning: {text}" for text in row.warnings),
        *(story.lines() if story else ()),
        f"see: {_explain_command(path, row, corpus_location.options)}",
    ]
    lines = [f"{path}:{line}:{column}: {row.name}: {first}", *(f"  {detail}" for detail in details if detail)]
    return [printable(line) for line in lines]


def _explain_command(path: Path, row: Row, options: tuple[str, ...]) -> str:
    arguments = [row.name] if {"--portable", "--live"}.intersection(options) else [str(path), row.name]
    if any(argument.startswith("-") for argument in arguments):
        arguments.insert(0, "--")
    return shlex.join(["routing-harness", "explain", *options, *arguments])


def summary_lines(report: RunReport, *, verbose: bool = False) -> list[str]:
    return [printable(line) for line in _summary(report, verbose)]


def _summary(report: RunReport, verbose: bool) -> Iterator[str]:
    yield verdict(report)
    yield from (text for kind, text in alarms(report) if kind != "target")  # That one goes to stderr.
    if report.error:
        return  # The rates of a run that was cut short would only bury the cause.
    if report.only:
        yield f"Narrowed by --only to: {', '.join(report.only)}"
    yield f"Corpus: {counted(len(report.corpus_files), 'file')}, SHA-256 {report.corpus_sha256}"
    yield from _everything(report) if verbose else _what_matters(report)


def _what_matters(report: RunReport) -> Iterator[str]:
    rates = {words: rate for name, words in _HEADLINE_RATES.items() if (rate := report.metrics[name]).total}
    yield from _table(rates)
    # What was not graded may be why a run fails. In one that passes, the verdict has counted it.
    skipped = ungraded(report)
    yield from skipped[: _MOST_UNGRADED_LINES if report.accepted else None]
    yield f"Missing coverage: {counted(len(gaps(report)), 'gap')}. --verbose lists them, with every rate."


def _everything(report: RunReport) -> Iterator[str]:
    yield "Rates:"
    yield from _table(report.metrics)
    yield "Missing coverage:"
    yield from (f"  - {gap.strip()}" for gap in gaps(report))


def _table(rates: Mapping[str, Rate]) -> Iterator[str]:
    return (f"  {name:{max(map(len, rates))}}  {rate_text(rate)}" for name, rate in rates.items())
