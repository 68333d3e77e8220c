"""The trials of one scenario, and the rows that they come to."""

from collections.abc import Callable, Iterable

from msgspec import UNSET
from msgspec.structs import replace

from harness.corpus.model import Scenario
from harness.corpus.steps.live import LiveStep
from harness.replay.failures import Failure, Invariant, broken, causes_of
from harness.replay.grader import Graded
from harness.replay.live.judge.request import has_a_name_for_all
from harness.replay.live.subjects import NO_TRANSLATION, unexercised
from harness.replay.trials.probes import Probes
from harness.replay.trials.recovery import Recovery
from harness.replay.trials.trial import Trial, may_follow_from_a_restart
from harness.report.causes import CAUSES, in_order, split_cause
from harness.report.evidence import Evidence, Visit
from harness.report.model import Inconclusive
from harness.report.rows import LiveRow
from harness.targets.gateway.target import Gateway

TRIALS = 22
"""A fair coin passes them all once in 2**22. Over both replays of 200 scenarios, that is under one run in 10,000."""
TRIALS_OF_A_FAILURE = 52
"""Enough to find an earlier step or another invariant that only one trial in four would."""

_ONE_PLACE = "every request of it went to the same backend"
_RESTARTED = (
    "the gateway avoids a backend for over {:g} s after an outage, and forgets its conversations when it is restarted. "
    "Shorten its circuit breaker, or raise --timeout"
)


