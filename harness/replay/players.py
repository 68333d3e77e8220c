"""Plays scenarios on any target, with the controls that make its holds count."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from harness.corpus.model import Scenario
from harness.replay.controls import Controls
from harness.replay.grader import Graded
from harness.replay.live.subjects import unexercised
from harness.replay.loop import Played, replay
from harness.replay.needs import unmet_needs
from harness.report.model import Inconclusive
from harness.targets import Capabilities, Target
from harness.targets.gateway.target import Gateway
from harness.targets.proxy.target import Proxy


class Player(Protocol):
    capabilities: Capabilities
    place: str
    """The step that is being played, for the message if the run is interrupted."""

    @property
    def obstacle(self) -> str:
        """Why the router is in no state to be judged again, if it is not."""

    def unmet_needs(self, scenario: Scenario) -> tuple[str, ...]: ...

    def play(
        self, scenarios: Sequence[Scenario], on_step: Callable[[], object]
    ) -> Iterator[list[Graded] | Inconclusive]:
        """The steps of each scenario, in order, or why it has no verdict."""

    def unreached(self) -> tuple[str, ...]:
        """The backends that the router never used, if it used only one."""

    def output(self) -> tuple[str, ...]:
        """The last lines that the router has written."""


class StepPlayer:
    """For a target that takes proposals, one step at a time."""

    obstacle = ""

    def __init__(self, target: Target, *, is_ours: bool, watch: Callable[[Played], object] = id) -> None:
        """Our own policy needs no controls: the tests show that it follows proposals."""
        self._target = target
        self._watch = watch
        self._controls = None if is_ours else Controls(target)
        self.capabilities = target.capabilities
        self.place = "the target's start"
        self._is_ours = is_ours

    def unmet_needs(self, scenario: Scenario) -> tuple[str, ...]:
        return unmet_needs(scenario, self.capabilities, is_ours=self._is_ours)

    def play(
        self, scenarios: Sequence[Scenario], on_step: Callable[[], object]
    ) -> Iterator[list[Graded] | Inconclusive]:
        for scenario in scenarios:
            places = (f"{scenario.id}/{step.id}" for step in scenario.steps)
            graded = []
            self.place = next(places)
            for played in replay(scenario, self._target):
                self._watch(played)
                on_step()
                graded.append(played.graded)
                self.place = next(places, self.place)
            happened = {subject for one in graded for subject in one.happened}
            if not graded[-1].failures and (inconclusive := unexercised(scenario, happened)):
                yield inconclusive
            else:
                yield list(self._controls.checked(scenario, graded)) if self._controls else graded

    def unreached(self) -> tuple[str, ...]:
        return ()

    def output(self) -> tuple[str, ...]:
        return ()


def player_for(target: Target, *, is_ours: bool) -> Player:
    if isinstance(target, Gateway):
        from harness.replay.trials.player import GatewayPlayer  # It needs the http extra.

        return GatewayPlayer(target)
    if isinstance(target, Proxy):
        from harness.replay.trials.lanes import ProxyPlayer

        return ProxyPlayer(target)
    return StepPlayer(target, is_ours=is_ours)
