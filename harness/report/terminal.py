"""The report as plain lines for a terminal or a log."""

from collections.abc import Iterator, Mapping, Sequence

from harness.report.findings import Finding, by_heading, other_failures
from harness.report.model import Rate, RunReport
from harness.report.phrases import CorpusLocation, alarms, context, failure_words, gaps, rate_text, ungraded, verdict
from harness.report.rows import Row
from harness.support.text import counted, printable

_HEADLINE_RATES = {
    "blocked_switch_violation": "Bound turns that moved",
    "unsafe_sampling_violation": "Bound turns that could be sampled",
    "unnecessary_switch": "Switches that were not worth it",
    "missed_scripted_opportunity": "Good switches that were missed",
}
_MAX_UNGRADED_LINES = 3


def all_failure_lines(report: RunReport, findings: Sequence[Finding], corpus_location: CorpusLocation) -> list[str]:
    rows = [row for row in other_failures(report, findings) if not row.known_failure]
    lines = [line for row in rows for line in failure_lines(row, corpus_location)]
    told = finding_lines(findings, corpus_location)
    return [*lines, "", *told] if lines and told else [*lines, *told]


def failure_lines(row: Row, corpus_location: CorpusLocation) -> list[str]:
    first, *others = failure_words(row)
    details = [
        *(f"also: {failure}" for failure in others),
        *context(row),
        f"see: {corpus_location.explain_command(row)}",
    ]
    lines = [f"{_position(row, corpus_location)}: {first}", *(f"  {detail}" for detail in details)]
    return [printable(line) for line in lines]


def finding_lines(findings: Sequence[Finding], corpus_location: CorpusLocation) -> list[str]:
    """The lines of the findings that are not known failures."""
    lines = []
    for heading, group in by_heading(finding for finding in findings if not finding.is_known):
        lines += [heading, "-" * len(heading)]
        for finding in group:
            lines += [*_finding(finding, corpus_location), ""]
    return [printable(line) for line in lines]


def _finding(finding: Finding, corpus_location: CorpusLocation) -> Iterator[str]:
    for index, example in enumerate(finding.examples):
        position = _position(example.row, corpus_location)
        if index:
            yield f"{position}: the same cause, with another remedy"
        else:
            yield f"{position}: {finding.title}"
            yield f"  Through {finding.route}"
            yield f"  It fails {finding.extent}"
        yield from (f"    {line}" for line in example.story.request_lines())
        yield from (f"  {line}" for line in (*example.notes(), *example.story.remedy_lines()))
        yield f"  To see it: {example.command}"
    yield from (f"  Also in {line}" for line in finding.elsewhere)
    yield f"  To accept it as a known failure: {finding.accepting_line}"


def _position(row: Row, corpus_location: CorpusLocation) -> str:
    path, line, column = corpus_location.place(row)
    return f"{path}:{line}:{column}: {row.name}"


def summary_lines(report: RunReport, *, verbose: bool = False) -> list[str]:
    return [printable(line) for line in _summary(report, verbose)]


def _summary(report: RunReport, verbose: bool) -> Iterator[str]:
    yield verdict(report)
    yield from (text for kind, text in alarms(report) if kind != "target")  # A target's error goes to stderr.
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
    yield from skipped[:_MAX_UNGRADED_LINES] if report.accepted else skipped
    yield f"Missing coverage: {counted(len(gaps(report)), 'gap')}. --verbose lists them, with every rate."


def _everything(report: RunReport) -> Iterator[str]:
    yield "Rates:"
    yield from _table(report.metrics)
    yield "Missing coverage:"
    yield from (f"  - {gap.strip()}" for gap in gaps(report))


def _table(rates: Mapping[str, Rate]) -> Iterator[str]:
    return (f"  {name:{max(map(len, rates))}}  {rate_text(rate)}" for name, rate in rates.items())
