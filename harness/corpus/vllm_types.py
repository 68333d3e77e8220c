"""vLLM Semantic Router's corpus formats, as they are written. An omitted field is false, 0 or empty."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from msgspec import UNSET, Meta, Struct, UnsetType, defstruct, structs

from harness.corpus import fields
from harness.corpus.fields import Count, Strict, Text
from harness.corpus.vocabulary import ProtectionTag, VllmTag
from harness.policy import GateVerdict, Outcome, ProgressGate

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


def _zero_by_default(name: str, source: type[Struct], *, required: str, without: str = "", **namespace: Any) -> Any:
    """One of our types, as these formats write it."""
    members: list[Any] = []
    for field in structs.fields(source):
        kind, *notes = get_args(field.type)
        annotation = field.type
        if source is GateVerdict:
            # Our verdict is an output, so its fields lack the bounds that an input needs.
            annotation = Annotated[Count if kind is int else Text, *notes]
        if field.name in required.split():
            members.append((field.name, annotation))
        elif field.name not in without.split():
            members.append((field.name, annotation if kind is int else field.type, kind()))
    namespace["__doc__"] = source.__doc__
    return defstruct(name, members, bases=(Strict,), kw_only=True, module=__name__, namespace=namespace)


def gate_settings(gate: Struct) -> ProgressGate:
    return ProgressGate(**structs.asdict(gate))


if TYPE_CHECKING:
    VllmGate = Struct
    VllmVerdict = Struct
else:
    VllmGate = _zero_by_default(
        "VllmGate",
        ProgressGate,
        required="mode calibration_id window_size window_ttl_seconds",
        __post_init__=gate_settings,
    )
    VllmVerdict = _zero_by_default(
        "VllmVerdict",
        GateVerdict,
        required="decision origin calibration_id application_reason",
        without="mode evidence_version",
    )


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
    coverage: Annotated[tuple[VllmTag, ...], _COVERAGE] = ()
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
