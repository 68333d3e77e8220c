"""The steps of a `routing-harness.v1` scenario. Steps of other formats are converted to these."""

from typing import TYPE_CHECKING, Annotated, Any

from msgspec import UNSET, Meta, Struct, UnsetType, defstruct, structs

from harness.corpus import fields
from harness.corpus.fields import Count, Strict, Text
from harness.corpus.vocabulary import Tag
from harness.policy import Experience, GateVerdict, Message, Outcome

FULL_ASSERTION = ("model", "sampling_allowed", "hard_locked", "preflight_reason", "action", "reason")
"""What a fully asserted turn states."""


def stated(expectation: Struct) -> dict[str, Any]:
    """The fields that an expectation gives a value."""
    values = zip(expectation.__struct_fields__, structs.astuple(expectation), strict=True)
    return {name: value for name, value in values if value is not UNSET}


if TYPE_CHECKING:

    class GateExpectation(Strict, frozen=True):
        def __init__(self, **verdict: object) -> None: ...

else:
    GateExpectation = defstruct(
        "GateExpectation",
        [(field.name, field.type | UnsetType, UNSET) for field in structs.fields(GateVerdict)],
        bases=(Strict,),
        module=__name__,
        namespace={"__doc__": "The progress gate's verdict. What is left out is not asserted."},
    )


class TurnExpectation(Strict, frozen=True, kw_only=True):
    """Needs `category`, and `model` or `rejected: true`. What is left out is not asserted."""

    category: fields.ExpectedCategory
    model: fields.ExpectedModel | UnsetType = UNSET
    rejected: fields.ExpectedRejection | UnsetType = UNSET
    previous_model: (
        Annotated[str, Meta(description="The owner before this turn, or the holder where its lock decided.")]
        | UnsetType
    ) = UNSET
    sampling_allowed: fields.ExpectedSampling | UnsetType = UNSET
    hard_locked: fields.ExpectedLock | UnsetType = UNSET
    preflight_reason: fields.ExpectedPreflight | UnsetType = UNSET
    action: fields.ExpectedAction | UnsetType = UNSET
    reason: fields.ExpectedReason | UnsetType = UNSET
    gate: (
        Annotated[GateExpectation | None, Meta(description="The progress gate's verdict, or null for none.")]
        | UnsetType
    ) = UNSET

    def unasserted(self) -> list[str]:
        """What keeps the turn from being fully asserted. A rejection states the model: there is none."""
        missing = [name for name in FULL_ASSERTION if getattr(self, name) is UNSET]
        return [name for name in missing if name != "model"] if self.rejected is True else missing


class ScriptedMessage(Message, frozen=True, kw_only=True):
    """One message of a conversation."""

    text: Annotated[Text, Meta(description="What is said. Quote a number or a boolean.")]


class BaseStep(Strict, frozen=True, kw_only=True, tag_field="kind"):
    id: fields.StepId
    session: Annotated[str, Meta(description="The session id. Default: the scenario's id.")] | UnsetType = UNSET
    conversation: Annotated[str, Meta(description="The conversation id.")] = "main"
    agent: Annotated[str, Meta(description="A sub-agent's id. Each agent has its own history and owner.")] = ""
    advance_seconds: Annotated[
        float, Meta(ge=0, le=1e12, description="Moves the clock before the step. Otherwise time stands still.")
    ] = 0.0
    coverage: Annotated[
        tuple[Tag, ...], Meta(description="What the step shows. Each tag is checked against what happened.")
    ] = ()


class TurnStep(BaseStep, frozen=True, kw_only=True, tag="turn"):
    """One request to the router."""

    append_messages: Annotated[
        tuple[ScriptedMessage, ...],
        Meta(min_length=1, description="Added to the conversation's history, even if the turn is rejected."),
    ]
    scores: fields.Scores
    candidates: fields.Candidates | UnsetType = UNSET
    proposal: fields.ProposedModel | UnsetType = UNSET
    mode: fields.ProtectionMode | UnsetType = UNSET
    decision: Annotated[str, Meta(description="The router's name for the task. A change of name is drift.")] = ""
    turn_index: Annotated[Count, Meta(description="Default: the number of assistant messages.")] | UnsetType = UNSET
    history_tokens: Annotated[Count, Meta(description="Tokens that the owner has seen before.")] = 0
    context_tokens: Annotated[Count, Meta(description="Tokens in the whole request.")] = 0
    experience: Annotated[dict[str, Experience], Meta(description="Each model's record, for a rescue.")] = {}
    cache_warmth: fields.CacheWarmth = 0.0
    previous_response_id: fields.PreviousResponseId = ""
    missing_identity: fields.MissingIdentity = False
    outcome: (
        Annotated[Outcome, Meta(description="How the turn went. Stored after the commit, for the progress gate.")]
        | UnsetType
    ) = UNSET
    expected: Annotated[TurnExpectation, Meta(description="What the router must do. The router never sees this.")]

    @property
    def eligible(self) -> tuple[str, ...]:
        return self.candidates or tuple(self.scores)

    @property
    def proposed(self) -> str:
        return self.proposal or max(self.eligible, key=self.scores.__getitem__)


Step = TurnStep
