"""Converts vLLM Semantic Router's corpora to our scenarios, and holds them to their own rules."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec import UNSET
from msgspec.structs import asdict

from harness.corpus.model import V1_DEFAULTS, Scenario
from harness.corpus.steps.messages import ScriptedMessage
from harness.corpus.steps.turn import GateExpectation, TurnExpectation, TurnStep
from harness.corpus.vllm_types import VllmScenarioV1, VllmScenarioV2, VllmStepV1, VllmStepV2, gate_settings
from harness.corpus.vocabulary import CATEGORIES, Feature, Tag
from harness.documents.flaw import Flaw
from harness.policy import Config, Model, Tuning
from harness.support.text import quoted

# These formats cannot declare models or tuning: their runner fixes both.
_MODELS = {"protection-cheap": Model(quality=0.2), "protection-frontier": Model(quality=0.9)}
_TUNING = Tuning(min_turns_before_switch=0, stability_weight=0, **V1_DEFAULTS)


@dataclass(frozen=True)
class VllmFormat:
    file_type: type[Any]
    scenario_type: type[VllmScenarioV1] | type[VllmScenarioV2]
    tags: tuple[Tag, ...]
    features: tuple[Feature, ...]

    def entry_type(self, written: Any) -> type[Any]:
        return self.scenario_type

    def entry(self, written: Any) -> Any:
        return msgspec.convert(written, self.scenario_type)

    def scenarios(
        self, file: object, entry: VllmScenarioV1 | VllmScenarioV2, written: Any, index: int
    ) -> list[Scenario]:
        gate = gate_settings(entry.progress_gate) if isinstance(entry, VllmScenarioV2) and entry.progress_gate else None
        config = Config(scope=entry.scope, models=_MODELS, tuning=_TUNING, progress_gate=gate)
        steps = tuple(_step(step) for step in entry.steps)
        return [
            Scenario(
                id=entry.id,
                index=index,
                config=config,
                mode=entry.mode,
                steps=steps,
                checks_tags=False,
                has_v1_defaults=True,
            )
        ]

    def entry_flaws(self, file: object, entry: object, scenario: Scenario) -> Iterator[Flaw]:
        for index, step in enumerate(_turns(scenario)):
            for name in step.scores:
                if name in _MODELS and name not in step.eligible:
                    message = f"{quoted(name)} has a score but is not a candidate"
                    yield Flaw(("steps", index, "scores", name), message, at_key=True)
            if step.expected.model in _MODELS and step.expected.model not in step.eligible:
                message = f"the expected model {quoted(step.expected.model)} is not a candidate"
                yield Flaw(("steps", index, "expected", "model"), message)

    def file_flaws(self, scenarios: Sequence[Scenario]) -> Iterator[Flaw]:
        steps = [step for scenario in scenarios for step in _turns(scenario)]
        for noun, needed, found in (
            ("category", CATEGORIES, {step.expected.category for step in steps}),
            ("tag", self.tags, {tag for step in steps for tag in step.coverage}),
        ):
            if missing := [name for name in needed if name not in found]:
                message = f"this format needs every {noun} on some step; missing: {', '.join(missing)}"
                yield Flaw(("scenarios",), message, at_key=True)

    def requires(self, file: object) -> tuple[Tag, ...]:
        return ()


def _turns(scenario: Scenario) -> list[TurnStep]:
    return [step for step in scenario.steps if isinstance(step, TurnStep)]


def _step(step: VllmStepV1 | VllmStepV2) -> TurnStep:
    expected = asdict(step.expected)
    verdict = expected.pop("gate", UNSET)
    values: dict[str, Any] = asdict(step) | {
        "append_messages": tuple(ScriptedMessage(**asdict(message)) for message in step.append_messages),
        "outcome": getattr(step, "outcome", "") or UNSET,
        "expected": TurnExpectation(**expected, gate=None if verdict is UNSET else GateExpectation(**asdict(verdict))),
    }
    return TurnStep(**values)
