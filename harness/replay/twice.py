"""What `run` does: replay twice, compare, report."""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from harness.corpus.model import Corpus
from harness.replay.failures import Failure
from harness.replay.grader import Graded
from harness.replay.locate import located
from harness.replay.players import Player, StepPlayer, player_for
from harness.replay.second import other_hash_seed, second_replay
from harness.report.build import build_report
from harness.report.evidence import Stories
from harness.report.model import REPLAYS_DIFFER, Inconclusive, RunReport, Unsupported
from harness.targets import PolicyTarget, TargetError
from harness.targets.schemes import TargetName, open_target

OnStep = Callable[[], object]

# These follow from the decision, so a difference is named by another field where there is one.
_CONSEQUENCES = ("failures", "coverage", "explanation", "warnings")


class Run(NamedTuple):
    report: RunReport
    error: TargetError | None
    stories: Stories
    output: tuple[str, ...]


@dataclass
class _Pass:
    """One of the two replays of a corpus."""

    evidence: str = "nothing: the target did not start"
    graded: list[Graded] = field(default_factory=list)
    unsupported: list[Unsupported] = field(default_factory=list)
    inconclusive: list[Inconclusive] = field(default_factory=list)
    unreached: tuple[str, ...] = ()
    output: tuple[str, ...] = ()
    deterministic: bool = False
    error: TargetError | None = None
    player: Player | None = None

    def play(self, corpus: Corpus, player: Player, on_step: OnStep) -> None:
        self.evidence, self.player, supported = player.capabilities.evidence, player, []
        for scenario in corpus.scenarios():
            if needs := player.unmet_needs(scenario):
                self.unsupported.append(Unsupported(scenario=scenario.id, steps=len(scenario.steps), needs=needs))
            else:
                supported.append(scenario)
        try:
            for result in player.play(supported, on_step):
                if isinstance(result, Inconclusive):
                    self.inconclusive.append(result)
                else:
                    self.graded += result
            self.unreached = player.unreached()
        finally:
            self.output = player.output()

    @property
    def without_rows(self) -> object:
        return self.evidence, self.unsupported, self.inconclusive, self.unreached


def run_twice(corpus: Corpus, name: TargetName, timeout: float, on_step: OnStep = lambda: None) -> Run:
    first = _Pass()
    try:
        if name.is_built_in:
            _side_by_side(corpus, first, on_step)
        else:
            _one_after_the_other(corpus, first, name, timeout, on_step)
    except TargetError as error:
        first.error = error
    except KeyboardInterrupt as interruption:
        # It gets a report too, so that an older one that passed cannot stand for this run.
        place = first.player.place if first.player else "the target's start"
        first.error = TargetError(f"interrupted at {place}", tuple(getattr(interruption, "__notes__", ())))
        first.error.__cause__, first.deterministic = interruption, False
    report = build_report(
        corpus,
        located(corpus.files, first.graded),
        evidence=first.evidence,
        deterministic=first.deterministic,
        unsupported=first.unsupported,
        inconclusive=first.inconclusive,
        unreached=first.unreached,
        error=str(first.error).encode(errors="backslashreplace").decode() if first.error else None,
    )
    return Run(report, first.error, {one.row.name: one.evidence for one in first.graded if one.evidence}, first.output)


def _side_by_side(corpus: Corpus, first: _Pass, on_step: OnStep) -> None:
    """Our own policy has no state outside its process."""
    answers: list[bytes] = []
    with second_replay(corpus.scenarios()) as others:
        player = StepPlayer(PolicyTarget(), is_ours=True, watch=lambda played: answers.append(played.line()))
        first.play(corpus, player, on_step)
        _compare(first, answers, others)


def _one_after_the_other(corpus: Corpus, first: _Pass, name: TargetName, timeout: float, on_step: OnStep) -> None:
    """Another router may share state between processes."""
    second = _Pass()
    for current, environment in ((first, {}), (second, {"PYTHONHASHSEED": other_hash_seed()})):
        try:
            with closing(open_target(name, timeout, environment)) as target:
                current.play(corpus, player_for(target, is_ours=False), on_step)
        except TargetError as error:
            raise (
                TargetError(f"in the second replay, {error}", error.stderr) if current is second else error
            ) from None
        finally:
            first.player = current.player
    # Rows and not answers: a real router's bodies and events may hold ids and times that no row does.
    here, there = ([msgspec.json.encode(row) for row, _ in one.graded] for one in (first, second))
    _compare(first, here, there)
    first.deterministic &= len(here) == len(there)
    first.deterministic &= first.without_rows == second.without_rows


def _compare(first: _Pass, here: Sequence[bytes], there: Iterable[bytes]) -> None:
    """Both have one line of JSON for each step. The first row whose lines differ fails."""
    others = iter(there)
    for index, line in enumerate(here):
        if line != (other := next(others, b"{}")):
            failure = f"{REPLAYS_DIFFER}: {_difference(json.loads(line), json.loads(other))}"
            first.graded[index] = first.graded[index].failing(Failure(failure))
            return
    first.deterministic = True


def _difference(first: dict[str, object], second: dict[str, object]) -> str:
    texts = {
        name: [json.dumps(line.get(name), ensure_ascii=False) for line in (first, second)] for name in first | second
    }
    name = min((name for name, (one, other) in texts.items() if one != other), key=_CONSEQUENCES.__contains__)
    return f"{name} is {texts[name][0][:500]} in the first and {texts[name][1][:500]} in the second"
