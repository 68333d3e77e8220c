"""The report as Markdown, for a job summary."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from harness.report.evidence import NO_STORIES, Evidence, Stories, best_stories
from harness.report.model import RunReport
from harness.report.phrases import alarms, findings, gaps, rate_text, unmeasured, verdict
from harness.report.rows import Row
from harness.support.text import counted, printable

# GitHub drops a summary of more than 1 MiB. These leave room for whatever else the step appends.
_BYTES_FOR_FAILURES = 500_000
_BYTES_FOR_GAPS = 100_000
_LONGEST_TEXT = 1000

_Item = TypeVar("_Item")


def render(report: RunReport, stories: Stories = NO_STORIES) -> str:
    return "\n\n".join(_blocks(report, stories)) + "\n"


def code(text: str) -> str:
    """Text as a code span, the one place where GitHub makes no link, mention or emoji of it. Not for a table."""
    line = printable(text)
    if len(line) > _LONGEST_TEXT:
        line = line[:_LONGEST_TEXT] + "..."
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{fence} {line} {fence}"


def _blocks(report: RunReport, stories: Stories) -> Iterator[str]:
    yield f"## {'✅' if report.accepted else '❌'} {verdict(report)}"
    if found := alarms(report):
        yield _listed(found, lambda alarm: f"- {code(alarm[1])}", "more problem", _BYTES_FOR_GAPS)
    if report.only:
        yield f"Narrowed by `--only` to {code(', '.join(report.only))}."
    if failed := [row for row in report.rows if row.failures]:
        if told := best_stories({row.name: stories[row.name] for row in failed if row.name in stories}):
            yield "### What went wrong"
            yield _listed(told, lambda name: _story(name, stories[name]), "story", _BYTES_FOR_GAPS)
        yield "### Failures"
        yield _listed(failed, _failure, "failed step", _BYTES_FOR_FAILURES)
    yield "### Rates"
    rates = (f"| `{name}` | {rate_text(rate)} |" for name, rate in report.metrics.items() if rate.total)
    yield "\n".join(["| Metric | Rate |", "|---|--:|", *rates])
    if names := unmeasured(report):
        yield f"Not measured: {', '.join(f'`{name}`' for name in names)}."
    yield "### Missing coverage"
    yield _listed(gaps(report), lambda gap: f"- {code(gap.strip())}", "gap", _BYTES_FOR_GAPS)
    yield f"Corpus: {counted(len(report.corpus_files), 'file')}, SHA-256 `{report.corpus_sha256}`"


def _failure(row: Row) -> str:
    heading = f"- **{code(row.name)}** at {code(str(row.location))}"
    return "\n".join([heading, *(f"  - {code(finding)}" for finding in findings(row))])


def _story(name: str, evidence: Evidence) -> str:
    return "\n".join([f"- **{code(name)}**", *(f"  - {code(line)}" for line in evidence.lines())])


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