class Verdict:
    def __init__(self, scenario: Scenario, gateway: Gateway, probes: Probes, recovery: Recovery) -> None:
        assert scenario.world
        self._scenario = scenario
        self._api = scenario.world.api
        self._gateway = gateway
        self._probes = probes
        self._recovery = recovery
        self._trials: list[Trial] = []
        self._fails_without_a_restart = False

    def waiting(self) -> list[Trial]:
        """The trials that can still change it. None need go past a step at which another has failed."""
        failed = self._failed()
        wanted = TRIALS_OF_A_FAILURE if failed else TRIALS
        self._trials += [Trial(self._scenario, self._gateway) for _ in range(wanted - len(self._trials))]
        steps = len(failed[0].graded) if failed else len(self._scenario.steps)
        return [trial for trial in self._trials if trial.turn and len(trial.graded) < steps]

    @property
    def may_be_due_to_a_restart(self) -> bool:
        """Whether it fails as it would if a restart had cost the gateway its pins."""
        restarted = [trial for trial in self._failed() if trial.has_met_a_restart]
        causes = {failure.cause for trial in restarted for failure in trial.graded[-1].failures}
        return not self._fails_without_a_restart and any(map(may_follow_from_a_restart, causes))

    def try_alone(self, play: Callable[[Trial], object]) -> None:
        """Plays trials one by one, which may be too few failures at a time to open a breaker.

        One that fails confirms the verdict so far. Enough that pass replace it.
        """
        passed: list[Trial] = []
        restarted = 0
        while len(passed) < TRIALS and restarted <= len(passed):
            play(trial := Trial(self._scenario, self._gateway))
            if trial.turn or trial.has_met_a_restart:
                restarted += 1
            elif trial.has_failed:
                self._fails_without_a_restart = True
                return
            else:
                passed.append(trial)
        if len(passed) == TRIALS:
            self._trials = passed

    def steps_done(self) -> int:
        return min((len(trial.graded) for trial in self.waiting()), default=len(self._scenario.steps))

    @property
    def asked(self) -> set[str]:
        return {backend for trial in self._trials for backend in trial.asked}

    def result(self) -> list[Graded] | Inconclusive:
        failed = self._failed()
        if reason := self._why_not_judged():
            return Inconclusive(scenario=self._scenario.id, kind="not judged", reason=reason)
        if self._cannot_be_translated(failed):
            return Inconclusive(scenario=self._scenario.id, kind="not exercised", reason=NO_TRANSLATION)
        failures = [failure for trial in failed for failure in trial.graded[-1].failures]
        # Where no request had another place to go, neither staying nor failing to leave shows anything.
        if len(self.asked) == 1 and self._scenario.shows == "routing":
            others = [failure for failure in failures if split_cause(failure.cause)[0] != "never-fails-over"]
            if len(others) < len(failures) and not self._recovery.has_a_spare(self._api, *self.asked):
                failures = others
            if not failures:
                return Inconclusive(scenario=self._scenario.id, kind="not exercised", reason=_ONE_PLACE)
        happened = {subject for trial in self._trials for graded in trial.graded for subject in graded.happened}
        if not failures and (inconclusive := unexercised(self._scenario, happened)):
            return inconclusive
        *passed, last = (_without_choices(graded.row) for graded in (failed or self._trials)[0].graded)
        common = self._common_to_every_run(failures)
        last = replace(last, failures=tuple(one.message for one in common), causes=causes_of(common) or UNSET)
        return [*(Graded(row, ()) for row in passed), Graded(last, common)]

    def _why_not_judged(self) -> str:
        if self.waiting():
            return self._recovery.obstacle
        if self.may_be_due_to_a_restart and self._recovery.forgets(self._api):
            return _RESTARTED.format(self._gateway.timeout)
        return ""

    def _cannot_be_translated(self, failed: list[Trial]) -> bool:
        """An upload's id means nothing in another API. What has no name there may be refused, but not lost."""
        if not failed or self._probes.backend_apis[self._api] <= {self._api}:
            return False
        reached = [step for step in self._scenario.steps[: len(failed[0].graded)] if isinstance(step, LiveStep)]
        if any(step.attaches for step in reached):
            return True
        if reached[-1].stored:
            return not any(_last_visits(trial.graded[-1]) for trial in failed)
        causes = {failure.cause for trial in failed for failure in trial.graded[-1].failures}
        is_declined = all(cause.startswith("rejects-valid-request 4") for cause in causes)
        others = self._probes.backend_apis[self._api]
        return is_declined and not all(has_a_name_for_all(reached[-1], self._api, other) for other in others)

    def _common_to_every_run(self, failures: list[Failure]) -> list[Failure]:
        """Each cause in general words. The first failure of each has the story that shows the most in the least."""
        stories = [failure.evidence for failure in failures if failure.evidence]
        common = []
        told: set[str] = set()
        for failure in sorted(set(map(_in_general, failures)), key=_worst_first):
            story = _shortest(story for story in stories if failure.cause in story.causes)
            if story and failure.cause not in told:
                told.update(story.causes)
                backend_api = story.backend_api or min(self._probes.backend_apis[self._api], default="")
                common.append(failure._replace(evidence=replace(story, backend_api=backend_api)))
            else:
                common.append(failure)
        return common

    def _failed(self) -> list[Trial]:
        """Those that failed at the earliest step."""
        failed = [trial for trial in self._trials if trial.has_failed]
        earliest = min((len(trial.graded) for trial in failed), default=0)
        return [trial for trial in failed if len(trial.graded) == earliest]


def _last_visits(end: Graded) -> tuple[Visit, ...]:
    return tuple(visit for story in end.stories if story.step == end.row.step for visit in story.requests[-1].visits)


def _worst_first(failure: Failure) -> tuple[object, ...]:
    return in_order(failure.cause), [*Invariant, ""].index(failure.invariant), failure.message


def _shortest(stories: Iterable[Evidence]) -> Evidence | None:
    return min(stories, key=lambda story: (-len(story.failures), len(story.requests)), default=None)


def _without_choices(row: object) -> LiveRow:
    assert isinstance(row, LiveRow)
    models = {"previous_model": "", "proposed_model": "", "final_model": ""}
    return replace(row, failures=(), causes=UNSET, invariants=UNSET, explanation="", requests=0, **models)


def _in_general(failure: Failure) -> Failure:
    """Without the names of backends, and whatever else differs from trial to trial."""
    if failure.path == ("expected", "error"):
        # A gateway's own words may hold an id, a time or a key.
        return failure._replace(message="error does not have the expected words", evidence=None)
    if not failure.invariant:
        return failure._replace(evidence=None)
    name, subject = split_cause(failure.cause)
    detail = CAUSES[name].summary + (f" ({subject})" if subject else "")
    return broken(failure.invariant, detail, cause=failure.cause)
