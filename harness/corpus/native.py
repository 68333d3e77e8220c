"""Our format, `routing-harness.v1`: the file and its scenarios."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType

from harness.corpus import fields
from harness.corpus.features import FEATURES
from harness.corpus.fields import Strict, Text
from harness.corpus.flaw import Flaw
from harness.corpus.model import Scenario
from harness.corpus.steps import Step
from harness.corpus.steps.turn import TurnStep
from harness.corpus.vocabulary import Tag
from harness.policy import Config, Model, ProgressGate, Tuning

VERSION = "routing-harness.v1"


class ScenarioEntry(Strict, frozen=True, kw_only=True):
    """One story, replayed with fresh memory."""

    id: fields.ScenarioId
    description: Annotated[str, Meta(description="What the scenario shows, for its readers.")] = ""
    scope: fields.ScenarioScope = "conversation"
    mode: fields.ProtectionMode = "apply"
    tuning: Annotated[Tuning, Meta(description="Overrides the file's tuning, key by key.")] | UnsetType = UNSET
    progress_gate: Annotated[ProgressGate, Meta(description="Turns the progress gate on.")] | UnsetType = UNSET
    prompt_segments: Annotated[tuple[Text, ...], Meta(description="The ids that a manifest must have, in order.")] = ()
    steps: Annotated[tuple[Step, ...], Meta(min_length=1, description="What happens, in order.")]


class File(Strict, frozen=True, kw_only=True, tag_field="schema_version", tag=VERSION):
    """Scenarios that a router must pass."""

    missing_coverage: fields.MissingCoverage
    requires: Annotated[tuple[Tag, ...], Meta(description="Tags that some step of the corpus must carry.")] = ()
    assertions: Annotated[
        Literal["partial", "full"],
        Meta(description="With `full`, every turn must state model, sampling, lock, action and both reasons."),
    ] = "partial"
    models: Annotated[
        dict[Text, Model], Meta(min_length=1, description="Every model that the file names. An entry may be {}.")
    ]
    tuning: Annotated[Tuning, Meta(description="The policy's settings for this file.")] = Tuning()
    scenarios: Annotated[tuple[ScenarioEntry, ...], Meta(min_length=1, description="The stories to replay.")]


class NativeFormat:
    file_type = File
    entry_type = ScenarioEntry
    features = FEATURES

    def entry(self, written: Any) -> ScenarioEntry:
        if isinstance(written, dict) and isinstance(steps := written.get("steps"), list):
            # msgspec has no default for a union's tag.
            tagged = [{"kind": "turn", **step} if isinstance(step, dict) else step for step in steps]
            written = {**written, "steps": tagged}
        return msgspec.convert(written, ScenarioEntry)

    def scenario(self, file: File, entry: ScenarioEntry, written: Any, index: int) -> Scenario:
        tuning = file.tuning
        if entry.tuning is not UNSET:
            tuning = msgspec.structs.replace(tuning, **{key: getattr(entry.tuning, key) for key in written["tuning"]})
        config = Config(scope=entry.scope, models=file.models, tuning=tuning, progress_gate=entry.progress_gate or None)
        return Scenario(
            id=entry.id,
            index=index,
            description=entry.description,
            config=config,
            mode=entry.mode,
            steps=entry.steps,
            prompt_segments=entry.prompt_segments,
        )

    def scenario_flaws(self, file: File, scenario: Scenario) -> Iterator[Flaw]:
        for index, step in enumerate(scenario.steps if file.assertions == "full" else ()):
            if isinstance(step, TurnStep) and (missing := step.expected.unasserted()):
                message = f"the file says assertions: full, but this turn leaves out {', '.join(missing)}"
                yield Flaw(("steps", index, "expected"), message, "routing-harness record fills that in", at_key=True)

    def file_flaws(self, scenarios: Sequence[Scenario]) -> Iterator[Flaw]:
        yield from ()

    def requires(self, file: File) -> tuple[Tag, ...]:
        return file.requires
