"""The report as Markdown, for a job summary."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from harness.report.causes import CAUSES, split_cause
from harness.report.exchange import messages
from harness.report.findings import Example, Finding, by_heading, other_failures
from harness.report.model import RunReport
from harness.report.phrases import alarms, capitalized, gaps, rate_text, remarks, ungraded, unmeasured, verdict
from harness.report.rows import Row
from harness.support.text import counted, printable

# GitHub drops a summary of more than 1 MiB. These leave room for whatever else the step appends.
_BYTES_FOR_FINDINGS = 400_000
_BYTES_FOR_FAILURES = 300_000
_BYTES_FOR_ALARMS = 50_000
_BYTES_FOR_GAPS = 100_000
_MAX_TEXT_LENGTH = 1000
_SIGNS = {"PASS": "✅", "FAIL": "❌", "INCOMPLETE": "🚧"}

_Item = TypeVar("_Item")


def render(report: RunReport, findings: Sequence[Finding] = ()) -> str:
    return "\n\n".join(_blocks(report, findings)) + "\n"


def code(text: str) -> str:
    """Text as a code span, the one place where GitHub makes no link, mention or emoji of it. Not for a table."""
    line = _one_line(text)
    fence = "`" * (_longest_backticks(line) + 1)
    return f"{fence} {line} {fence}"


def _blocks(report: RunReport, findings: Sequence[Finding]) -> Iterator[str]:
    yield f"## {_SIGNS[report.outcome]} {verdict(report)}"
    if report.is_all_live:
        yield f"What ran: {code(report.evidence)}"
    if found := alarms(report):
        yield _listed(found, lambda alarm: f"- {code(alarm[1])}", "more problem", _BYTES_FOR_ALARMS)
    if report.only:
        yield f"Narrowed by `--only` to {code(', '.join(report.only))}."
    for heading, group in by_heading(findings):
        yield f"### {heading}"
        yield from (_finding(finding, _BYTES_FOR_FINDINGS // len(findings)) for finding in group)
    if failed := other_failures(report, findings):
        yield "### Failures"
        yield _listed(failed, _failure, "failed step", _BYTES_FOR_FAILURES)
    if report.is_all_live:
        yield from _folded_coverage(report)
    else:
        yield from _rates(report)
        yield "### Missing coverage"
        yield _gaps(gaps(report))
    yield f"Corpus: {counted(len(report.corpus_files), 'file')}, SHA-256 `{report.corpus_sha256}`"


def _folded_coverage(report: RunReport) -> Iterator[str]:
    """Folds the rates and the gaps away, since the reader of a live run came for its findings."""
    if without_a_verdict := ungraded(report):
        yield "### Without a verdict"
        yield _gaps(without_a_verdict)
    apart = set(without_a_verdict)
    rest = [gap for gap in gaps(report) if gap not in apart]
    yield "<details><summary>Rates and missing coverage</summary>"
    yield from _rates(report)
    yield "### Missing coverage"
    yield _gaps(rest)
    yield "</details>"


def _rates(report: RunReport) -> Iterator[str]:
    yield "### Rates"
    rates = (f"| `{name}` | {rate_text(rate)} |" for name, rate in report.metrics.items() if rate.total)
    yield "\n".join(["| Metric | Rate |", "|---|--:|", *rates])
    if names := unmeasured(report):
        yield f"Not measured: {', '.join(f'`{name}`' for name in names)}."


def _gaps(texts: Sequence[str]) -> str:
    return _listed(texts, lambda gap: f"- {code(gap.strip())}", "gap", _BYTES_FOR_GAPS)


def _failure(row: Row) -> str:
    heading = f"- **{code(row.name)}** at {code(str(row.location))}"
    return "\n".join([heading, *(f"  - {code(remark)}" for remark in remarks(row))])


def _finding(finding: Finding, room: int) -> str:
    """A finding in `room` bytes. If it is too long, the bodies are left out first."""
    whole = "\n\n".join(_finding_blocks(finding, with_bodies=True))
    if len(whole.encode()) <= room:
        return whole
    return _listed(list(_finding_blocks(finding, with_bodies=False)), lambda block: f"{block}\n", "paragraph", room)


def _finding_blocks(finding: Finding, *, with_bodies: bool) -> Iterator[str]:
    subjects = ", ".join(subject for _, subject in map(split_cause, finding.causes) if subject)
    yield f"#### {capitalized(CAUSES[finding.name].summary)}" + (f": {code(subjects)}" if subjects else "")
    yield f"- Through {code(finding.route)}\n- It fails {code(finding.extent)}"
    for example in finding.examples:
        yield f"{code(example.row.name)} at {code(str(example.row.location))} shows it:"
        yield _fenced([*example.story.request_lines(), *example.notes()])
        if with_bodies:
            yield from _bodies(example)
        # A remedy is the harness's own text, so it needs no escaping.
        yield from example.story.remedy_lines()
        yield f"To see it: {code(example.command)}"
    yield from (f"Also in {code(line)}" for line in finding.elsewhere)
    if not finding.is_known:
        yield f"To accept it as a known failure: {code(finding.accepting_line)}"


def _bodies(example: Example) -> Iterator[str]:
    if traffic := example.story.traffic:
        yield f"<details><summary>Both sides of {counted(len(traffic), 'request')}</summary>"
        for caption, lines in messages(example.story):
            yield code(caption)
            if lines:
                yield _fenced(lines)
        yield "</details>"


def _fenced(lines: Sequence[str]) -> str:
    text = "\n".join(map(_one_line, lines))
    fence = "`" * max(3, _longest_backticks(text) + 1)
    return f"{fence}text\n{text}\n{fence}"


def _one_line(text: str) -> str:
    line = printable(text)
    return line if len(line) <= _MAX_TEXT_LENGTH else line[:_MAX_TEXT_LENGTH] + "..."


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _listed(items: Sequence[_Item], entry_of: Callable[[_Item], str], noun: str, room: int) -> str:
    """As many entries as fit in `room` bytes, and a count of the rest."""
    entries: list[str] = []
    for entry in map(entry_of, items):
        room -= len(entry.encode()) + 1
        if room < 0:
            entries.append(f"\n{counted(len(items) - len(entries), noun)} left out. The JSON report has them all.")
            break
        entries.append(entry)
    return "\n".join(entries)
