"""What `run` does: replay twice, compare, report."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

import msgspec

from harness.corpus.model import Corpus, Scenario
from harness.replay.failures import Failure
from harness.replay.grader import Graded
from harness.replay.locate import located
from harness.replay.players import Player, StepPlayer, player_for
from harness.replay.second import other_hash_seed, second_replay
from harness.replay.trials.fit import harm_of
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

    def play(self, scenarios: Iterable[Scenario], player: Player, on_step: OnStep) -> None:
        self.evidence = player.capabilities.evidence
        self.player = player
        supported = []
        for scenario in scenarios:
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
            self.unreached = self.unreached or player.unreached()
        finally:
            self.output = player.output()

    def arrange(self, corpus: Corpus, not_judged: Mapping[str, Inconclusive]) -> None:
        """Sorts the results in the corpus's order. What either replay has not judged has no verdict in the other."""
        order = {scenario.id: place for place, scenario in enumerate(corpus.scenarios())}
        graded = [one for one in self.graded if one.row.scenario not in not_judged]
        inconclusive = [one for one in self.inconclusive if one.scenario not in not_judged]
        self.graded = sorted(graded, key=lambda one: order[one.row.scenario])
        self.inconclusive = sorted([*inconclusive, *not_judged.values()], key=lambda one: order[one.scenario])
        self.unsupported.sort(key=lambda one: order[one.scenario])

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
        # An interrupted run gets a report too, so that an older one that passed cannot stand for it.
        place = first.player.place if first.player else "the target's start"
        first.error = TargetError(f"interrupted at {place}", tuple(getattr(interruption, "__notes__", ())))
        first.error.__cause__ = interruption
        first.deterministic = False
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
    return Run(report, first.error, {one.row.name: one.stories for one in first.graded if one.stories}, first.output)


def _side_by_side(corpus: Corpus, first: _Pass, on_step: OnStep) -> None:
    """Our own policy has no state outside its process, so both replays can run at once."""
    answers: list[tuple[str, bytes]] = []
    with second_replay(corpus.scenarios()) as others:
        player = StepPlayer(
            PolicyTarget(),
            is_ours=True,
            watch=lambda played: answers.append((played.graded.row.scenario, played.line())),
        )
        first.play(corpus.scenarios(), player, on_step)
        without_rows = {one.scenario for one in first.inconclusive}
        has_a_row = [scenario not in without_rows for scenario, _ in answers]
        _compare(first, [line for _, line in compress(answers, has_a_row)], compress(others, has_a_row))


def _one_after_the_other(corpus: Corpus, first: _Pass, name: TargetName, timeout: float, on_step: OnStep) -> None:
    """Another router may share state between processes, so its replays must not overlap."""

    def play(current: _Pass, scenarios: list[Scenario], environment: dict[str, str]) -> str:
        try:
            with closing(open_target(name, timeout, environment)) as target:
                player = player_for(target, is_ours=False)
                current.play(scenarios, player, on_step)
                return player.obstacle
        except TargetError as error:
            if current is second:
                raise TargetError(f"in the second replay, {error}", error.stderr) from None
            raise error from None
        finally:
            first.player = current.player

    second = _Pass()
    try:
        for scenarios in _stages(corpus, name):
            if obstacle := play(first, scenarios, {}):
                played = {one.id for one in scenarios} - {one.scenario for one in first.unsupported}
                second.inconclusive += [
                    Inconclusive(scenario=one, kind="not judged", reason=obstacle) for one in played
                ]
                second.evidence = first.evidence
                second.unsupported = list(first.unsupported)
                second.unreached = first.unreached
            else:
                play(second, scenarios, {"PYTHONHASHSEED": other_hash_seed()})
    finally:
        not_judged = {
            one.scenario: one for one in (*second.inconclusive, *first.inconclusive) if one.kind == "not judged"
        }
        first.arrange(corpus, not_judged)
        second.arrange(corpus, not_judged)
    # Rows are compared, since a real router's answers may hold ids and times that differ in every replay.
    here, there = ([msgspec.json.encode(row) for row, *_ in one.graded] for one in (first, second))
    _compare(first, here, there)
    first.deterministic &= len(here) == len(there)
    first.deterministic &= first.without_rows == second.without_rows


def _stages(corpus: Corpus, name: TargetName) -> list[list[Scenario]]:
    """An outage may leave a gateway unfit for a second replay, so the scenarios without one are replayed first."""
    scenarios = list(corpus.scenarios())
    if not name.is_gateway:
        return [scenarios]
    calm = [scenario for scenario in scenarios if not harm_of(scenario)]
    harmful = list(filter(harm_of, scenarios))
    return [calm, harmful] if calm and harmful else [scenarios]


def _compare(first: _Pass, here: Sequence[bytes], there: Iterable[bytes]) -> None:
    """Both replays have one line of JSON for each step. The first row whose lines differ fails."""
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
