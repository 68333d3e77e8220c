"""The trials of one scenario, and the rows that they come to."""

from msgspec import UNSET
from msgspec.structs import replace

from harness.corpus.model import Scenario
from harness.corpus.steps.live import LiveStep
from harness.replay.failures import Failure, Invariant, broken
from harness.replay.grader import Graded
from harness.replay.trials.trial import Trial
from harness.report.evidence import Visit
from harness.report.model import Inconclusive
from harness.report.rows import LiveRow
from harness.targets.gateway.target import Gateway

TRIALS = 22
"""A fair coin passes them all once in 2**22. Over both replays of 200 scenarios, that is under one run in 10,000."""
TRIALS_OF_A_FAILURE = 52
"""Enough to find an earlier step or another invariant that only one trial in four would."""

_IN_GENERAL = {
    Invariant.TOOL_LOOP_STAYS: "a tool loop leaves the backend that made its calls",
    Invariant.ACCEPTED: "a backend refuses the history that it is sent",
    Invariant.HISTORY_INTACT: "the backend that serves lacks a part of what the client sent",
    Invariant.SERVED: "the client gets no whole, true answer, although a backend could have given one",
    Invariant.FAILS_CLEANLY: "no backend could answer, yet the client gets no error",
    Invariant.LIMIT_IS_RESPECTED: "a backend is asked again before its Retry-After",
    Invariant.ERROR_IS_PASSED_ON: "the client does not get the backend's error",
    Invariant.BROKEN_STREAM_SHOWS: "a stream that broke ends without any error",
    Invariant.BAD_REQUEST_STOPS: "a request that was refused with a 400 is tried again",
}
_NO_TRANSLATION = "the gateway translates, and what a provider holds has no name in another API"
_ONE_PLACE = "every request of it went to the same backend"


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

    @property
    def asked(self) -> set[str]:
        return {backend for trial in self._trials for backend in trial.asked}

    def result(self) -> list[Graded] | Inconclusive:
        """Where no request had another place to go, neither staying nor failing to leave shows anything."""
        failed = self._failed()
        if any(trial.is_translated for trial in self._trials) and self._cannot_be_translated(failed):
            return Inconclusive(scenario=self._scenario.id, kind="not exercised", reason=_NO_TRANSLATION)
        ends = [trial.graded[-1] for trial in failed]
        if len(self.asked) == 1 and self._scenario.shows == "routing":
            ends = [end for end in map(_but_for_not_leaving, ends) if end.failures]
            if not ends:
                return Inconclusive(scenario=self._scenario.id, kind="not exercised", reason=_ONE_PLACE)
        rows = [Graded(_without_choices(row), ()) for row, _ in (failed or self._trials)[0].graded]
        for failure in reversed(_common_to_every_run(ends)):
            rows[-1] = rows[-1].failing(failure)
        return rows

    def _cannot_be_translated(self, failed: list[Trial]) -> bool:
        """An upload's id means nothing in another API. A stored history may be refused, but not lost."""
        if not failed:
            return False
        reached = [step for step in self._scenario.steps[: len(failed[0].graded)] if isinstance(step, LiveStep)]
        is_refused = all(not _last_visits(trial.graded[-1]) for trial in failed)
        return any(step.attaches for step in reached) or (reached[-1].stored and is_refused)

    @property
    def has_failed(self) -> bool:
        return bool(self._failed())

    def _failed(self) -> list[Trial]:
        """Those that failed at the earliest step."""
        failed = [trial for trial in self._trials if trial.has_failed]
        earliest = min((len(trial.graded) for trial in failed), default=0)
        return [trial for trial in failed if len(trial.graded) == earliest]


def _last_visits(end: Graded) -> tuple[Visit, ...]:
    return end.evidence.requests[-1].visits if end.evidence else ()


def _but_for_not_leaving(end: Graded) -> Graded:
    """Without the failure of a request that did not go elsewhere when its backend failed."""
    if not end.evidence or {visit.result for visit in _last_visits(end)} != {"failed"}:
        return end
    others = [failure for failure in end.failures if failure.invariant != Invariant.SERVED]
    evidence = replace(end.evidence, failures=tuple(failure.message for failure in others))
    return Graded(end.row, [failure._replace(evidence=evidence) for failure in others])


def _common_to_every_run(ends: list[Graded]) -> list[Failure]:
    """The first has the story that shows the most in the least."""
    seen, order = {_in_general(failure) for end in ends for failure in end.failures}, [*_IN_GENERAL, ""]
    failures = sorted(seen, key=lambda failure: (order.index(failure.invariant), failure.message))
    if ends:
        best = min(ends, key=lambda end: (-len(end.failures), len(end.evidence.requests) if end.evidence else 0))
        failures[0] = failures[0]._replace(evidence=best.evidence)
    return failures


def _without_choices(row: object) -> LiveRow:
    assert isinstance(row, LiveRow)
    models = {"previous_model": "", "proposed_model": "", "final_model": ""}
    return replace(row, failures=(), invariants=UNSET, explanation="", requests=0, **models)


def _in_general(failure: Failure) -> Failure:
    if not failure.invariant:
        return failure._replace(evidence=None)
    return broken(failure.invariant, _IN_GENERAL[Invariant(failure.invariant)])
