"""The gate: replay twice, compare, report."""

import json
from collections.abc import Callable, Iterable
from contextlib import closing

import msgspec
from msgspec.structs import replace

from harness.corpus.model import Corpus
from harness.replay.grader import grade
from harness.replay.grading import Graded
from harness.replay.locate import located
from harness.replay.runner import play
from harness.replay.second import SecondReplay
from harness.report.build import build_report
from harness.report.model import Report
from harness.targets._open import BUILT_IN, open_target


def run_gate(corpus: Corpus, second: SecondReplay, *, on_step: Callable[[], object] = lambda: None) -> Report:
    # Another target may share state outside its process, so its replays must not overlap.
    side_by_side = second.target == BUILT_IN
    if side_by_side:
        second.start(corpus.scenarios())
    graded = []
    with closing(open_target(second.target)) as target:
        for scenario in corpus.scenarios():
            for result in grade(scenario, play(scenario, target)):
                graded.append(result)
                on_step()
    if not side_by_side:
        second.start(corpus.scenarios())
    deterministic = _compare(graded, second.rows())
    rows = list(located(corpus.files, graded))
    return build_report(corpus, rows, evidence=target.capabilities.evidence, deterministic=deterministic)


def _compare(graded: list[Graded], second_rows: Iterable[bytes]) -> bool:
    """Whether the replays agree. If not, the first row that differs fails."""
    lines = iter(second_rows)
    for index, (row, _) in enumerate(graded):
        here, there = msgspec.json.encode(row), next(lines, b"{}")
        if here != there:
            failure = f"the two replays first differ here: {_difference(json.loads(here), json.loads(there))}"
            graded[index] = Graded(replace(row, failures=(failure, *row.failures)), ())
            return False
    return True


def _difference(first: dict[str, object], second: dict[str, object]) -> str:
    differing = [name for name in first | second if first.get(name) != second.get(name)]
    # Failures and explanations follow from the decision, so name that where it differs.
    name = min(differing, key=lambda name: name in ("failures", "coverage", "explanation", "warnings"), default="")
    values = [json.dumps(row.get(name), ensure_ascii=False) for row in (first, second)]
    return f"{name} is {values[0]} in the first and {values[1]} in the second"
