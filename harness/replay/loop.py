"""The one replay loop. Every command that plays a step plays it here, and gets it back graded."""

from collections.abc import Callable, Generator, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import msgspec

from harness.corpus.model import Scenario
from harness.corpus.steps import Step
from harness.corpus.steps.live import LiveStep
from harness.corpus.steps.report import ReportStep
from harness.corpus.steps.turn import TurnStep
from harness.replay.grader import Graded, grade
from harness.replay.kinds import KINDS
from harness.replay.ledger import Ledger, Witnessed
from harness.replay.live.environment import Environment
from harness.replay.live.session import LiveSession
from harness.replay.stage import Stage
from harness.targets import Answer, Event, PolicyTarget, Response, Setup, Target, TargetError
from harness.targets.protocol import Backends, connect, tell

if TYPE_CHECKING:
    from harness.replay.fleet.session import FleetSession

Result = TypeVar("Result")


class Played(NamedTuple):
    step: Step
    event: Event
    answer: Answer
    graded: Graded
    witnessed: Witnessed | None
    """Only a scripted turn has this."""

    def line(self) -> bytes:
        """What two replays of our own policy must agree on. Of a live step, only the row covers all its requests."""
        return msgspec.json.encode(self.graded.row if isinstance(self.step, LiveStep) else self.answer)


class Replay:
    """One scenario on one target. Its steps need not be known beforehand, so each can depend on the last answer."""

    def __init__(self, scenario: Scenario, target: Target, environment: Environment | None = None) -> None:
        self._scenario = scenario
        self._target = _Guarded(target, scenario.id)
        self._stage = Stage(scenario)
        self._ledger = Ledger(scenario, target.capabilities.reports)
        reset = partial(self._target.reset, setup_of(scenario))
        self._live: LiveSession | None = None
        self._fleet: FleetSession | None = None
        if scenario.world and scenario.world.fleet:
            from harness.replay.fleet import session  # It needs asyncio, which is slow to import.

            assert isinstance(target, PolicyTarget), "only our own front door plays a fleet"
            self._fleet = session.FleetSession(scenario, target)
        elif scenario.world:
            self._live = LiveSession(scenario, scenario.world, self._target, reset, environment)
        reset()

    def play(self, step: Step) -> Played:
        exchanges = self.exchanges(step)
        answer = None
        while True:
            try:
                event = exchanges.send(answer)
            except StopIteration as end:
                played: Played = end.value
                return played
            answer = self._target.handle(event)

    def exchanges(self, step: Step) -> Generator[Event, Any, Played]:
        """Yields each event of the step, and is sent its answer. So one caller can keep many replays in flight."""
        self._target.place = f"{self._scenario.id}/{step.id}"
        self._stage.begin(step)
        event: Event
        answer: Answer
        if isinstance(step, LiveStep) and self._fleet:
            event, answer, examination = self._target.call(self._fleet.play, step)
        elif isinstance(step, LiveStep):
            assert self._live
            event, answer, examination = yield from self._live.play(step, self._stage.time)
        else:
            kind = KINDS[type(step)]
            event = kind.event(step, self._stage)
            answer = yield event
            examination = kind.examine(step, event, answer, self._ledger)
            if isinstance(step, TurnStep) and step.response and (seen := examination.witnessed) and seen.answer.model:
                self._ledger.hear(seen.turn, seen.answer.model, step.response)
                self._target.hear(Response(turn=event.number, payloads=(step.response,)))
        graded = grade(self._scenario, step, answer, examination, self._ledger.reports)
        return Played(step, event, answer, graded, examination.witnessed)


def replay(scenario: Scenario, target: Target) -> Iterator[Played]:
    """Plays each step when it is asked for. A live conversation cannot go on once it is broken."""
    for played in map(Replay(scenario, target).play, scenario.steps):
        yield played
        if scenario.world and played.graded.failures:
            return


def setup_of(scenario: Scenario) -> Setup:
    reports = any(isinstance(step, ReportStep) for step in scenario.steps)
    return Setup(config=scenario.config, prompt_segments=scenario.prompt_segments, outcome_reports=reports)


class _Guarded:
    """Whatever the target raises becomes a `TargetError` that names the step."""

    def __init__(self, target: Target, place: str) -> None:
        self._target = target
        self.place = place
        self.capabilities = target.capabilities

    def reset(self, setup: Setup) -> None:
        self.call(self._target.reset, setup)

    def handle(self, event: Event) -> Answer:
        return self.call(self._target.handle, event)

    def connect(self, backends: Backends) -> None:
        self.call(partial(connect, self._target), backends)

    def hear(self, response: Response) -> None:
        self.call(partial(tell, self._target), response)

    def close(self) -> None:
        """It is for whoever opened the target to close it."""

    def call(self, method: Callable[[Any], Result], argument: object) -> Result:
        try:
            return method(argument)
        except TargetError as error:
            raise TargetError(f"the target failed at {self.place}: {error}", error.stderr) from error
        except Exception as error:
            raise TargetError(f"the target failed at {self.place}: {type(error).__name__}: {error}") from error
