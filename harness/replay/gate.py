"""The gate: replay twice, compare, report."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from harness.corpus.model import Corpus, Scenario
from harness.replay.controls import Controls
from harness.replay.grader import grade
from harness.replay.grading import Graded
from harness.replay.locate import located
from harness.replay.needs import unmet_needs
from harness.replay.runner import Played, play
from harness.replay.second import SecondReplay, other_hash_seed
from harness.report.build import build_report
from harness.report.model import REPLAYS_DIFFER, Report, Unsupported
from harness.targets import PolicyTarget, Target, TargetError
from harness.targets._open import TargetName, open_target

OnStep = Callable[[], object]

# These follow from the decision, so a difference is named by another field where there is one.
_CONSEQUENCES = ("failures", "coverage", "explanation", "warnings")


class Outcome(NamedTuple):
    report: Report
    error: TargetError | None


@dataclass
class _Replay:
    evidence: str = "nothing: the target did not start"
    graded: list[Graded] = field(default_factory=list)
    unsupported: list[Unsupported] = field(default_factory=list)
    deterministic: bool = False
    error: TargetError | None = None
    place: str = "the target's start"


def gate_policy(corpus: Corpus, second: SecondReplay, on_step: OnStep = lambda: None) -> Outcome:
    """Our own policy has no state outside its process, so its two replays run side by side."""
    target, answers = PolicyTarget(), []
    first = _Replay(target.capabilities.evidence)

    def noted(scenario: Scenario) -> Iterator[Played]:
        for played in play(scenario, target):
            answers.append(msgspec.json.encode(played.answer))
            on_step()
            yield played

    second.start(corpus.scenarios())
    try:
        for scenario in corpus.scenarios():
            # Playing it all before grading any is faster than taking turns.
            first.graded += grade(scenario, list(noted(scenario)))
        _compare(first, answers, second.answers())
    except TargetError as error:
        first.error = error
    return _outcome(corpus, first)


def gate_target(corpus: Corpus, name: TargetName, timeout: float, on_step: OnStep = lambda: None) -> Outcome:
    """Another router may share state between processes, so its second process starts after the first has ended."""
    first, second = _Replay(), _Replay()
    replay = first
    try:
        for replay, environment in ((first, {}), (second, {"PYTHONHASHSEED": other_hash_seed()})):
            with closing(open_target(name, timeout, environment)) as target:
                _replay(corpus, target, replay, on_step)
        # Rows and not answers: a real router's bodies and events may hold ids and times that no row does.
        here, there = ([msgspec.json.encode(row) for row, _ in one.graded] for one in (first, second))
        _compare(first, here, there)
        first.deterministic &= (first.evidence, first.unsupported) == (second.evidence, second.unsupported)
    except TargetError as error:
        first.error = TargetError(f"in the second replay, {error}", error.stderr) if replay is second else error
    except KeyboardInterrupt as interruption:
        # It gets a report too, so that an older one that passed cannot stand for this run.
        first.error = TargetError(f"interrupted at {replay.place}", tuple(getattr(interruption, "__notes__", ())))
        first.error.__cause__, first.deterministic = interruption, False
    return _outcome(corpus, first)


def _replay(corpus: Corpus, target: Target, replay: _Replay, on_step: OnStep) -> None:
    capabilities, controls = target.capabilities, Controls(target)
    replay.evidence = capabilities.evidence
    for scenario in corpus.scenarios():
        if needs := unmet_needs(scenario, capabilities):
            replay.unsupported.append(Unsupported(scenario=scenario.id, steps=len(scenario.steps), needs=needs))
            continue
        graded, results = [], grade(scenario, play(scenario, target), capabilities.reports)
        for step in scenario.steps:
            replay.place = f"{scenario.id}/{step.id}"
            graded.append(next(results))
            on_step()
        replay.graded += list(controls.checked(scenario, graded))


def _compare(first: _Replay, here: Sequence[bytes], there: Iterable[bytes]) -> None:
    """Both have one line of JSON for each step. The first row whose lines differ fails."""
    others = iter(there)
    for index, line in enumerate(here):
        if line != (other := next(others, b"{}")):
            row = first.graded[index].row
            failure = f"{REPLAYS_DIFFER}: {_difference(json.loads(line), json.loads(other))}"
            first.graded[index] = Graded(replace(row, failures=(failure, *row.failures)), ())
            return
    first.deterministic = True


def _difference(first: dict[str, object], second: dict[str, object]) -> str:
    texts = {
        name: [json.dumps(line.get(name), ensure_ascii=False) for line in (first, second)] for name in first | second
    }
    name = min((name for name, (one, other) in texts.items() if one != other), key=_CONSEQUENCES.__contains__)
    return f"{name} is {texts[name][0][:500]} in the first and {texts[name][1][:500]} in the second"


def _outcome(corpus: Corpus, replay: _Replay) -> Outcome:
    report = build_report(
        corpus,
        located(corpus.files, replay.graded),
        evidence=replay.evidence,
        deterministic=replay.deterministic,
        unsupported=replay.unsupported,
        error=str(replay.error).encode(errors="backslashreplace").decode() if replay.error else None,
    )
    return Outcome(report, replay.error)
