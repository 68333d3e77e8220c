"""The trials of one scenario, and the rows that they come to."""

from msgspec.structs import replace

from harness.corpus.model import Scenario
from harness.corpus.steps.base import stated
from harness.replay.failures import Failure, Invariant, broken
from harness.replay.grader import Graded
from harness.replay.trials.trial import Trial
from harness.report.rows import LiveRow
from harness.targets.gateway.target import Gateway

TRIALS = 22
"""A fair coin passes them all once in 2**22. Over both replays of 200 scenarios, that is under one run in 10,000."""
TRIALS_OF_A_FAILURE = 52
"""Enough to find an earlier step or another invariant that only one trial in four would."""

_IN_GENERAL = {
    Invariant.TOOL_LOOP_STAYS: "a tool loop leaves the backend that made its calls",
    Invariant.FAILOVER_IS_ORDERLY: "a tool loop is handed to a backend that cannot read its state",
    Invariant.ACCEPTED: "a backend refuses the history that it is sent",
    Invariant.HISTORY_INTACT: "the backend that serves lacks a part of the history",
    Invariant.SERVED: "the client gets no whole answer, although a backend could have given one",
    Invariant.FAILS_CLEANLY: "no backend could answer, yet the client gets no error",
    Invariant.LIMIT_IS_RESPECTED: "a backend is asked again before its Retry-After",
    Invariant.ERROR_IS_PASSED_ON: "the client does not get the backend's error",
    Invariant.BROKEN_STREAM_SHOWS: "a stream that broke ends without any error",
    Invariant.BAD_REQUEST_STOPS: "a request that was refused with a 400 is tried again",
}
_CHECK_THE_SET_UP = "point the gateway's upstreams at every backend of its file, and check its url, model and key."


class Verdict:
    def __init__(self, scenario: Scenario, gateway: Gateway) -> None:
        self._scenario, self._gateway = scenario, gateway
        self._trials: list[Trial] = []

    def waiting(self) -> list[Trial]:
        """The trials that can still change it. None need go past a step at which another has failed."""
        failed = self._failed()
        wanted = TRIALS_OF_A_FAILURE if failed else TRIALS
        self._trials += [Trial(self._scenario, self._gateway) for _ in range(wanted - len(self._trials))]
        steps = len(failed[0].graded) if failed else len(self._scenario.steps)
        return [trial for trial in self._trials if trial.turn and len(trial.graded) < steps]

    def steps_done(self) -> int:
        return min((len(trial.graded) for trial in self.waiting()), default=len(self._scenario.steps))

    def graded(self) -> list[Graded]:
        failed = self._failed()
        rows = [Graded(_without_choices(row), ()) for row, _ in (failed or self._trials)[0].graded]
        if failed:
            ends = [trial.graded[-1] for trial in failed]
            seen = {_in_general(failure) for end in ends for failure in end.failures}
            order = [*_IN_GENERAL, ""]
            failures = sorted(seen, key=lambda failure: (order.index(failure.invariant), failure.message))
            best = min(ends, key=lambda end: (-len(end.failures), len(end.evidence.requests) if end.evidence else 0))
            failures[0] = failures[0]._replace(evidence=best.evidence)
            for failure in reversed(failures):
                rows[-1] = rows[-1].failing(failure)
        return rows

    def _failed(self) -> list[Trial]:
        """Those that failed at the earliest step."""
        failed = [trial for trial in self._trials if trial.has_failed]
        earliest = min((len(trial.graded) for trial in failed), default=0)
        return [trial for trial in failed if len(trial.graded) == earliest]


def nothing_shown(scenario: Scenario, why: str, probe: Trial) -> list[Graded]:
    step, evidence = scenario.steps[0], probe.graded[0].evidence
    row = _without_choices(
        replace(probe.graded[0].row, scenario=scenario.id, step=step.id, expected=stated(step.expected))
    )
    evidence = evidence and replace(evidence, scenario=scenario.id, step=step.id, remedy=_CHECK_THE_SET_UP)
    return [Graded(row, ()).failing(Failure(f"nothing was shown: {why}", evidence=evidence))]


def _without_choices(row: object) -> LiveRow:
    assert isinstance(row, LiveRow)
    return replace(row, failures=(), explanation="", requests=0, previous_model="", proposed_model="", final_model="")


def _in_general(failure: Failure) -> Failure:
    return broken(failure.invariant, _IN_GENERAL[Invariant(failure.invariant)]) if failure.invariant else failure
