"""Turns what a target answered into the report's rows."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from harness.corpus.model import Scenario
from harness.corpus.steps import Step
from harness.corpus.vocabulary import Tag
from harness.documents.positions import Path
from harness.replay.failures import Failure, causes_of, mismatches
from harness.replay.kinds.shape import Examination
from harness.replay.tags import CLAIMS
from harness.report.evidence import Evidence
from harness.report.rows import LiveRow, Row
from harness.targets import Answer


class Graded(NamedTuple):
    row: Row
    failures: Sequence[Failure]
    happened: frozenset[str] = frozenset()
    """The subjects, such as reasoning or parallel calls, that really occurred in a live step."""

    @property
    def path(self) -> Path:
        """Where the first failure lies within its step."""
        return self.failures[0].path if self.failures else ()

    @property
    def stories(self) -> list[Evidence]:
        """The evidence for each cause, worst first."""
        return [failure.evidence for failure in self.failures if failure.evidence]

    def failing(self, failure: Failure) -> "Graded":
        """Returns a copy with one more failure, which comes first."""
        row = replace(self.row, failures=(failure.message, *self.row.failures))
        return self._replace(row=row, failures=(failure, *self.failures))


def grade(scenario: Scenario, step: Step, answer: Answer, examination: Examination, reports: Collection[str]) -> Graded:
    """`reports` names the fields of a turn's answer that the target fills in."""
    failures = [*mismatches(examination.expected, examination.observed), *examination.failures]
    coverage, unseen = _check_tags(step.coverage, examination, reports, failures, claims=scenario.checks_tags)
    row = examination.row(
        scenario=scenario.id,
        step=step.id,
        failures=tuple(failure.message for failure in failures),
        expected=examination.expected,
        coverage=coverage,
        unobserved=examination.unobserved + unseen,
        explanation=answer.explanation,
        warnings=answer.warnings,
        **examination.columns,
    )
    if isinstance(row, LiveRow) and failures:
        row = replace(row, causes=causes_of(failures) or UNSET)
    return Graded(row, failures, examination.happened)


def _check_tags(
    tags: tuple[Tag, ...], examination: Examination, reports: Collection[str], failures: list[Failure], *, claims: bool
) -> tuple[tuple[Tag, ...], tuple[str, ...]]:
    """The tags that hold and those that cannot be observed. A false one joins the failures."""
    true: list[Tag] = []
    unobserved = []
    for index, tag in enumerate(tags):
        needs, holds, reads = CLAIMS[tag]
        if reads not in reports:
            unobserved.append(f"tag {tag}")
        elif not claims or (examination.witnessed and holds(examination.witnessed)):
            true.append(tag)
        else:
            failures.append(Failure(f'tag "{tag}" is not true: it needs {needs}', ("coverage", index)))
    return tuple(true), tuple(unobserved)
