"""Plays a scenario's steps to a target. The next step meets whatever the target really remembered."""

from collections.abc import Iterator
from typing import NamedTuple

from harness.corpus.model import Scenario
from harness.corpus.steps import Step
from harness.corpus.steps.report import ReportStep
from harness.replay.kinds import KINDS
from harness.replay.stage import Stage
from harness.targets import Answer, Event, Setup, Target, TargetError


class Played(NamedTuple):
    step: Step
    event: Event
    answer: Answer


def setup_of(scenario: Scenario) -> Setup:
    reports = any(isinstance(step, ReportStep) for step in scenario.steps)
    return Setup(config=scenario.config, prompt_segments=scenario.prompt_segments, outcome_reports=reports)


def play(scenario: Scenario, target: Target) -> Iterator[Played]:
    stage = Stage(scenario)
    try:
        target.reset(setup_of(scenario))
    except Exception as error:
        raise _failure(scenario.id, error) from error
    for step in scenario.steps:
        stage.begin(step)
        event = KINDS[type(step)].event(step, stage)
        try:
            answer = target.handle(event)
        except Exception as error:
            raise _failure(f"{scenario.id}/{step.id}", error) from error
        yield Played(step, event, answer)


def _failure(where: str, error: Exception) -> TargetError:
    if isinstance(error, TargetError):
        return TargetError(f"the target failed at {where}: {error}", error.stderr)
    return TargetError(f"the target failed at {where}: {type(error).__name__}: {error}")
