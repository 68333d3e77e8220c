"""Plays all the trials of many scenarios in rounds.

A gateway may bench a backend that has failed, and then avoids it for everybody. So the requests of a round all meet the
same outage, or none, and after an outage the rounds wait until the gateway uses its backends again. The scenarios
that judge how it handles failures come last, when no other is under way.
"""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from harness.corpus.model import Scenario
from harness.replay.grader import Graded
from harness.replay.trials.fit import before, needs_of
from harness.replay.trials.probes import Probes
from harness.replay.trials.trial import Outage, send_round
from harness.replay.trials.verdict import Verdict, nothing_shown
from harness.targets.gateway.target import Gateway

_SCENARIOS_AT_ONCE = 200


class GatewayPlayer:
    place = "the gateway's trials"

    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._probes, self.capabilities = gateway, Probes(gateway), gateway.capabilities

    def unmet_needs(self, scenario: Scenario) -> tuple[str, ...]:
        return needs_of(scenario, self._gateway.file)

    def play(self, scenarios: Sequence[Scenario], on_step: Callable[[], object]) -> Iterator[list[Graded]]:
        last = [one for one in scenarios if any(getattr(step, "judges_failures", False) for step in one.steps)]
        late_ids = {one.id for one in last}
        others = self._play([one for one in scenarios if one.id not in late_ids], on_step)
        in_order, waiting = deque(one.id for one in scenarios), dict[str, list[Graded]]()
        for name, graded in chain(others, self._play(last, on_step)):
            waiting[name] = graded
            while in_order and in_order[0] in waiting:
                yield waiting.pop(in_order.popleft())

    def _play(self, scenarios: Sequence[Scenario], on_step: Callable[[], object]) -> Iterator[tuple[str, list[Graded]]]:
        for start in range(0, len(scenarios), _SCENARIOS_AT_ONCE):
            batch = [before(scenario, self._gateway.file) for scenario in scenarios[start : start + _SCENARIOS_AT_ONCE]]
            objections = {one.id: self._probes.objection(one.world.api) for one in batch if one.world}
            verdicts = {one.id: Verdict(one, self._gateway) for one in batch if not objections[one.id]}
            self._play_rounds(list(verdicts.values()), on_step)
            for scenario in batch:
                objection = objections[scenario.id]
                yield scenario.id, nothing_shown(scenario, *objection) if objection else verdicts[scenario.id].graded()

    def _play_rounds(self, verdicts: list[Verdict], on_step: Callable[[], object]) -> None:
        outage, shown = Outage(), 0
        while waiting := [trial for verdict in verdicts for trial in verdict.waiting()]:
            if outage not in (outages := {trial.outage for trial in waiting}):
                self._end(outage)
                outage = min(outages)
            send_round(self._gateway, [trial for trial in waiting if trial.outage == outage])
            time.sleep(outage.retry_after)
            done = sum(verdict.steps_done() for verdict in verdicts)
            while shown < done:
                shown += 1
                on_step()
        self._end(outage)

    def _end(self, outage: Outage) -> None:
        if outage.failures:
            self._probes.wait_for_benched()
