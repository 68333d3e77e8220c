"""Turns what a target answered into the report's rows."""

from collections.abc import Iterable, Iterator

from harness.corpus.model import Scenario
from harness.replay.grading import Failure, Graded, mismatches
from harness.replay.kinds import KINDS
from harness.replay.ledger import Ledger
from harness.replay.runner import Played
from harness.replay.tags import CLAIMS


def grade(scenario: Scenario, played: Iterable[Played]) -> Iterator[Graded]:
    ledger = Ledger(scenario)
    for step, event, answer in played:
        kind = KINDS[type(step)]
        finding = kind.examine(step, event, answer, ledger)
        failures = [*mismatches(finding.expected, finding.observed), *finding.failures]
        true_tags = []
        for index, tag in enumerate(step.coverage):
            if not scenario.checks_tags or (finding.witnessed and CLAIMS[tag].holds(finding.witnessed)):
                true_tags.append(tag)
            else:
                failures.append(Failure(f'tag "{tag}" is not true: it needs {CLAIMS[tag].needs}', ("coverage", index)))
        row = kind.row(
            scenario=scenario.id,
            step=step.id,
            failures=tuple([failure.message for failure in failures]),
            expected=finding.expected,
            coverage=tuple(true_tags),
            explanation=answer.explanation,
            warnings=answer.warnings,
            **finding.columns,
        )
        yield Graded(row, failures[0].path if failures else ())
