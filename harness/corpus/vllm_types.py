"""vLLM Semantic Router's corpus formats, as they are written. An omitted field is false, 0 or empty."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType, structs

from harness.corpus import fields
from harness.corpus.fields import Count, Strict, Text
from harness.corpus.vocabulary import ProtectionTag, Tag
from harness.policy import Outcome, ProgressGate, _config

V1 = "agent-routing-protection.v1"
V2 = "agent-routing-protection.v2"

_COVERAGE = Meta(description="What the step shows. Every tag must appear somewhere in the file.")
_EXPECTED = Meta(description="What the router must do. Every field is asserted.")
_STEPS = Meta(min_length=1, description="The requests, in order.")
_SCENARIOS = Meta(min_length=1, description="The stories to replay.")


class VllmMessage(Strict, frozen=True, kw_only=True):
    """One message of a conversation."""

    role: Annotated[Literal["user", "assistant", "tool"], Meta(description="Who speaks.")]
    text: Annotated[Text, Meta(description="What is said.")]
    tool_call_id: Annotated[str, Meta(description="Needed on a tool message; makes an assistant message a call.")] = ""


class VllmGate(Strict, frozen=True, kw_only=True):
    """The progress gate's settings, without the policy's defaults."""

    mode: _config.GateMode
    calibration_id: _config.CalibrationId
    window_size: _config.WindowSize
    window_ttl_seconds: _config.WindowTtl
    min_window_outcomes: _config.MinOutcomes = 0
    min_consecutive_regressions: _config.MinRegressions = 0
    min_consecutive_recoveries: _config.MinRecoveries = 0
    cooldown_seconds: _config.Cooldown = 0.0
    max_switches_per_window: _config.MaxSwitches = 0

    def __post_init__(self) -> None:
        self.settings()

    def settings(self) -> ProgressGate:
        return ProgressGate(**structs.asdict(self))


class VllmVerdict(Strict, frozen=True, kw_only=True):
    """The progress gate's verdict."""

    decision: Annotated[Text, Meta(description="`switch` or `suppress`.")]
    reason: Annotated[str, Meta(description="Why the switch is suppressed.")] = ""
    origin: Annotated[Text, Meta(description="`escalation` or `downgrade`.")]
    calibration_id: Annotated[Text, Meta(description="The gate's calibration id.")]
    application_reason: Annotated[Text, Meta(description="Why the verdict did or did not keep the owner.")]
    applied: Annotated[bool, Meta(description="Whether it kept the owner.")] = False
    enforced: Annotated[bool, Meta(description="Whether the gate enforces.")] = False
    cold_start: Annotated[bool, Meta(description="Whether no outcome is attributable.")] = False
    attributable_count: Annotated[Count, Meta(description="Attributable outcomes in the window.")] = 0
    missing_count: Annotated[Count, Meta(description="`missing` outcomes in the window.")] = 0
    window_count: Annotated[Count, Meta(description="All outcomes in the window.")] = 0
    regression_streak: Annotated[Count, Meta(description="The trailing run of one negative outcome.")] = 0
    recovery_streak: Annotated[Count, Meta(description="The trailing run of `progress`.")] = 0
    switches_in_window: Annotated[Count, Meta(description="Switches within the TTL.")] = 0


class VllmExpectationV1(Strict, frozen=True, kw_only=True):
    """What the router must do."""

    category: fields.ExpectedCategory
    model: fields.ExpectedModel = ""
    rejected: fields.ExpectedRejection = False
    sampling_allowed: fields.ExpectedSampling = False
    hard_locked: fields.ExpectedLock
    preflight_reason: fields.ExpectedPreflight
    action: fields.ExpectedAction
    reason: fields.ExpectedReason


class VllmExpectationV2(VllmExpectationV1, frozen=True, kw_only=True):
    """What the router must do."""

    gate: Annotated[VllmVerdict, Meta(description="Leaving it out asserts that there is no verdict.")] | UnsetType = (
        UNSET
    )


class VllmStep(Strict, frozen=True, kw_only=True):
    id: fields.StepId
    conversation: Annotated[Text, Meta(description="The conversation id.")]
    append_messages: Annotated[tuple[VllmMessage, ...], Meta(min_length=1, description="Added to its history.")]
    candidates: fields.Candidates
    proposal: fields.ProposedModel
    scores: fields.Scores
    cache_warmth: fields.CacheWarmth = 0.0
    previous_response_id: fields.PreviousResponseId = ""
    missing_identity: fields.MissingIdentity = False


class VllmStepV1(VllmStep, frozen=True, kw_only=True):
    """One request to the router."""

    coverage: Annotated[tuple[ProtectionTag, ...], _COVERAGE] = ()
    expected: Annotated[VllmExpectationV1, _EXPECTED]


class VllmStepV2(VllmStep, frozen=True, kw_only=True):
    """One request to the router."""

    outcome: Annotated[Literal[Outcome, ""], Meta(description="How the turn went; stored after the commit.")] = ""
    coverage: Annotated[tuple[Tag, ...], _COVERAGE] = ()
    expected: Annotated[VllmExpectationV2, _EXPECTED]


class VllmScenario(Strict, frozen=True, kw_only=True):
    id: fields.ScenarioId
    scope: fields.ScenarioScope
    mode: fields.ProtectionMode


class VllmScenarioV1(VllmScenario, frozen=True, kw_only=True):
    """One story, replayed with fresh memory."""

    steps: Annotated[tuple[VllmStepV1, ...], _STEPS]


class VllmScenarioV2(VllmScenario, frozen=True, kw_only=True):
    """One story, replayed with fresh memory."""

    progress_gate: Annotated[VllmGate, Meta(description="Turns the progress gate on.")] | UnsetType = UNSET
    steps: Annotated[tuple[VllmStepV2, ...], _STEPS]


class VllmFileV1(Strict, frozen=True, kw_only=True, tag_field="schema_version", tag=V1):
    """A corpus in vLLM Semantic Router's first format."""

    missing_coverage: fields.MissingCoverage
    scenarios: Annotated[tuple[VllmScenarioV1, ...], _SCENARIOS]


class VllmFileV2(Strict, frozen=True, kw_only=True, tag_field="schema_version", tag=V2):
    """A corpus in vLLM Semantic Router's second format, which adds the progress gate."""

    missing_coverage: fields.MissingCoverage
    scenarios: Annotated[tuple[VllmScenarioV2, ...], _SCENARIOS]
