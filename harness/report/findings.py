"""Live failures, grouped by cause. Eighteen failed steps with five causes are five findings."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from harness.report.causes import CAUSES, Severity, in_order, split_cause
from harness.report.evidence import Evidence, Stories
from harness.report.known_failures import accepts, line_accepting
from harness.report.model import RunReport, replays_differ_at
from harness.report.phrases import CorpusLocation, a_few, cause_words, context
from harness.report.rows import LiveRow, Row
from harness.support.text import counted

_HEADINGS = {
    Severity.BREAKS: "Breaks a conversation",
    Severity.LOSES: "Loses something",
    Severity.FALLS_SHORT: "Does less than it could",
}
_MAX_OTHER_LOSSES = 8


class Example(NamedTuple):
    """An exchange that shows a cause."""

    row: LiveRow
    story: Evidence
    command: str
    """The `explain` command for its row."""

    def notes(self) -> list[str]:
        """What follows the requests: their headers, what is wrong, and the router's own account."""
        return [*self.story.notes(), *context(self.row)]


class Finding(NamedTuple):
    causes: tuple[str, ...]
    """These causes have one name, and differ in their subjects."""
    rows: tuple[LiveRow, ...]
    shown_in: tuple[Example, ...]
    """Every example, shortest first."""
    router: str
    is_known: bool

    @property
    def name(self) -> str:
        return split_cause(self.causes[0])[0]

    @property
    def heading(self) -> str:
        return "Known failures" if self.is_known else _HEADINGS[CAUSES[self.name].severity]

    @property
    def title(self) -> str:
        return cause_words(self.causes)

    @property
    def route(self) -> str:
        apis = sorted({(one.story.client_api, one.story.backend_api or "no backend") for one in self.shown_in})
        return f"{self.router}, " + ", and ".join(f"from {client} to {backend}" for client, backend in apis)

    @property
    def scenarios(self) -> list[str]:
        return list(dict.fromkeys(row.scenario for row in self.rows))

    @property
    def extent(self) -> str:
        return f"{counted(len(self.scenarios), 'scenario')}: {a_few(self.scenarios)}"

    @property
    def examples(self) -> list[Example]:
        """The shortest example for each remedy. In a fleet, one cause can have several remedies."""
        by_remedy: dict[str, Example] = {}
        for example in self.shown_in:
            by_remedy.setdefault(example.story.remedy, example)
        return list(by_remedy.values())

    @property
    def elsewhere(self) -> list[str]:
        """The evidence's words on the subjects that the examples do not show."""
        unshown = set(self.causes).difference(*(example.story.causes for example in self.examples))
        lines = []
        for row, story, _ in self.shown_in:
            if unshown.intersection(story.causes):
                unshown.difference_update(story.causes)
                lines += [f"{row.scenario}: {failure}" for failure in story.failures]
        if self.name == "rejects-valid-request":
            # One status may stand for several faults, and only the requests tell them apart.
            lines += [f"{row.scenario}: {story.requests[-1].words()}" for row, story, _ in self.shown_in[1:]]
        return lines[:_MAX_OTHER_LOSSES]

    @property
    def accepting_line(self) -> str:
        return line_accepting(self.causes[0] if len(self.causes) == 1 else self.name)


def findings_of(
    rows: Iterable[Row], stories: Stories, location: CorpusLocation, accepted: Collection[str] = ()
) -> list[Finding]:
    """The findings, worst first and the known ones last. `accepted` has the causes of a known-failures file."""
    groups: dict[tuple[bool, str], list[tuple[LiveRow, str]]] = {}
    for row in rows:
        if isinstance(row, LiveRow) and row.name in stories:
            for cause in row.causes or ():
                is_known = bool(row.known_failure) or accepts(accepted, cause)
                groups.setdefault((is_known, split_cause(cause)[0]), []).append((row, cause))
    findings = [_finding(group, stories, location, is_known=is_known) for (is_known, _), group in groups.items()]
    return sorted(findings, key=lambda finding: (finding.is_known, in_order(finding.name)))


def _finding(
    group: Sequence[tuple[LiveRow, str]], stories: Stories, location: CorpusLocation, *, is_known: bool
) -> Finding:
    causes = sorted({cause for _, cause in group})
    rows = tuple({row.name: row for row, _ in group}.values())
    name = split_cause(causes[0])[0]
    examples = [
        Example(row, story, location.explain_command(row))
        for row in rows
        for story in stories[row.name]
        if split_cause(story.causes[0])[0] == name
    ]
    # A story about an accepted subject must not stand for a new one.
    examples.sort(key=lambda one: (set(causes).isdisjoint(one.story.causes), len(one.story.requests)))
    return Finding(tuple(causes), rows, tuple(examples), location.router, is_known)


def by_heading(findings: Iterable[Finding]) -> Iterator[tuple[str, list[Finding]]]:
    return ((heading, list(group)) for heading, group in groupby(findings, lambda finding: finding.heading))


def other_failures(report: RunReport, findings: Iterable[Finding]) -> list[Row]:
    """The failed rows that no finding accounts for."""
    told = {row.name for finding in findings for row in finding.rows}
    return [row for row in report.rows if row.failures and (row.name not in told or replays_differ_at(row))]
