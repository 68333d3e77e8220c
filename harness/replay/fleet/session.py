"""Plays a fleet's scenario, and gives each of its steps its verdict."""

import asyncio
import random
from collections import defaultdict
from functools import cached_property

from harness.corpus.model import Scenario
from harness.corpus.steps.base import stated
from harness.corpus.steps.live import LiveStep
from harness.policy import Identity
from harness.providers.emulator import Providers
from harness.replay.failures import Failure, mismatches
from harness.replay.fleet.clients import Conversation
from harness.replay.fleet.clock import VirtualLoop
from harness.replay.fleet.evidence import explained
from harness.replay.fleet.journal import ClientCall
from harness.replay.fleet.laws import breaches
from harness.replay.fleet.laws.history import FleetHistory
from harness.replay.fleet.replicas import Replicas
from harness.replay.kinds.shape import Examination
from harness.report.rows import LiveRow
from harness.targets import PolicyTarget, Turn, TurnAnswer


class FleetSession:
    """The steps overlap, so all are played when the first is asked for."""

    def __init__(self, scenario: Scenario, target: PolicyTarget) -> None:
        assert scenario.world
        self._scenario = scenario
        self._target = target
        self._providers = Providers(scenario.world.backends, seed=scenario.id, clock=lambda: 0)
        self._journal: list[ClientCall] = []

    def play(self, step: LiveStep) -> tuple[Turn, TurnAnswer, Examination]:
        calls = self._calls[step.id]
        last = calls[-1] if calls else None
        expected = stated(step.expected)
        failures: tuple[Failure, ...] = ()
        for call in calls:
            # A broken law explains any missed expectation, so only the law is reported.
            if found := breaches(self._fleet_history, call) or mismatches(expected, _observed(call)):
                failures = explained(found, self._scenario, self._journal, call)
                last = call
                break
        served = last.sends[-1].backend if last and last.sends and last.answer is not None else ""
        proposal = (last.preferred or served) if last else ""
        turn = Turn(
            number=0,
            time=last.began if last else step.at,
            identity=Identity(),
            messages=(),
            live=True,
            candidates=last.route.backends if last else (),
            proposal=proposal,
            scores={},
        )
        columns = {
            "thread": step.thread,
            "requests": calls.index(last) + 1 if last else step.repeat,
            "previous_model": last.last_answer.backend if last else "",
            "proposed_model": step.direct or proposal,
            "final_model": step.direct or served,
            "rule": last.rule if last else "",
        }
        examination = Examination(row=LiveRow, expected=expected, observed={}, columns=columns, failures=failures)
        return turn, TurnAnswer(model=served), examination

    @cached_property
    def _fleet_history(self) -> FleetHistory:
        return FleetHistory(self._scenario, self._providers, self._journal)

    @cached_property
    def _calls(self) -> dict[str, list[ClientCall]]:
        """Plays the whole fleet, and returns the requests of each step by its id."""
        state = random.getstate()
        try:
            with asyncio.Runner(loop_factory=VirtualLoop, debug=False) as runner:
                runner.run(self._play_all())
        finally:
            random.setstate(state)
        calls = defaultdict(list)
        for call in self._journal:
            calls[call.step.id].append(call)
        return calls

    async def _play_all(self) -> None:
        scenario = self._scenario
        assert scenario.world
        assert scenario.world.fleet
        replicas = Replicas(self._target, scenario.config, scenario.world.fleet)
        timeline = list(map(asyncio.create_task, replicas.timeline()))
        threads: defaultdict[str, list[LiveStep]] = defaultdict(list)
        for step in scenario.steps:
            assert isinstance(step, LiveStep)
            threads[step.thread].append(step)
        conversations = [
            Conversation(scenario, thread, replicas, self._providers, self._journal).play(steps)
            for thread, steps in threads.items()
        ]
        await asyncio.gather(*timeline, *conversations)


def _observed(call: ClientCall) -> dict[str, object]:
    return {"rejected": call.answer is None, "status": call.status, "asked": tuple(one.backend for one in call.sends)}
