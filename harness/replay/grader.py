"""Turns what a target answered into the report's rows."""

from collections.abc import Collection, Iterable, Iterator

from harness.corpus.model import Scenario
from harness.corpus.vocabulary import Tag
from harness.replay.grading import Failure, Graded, mismatches
from harness.replay.kinds import KINDS
from harness.replay.kinds.shape import Finding
from harness.replay.ledger import Ledger
from harness.replay.runner import Played
from harness.replay.tags import CLAIMS
from harness.targets import FIELDS


def grade(scenario: Scenario, played: Iterable[Played], reports: Collection[str] = FIELDS) -> Iterator[Graded]:
    """`reports` names the fields of a turn's answer that the target fills in."""
    ledger = Ledger(scenario, reports)
    for step, event, answer in played:
        kind = KINDS[type(step)]
        finding = kind.examine(step, event, answer, ledger)
        failures = mismatches(finding.expected, finding.observed)
        failures += finding.failures
        coverage, unobserved = step.coverage, finding.unobserved
        if coverage:
            coverage, unseen = _check_tags(step.coverage, finding, ledger, failures, claims=scenario.checks_tags)
            unobserved += unseen
        row = kind.row(
            scenario=scenario.id,
            step=step.id,
            failures=tuple([failure.message for failure in failures]) if failures else (),
            expected=finding.expected,
            coverage=coverage,
            unobserved=unobserved,
            explanation=answer.explanation,
            warnings=answer.warnings,
            **finding.columns,
        )
        yield Graded(row, failures[0].path if failures else ())


def _check_tags(
    tags: tuple[Tag, ...], finding: Finding, ledger: Ledger, failures: list[Failure], *, claims: bool
) -> tuple[tuple[Tag, ...], tuple[str, ...]]:
    """The tags that hold and those that cannot be observed. A false one joins the failures."""
    true: list[Tag] = []
    unobserved = []
    for index, tag in enumerate(tags):
        needs, holds, reads = CLAIMS[tag]
        if reads not in ledger.reports:
            unobserved.append(f"tag {tag}")
        elif not claims or (finding.witnessed and holds(finding.witnessed)):
            true.append(tag)
        else:
            failures.append(Failure(f'tag "{tag}" is not true: it needs {needs}', ("coverage", index)))
    return tuple(true), tuple(unobserved)
