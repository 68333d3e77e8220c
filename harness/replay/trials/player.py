"""Plays the trials of a few scenarios at a time, in rounds.

A gateway may eject a backend that has failed, and then avoids it for everybody. So the scenarios with an outage come
last, the requests of a round all meet the same outage or none, and after an outage the rounds wait until the gateway
uses its backends again. Many failures at once may open a circuit breaker that one would not, and so hide what the first
client meets. So one trial leads, and meets an outage alone.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from harness.corpus.model import Scenario
from harness.providers.parts import Api
from harness.replay.grader import Graded
from harness.replay.trials.fit import before, harm_of, needs_of
from harness.replay.trials.probes import Probes
from harness.replay.trials.recovery import Recovery
from harness.replay.trials.trial import Outage, Trial, send_round
from harness.replay.trials.verdict import Verdict
from harness.report.model import Inconclusive
from harness.targets import TargetError
from harness.targets.gateway.target import Gateway

_SCENARIOS_AT_ONCE = 4
"""A gateway may have room for only 200 pinned sessions, and the gate must not evict those itself."""

Result = list[Graded] | Inconclusive


class GatewayPlayer:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._probes = Probes(gateway)
        self.capabilities = gateway.capabilities
        self.place = "the gateway"
        self._recovery = Recovery(gateway, self._probes)

    @property
    def obstacle(self) -> str:
        return self._recovery.obstacle

    def unmet_needs(self, scenario: Scenario) -> tuple[str, ...]:
        return needs_of(scenario, self._gateway.file)

    def play(self, scenarios: Sequence[Scenario], on_step: Callable[[], object]) -> Iterator[Result]:
        results: dict[str, Result] = {}
        try:
            for batch in _batches([before(scenario, self._gateway.file) for scenario in scenarios]):
                results |= self._play(batch, on_step)
        except (TargetError, KeyboardInterrupt):
            yield from (results[scenario.id] for scenario in scenarios if scenario.id in results)
            raise
        yield from (results[scenario.id] for scenario in scenarios)

    def unreached(self) -> tuple[str, ...]:
        asked = self._probes.asked
        everyone = self._gateway.file.backends
        if len(asked) == 1 < len(everyone):
            self._probes.look_for_another(*asked)
        return tuple(name for name in everyone if name not in asked) if len(asked) == 1 else ()

    def output(self) -> tuple[str, ...]:
        return self._gateway.output()

    def _play(self, batch: list[Scenario], on_step: Callable[[], object]) -> dict[str, Result]:
        apis = list(dict.fromkeys(scenario.world.api for scenario in batch if scenario.world))
        for api in apis:
            self._probes.warm_up(api)
        verdicts = {scenario.id: Verdict(scenario, self._gateway, self._probes, self._recovery) for scenario in batch}
        self._play_rounds(list(verdicts.values()), apis, on_step)
        for verdict in verdicts.values():
            if verdict.may_be_due_to_a_restart:
                verdict.try_alone(lambda trial: self._play_alone(trial, apis))
        self._probes.asked.update(*(verdict.asked for verdict in verdicts.values()))
        return {name: verdict.result() for name, verdict in verdicts.items()}

    def _play_alone(self, trial: Trial, apis: list[Api]) -> None:
        while trial.turn and not self.obstacle:
            outage = trial.outage
            send_round(self._gateway, [trial])
            time.sleep(outage.retry_after)
            if outage.failures:
                self._recovery.after_outage(apis, [trial] if trial.turn else [])

    def _play_rounds(self, verdicts: list[Verdict], apis: list[Api], on_step: Callable[[], object]) -> None:
        outage = Outage()
        shown = 0
        led: set[str] = set()
        while not self.obstacle:
            waiting = [trial for verdict in verdicts for trial in verdict.waiting()]
            outages = {trial.outage for trial in waiting}
            following = outage if outage in outages else min(outages, default=Outage())
            ready = [trial for trial in waiting if trial.outage == following]
            lead = next((trial for trial in ready if trial.needs_a_lead and trial.place not in led), None)
            if outage.failures and (lead or following != outage):
                self._recovery.after_outage(apis, waiting)
            if self.obstacle or not waiting:
                return
            outage = following
            if lead:
                led.add(lead.place)
            send_round(self._gateway, [lead] if lead else ready)
            time.sleep(outage.retry_after)
            done = sum(verdict.steps_done() for verdict in verdicts)
            while shown < done:
                shown += 1
                on_step()


def _batches(scenarios: list[Scenario]) -> Iterator[list[Scenario]]:
    """The least harmful first."""
    for _, group in groupby(sorted(scenarios, key=harm_of), harm_of):
        alike = list(group)
        yield from (alike[start : start + _SCENARIOS_AT_ONCE] for start in range(0, len(alike), _SCENARIOS_AT_ONCE))
