"""Plays drawn sessions until one fails, and shrinks that one."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from harness.corpus.model import Scenario
from harness.corpus.write import corpus_text
from harness.providers.parts import Json
from harness.replay.failures import Failure
from harness.replay.grader import Graded
from harness.replay.players import Player
from harness.report.rows import LiveRow
from harness.simulate.draft import Draft
from harness.simulate.fleets import FleetDraft
from harness.simulate.plan import MISSING_COVERAGE, scenario_of
from harness.simulate.sessions import Repertoire
from harness.simulate.shrink import shrunk


class Counterexample(NamedTuple):
    scenario: Scenario
    failure: Failure
    steps_before: int
    """How many steps the session had before it was shrunk."""

    def corpus_file(self) -> bytes:
        return corpus_text(
            [replace(self.scenario, description=f"Simulated: {self.failure.message}")], [MISSING_COVERAGE]
        )


@dataclass
class Simulation:
    sessions: int = 0
    occurred: Counter[str] = field(default_factory=Counter)
    """How often each API, setting, move and twist was drawn."""
    outcomes: Counter[str] = field(default_factory=Counter)
    largest: Counter[str] = field(default_factory=Counter)
    counterexample: Counterexample | None = None

    def count(self, scenario: Scenario, graded: list[Graded]) -> None:
        rows = [one.row for one in graded if isinstance(one.row, LiveRow)]
        self.sessions += 1
        self.outcomes.update(
            requests=sum(row.requests for row in rows),
            steps=len(rows),
            switches=sum(row.previous_model not in ("", row.final_model) for row in rows if row.final_model),
            holds=sum(row.final_model == row.previous_model != row.proposed_model for row in rows if row.final_model),
            **({} if rows else {"sessions without a verdict": 1}),
            errors=sum(not row.final_model for row in rows),
        )
        self.largest |= {
            "requests in a session": sum(row.requests for row in rows),
            "requests in a step": max((row.requests for row in rows), default=0),
            "models": len(scenario.config.models),
        }


def simulate(
    player: Player, repertoire: Repertoire, seed: int, sessions: int, on_session: Callable[[], object] = int
) -> Simulation:
    simulation = Simulation()
    for number in range(sessions):
        draft = repertoire.session(seed, number)
        found = _play_draft(player, draft, simulation)
        on_session()
        if found:
            simulation.counterexample = _smallest(player, draft.plan, found)
            break
    return simulation


def simulate_fleets(player: Player, seed: int, requests: int, on_request: Callable[[], object] = int) -> Simulation:
    """Plays fleets until they have sent so many requests. Each counts as one of the result's `sessions`."""
    simulation = Simulation()
    while (played := simulation.outcomes["requests"]) < requests:
        draft = FleetDraft(seed, simulation.sessions)
        found = _play_draft(player, draft, simulation)
        for _ in range(played, min(simulation.outcomes["requests"], requests)):
            on_request()
        if found:
            simulation.counterexample = _smallest(player, draft.plan, found)
            break
    return simulation


def _play_draft(player: Player, draft: Draft | FleetDraft, simulation: Simulation) -> Counterexample | None:
    """Adds what happened to the simulation's counts. A counterexample is returned unshrunk."""
    scenario = scenario_of(draft.plan)
    assert scenario, "every drawn plan is valid"
    graded = _played(player, scenario)
    simulation.occurred += draft.occurred
    simulation.count(scenario, graded)
    failure = _first_failure(graded)
    return Counterexample(scenario, failure, len(scenario.steps)) if failure else None


def _smallest(player: Player, plan: Json, found: Counterexample) -> Counterexample:
    def fails_alike(smaller: Json) -> bool:
        nonlocal found
        scenario = scenario_of(smaller)
        if scenario is None or player.unmet_needs(scenario):
            return False
        failure = _first_failure(_played(player, scenario))
        if failure is None or failure.invariant != found.failure.invariant:
            return False
        # A law has many clauses, and each has its own remedy.
        if "fleet" in plan and failure.remedy != found.failure.remedy:
            return False
        found = found._replace(scenario=scenario, failure=failure)
        return True

    shrunk(plan, fails_alike)
    return found


def _played(player: Player, scenario: Scenario) -> list[Graded]:
    (result,) = player.play([scenario], int)
    return result if isinstance(result, list) else []


def _first_failure(graded: list[Graded]) -> Failure | None:
    return next((one.failures[0] for one in graded if one.failures), None)
