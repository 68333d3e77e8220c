"""Field types that more than one format uses. The descriptions are what an editor shows."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from harness.corpus.vocabulary import ACTIONS, PREFLIGHT_REASONS, REASONS, Category
from harness.policy import RULES, Constraints, Exclusion, Mode, Scope


class Strict(Struct, frozen=True, forbid_unknown_fields=True):
    """A part of a corpus file."""


_OF_DECISION = "a part of the decision, which a fully asserted turn states"


def is_of_decision(annotation: object) -> bool:
    return any(_OF_DECISION in get_args(member) for member in get_args(annotation))


Text = Annotated[str, Meta(min_length=1)]
Count = Annotated[int, Meta(ge=0)]
Seconds = Annotated[float, Meta(ge=0, le=1e6)]
Fraction = Annotated[float, Meta(ge=0, le=1)]

MissingCoverage = Annotated[
    tuple[Text, ...], Meta(min_length=1, description="What this corpus does not show. The report repeats it.")
]
ScenarioId = Annotated[Text, Meta(description="The scenario's name, unique in the corpus.")]
ScenarioScope = Annotated[Scope, Meta(description="Whether each conversation or the whole session has one owner.")]
ProtectionMode = Annotated[Mode, Meta(description="`apply` protects; `observe` and `bypass` always take the proposal.")]
StepId = Annotated[Text, Meta(description="The step's name, unique in its scenario.")]
Candidates = Annotated[
    tuple[Text, ...],
    Meta(
        min_length=1,
        extra_json_schema={"uniqueItems": True},
        description="The eligible models, in order. Ties go to the earlier one.",
    ),
]
Scores = Annotated[
    dict[str, Fraction], Meta(min_length=1, description="The router's score for each model, from 0 to 1.")
]
ProposedModel = Annotated[Text, Meta(description="The candidate that the router would pick.")]
CacheWarmth = Annotated[Fraction, Meta(description="How warm the owner's prompt cache is. 0 means unknown.")]
PreviousResponseId = Annotated[str, Meta(description="State held by the provider. Unless blank, it binds the request.")]
StoreDown = Annotated[bool, Meta(description="The router's store cannot be reached during this step.")]
MissingIdentity = Annotated[bool, Meta(description="Send the request without its ids.")]
HardConstraints = Annotated[Constraints, Meta(description="What the model must satisfy, whatever any lock says.")]
SelectedRole = Annotated[str, Meta(description="One of the file's roles. It narrows the candidates.")]
BudgetTokens = Annotated[int, Meta(ge=1, description="The router compacts the request's body to fit this.")]
Ending = Literal["ok", "failed", "timed_out", "cancelled"]

ExpectedExclusions = Annotated[
    dict[str, Exclusion], Meta(description="Every candidate that is ruled out, with its first reason.")
]
ExpectedRule = Annotated[
    Text, Meta(description="The rule that decides, where several give one reason.", examples=[*RULES])
]
ExpectedRole = Annotated[str, Meta(description="The role that the request is served under.")]
ExpectedCategory = Annotated[
    Category,
    Meta(description="The rates that the step counts in. blocked, hold, opportunity and boundary need an owner."),
]
ExpectedModel = Annotated[str, _OF_DECISION, Meta(description="The model that must serve; empty for a rejection.")]
ExpectedRejection = Annotated[bool, Meta(description="Whether the request must be refused, with no model serving.")]
ExpectedSampling = Annotated[
    bool, _OF_DECISION, Meta(description="Whether preflight lets the proposer explore at random.")
]
ExpectedLock = Annotated[bool, _OF_DECISION, Meta(description="Whether a lock decided, whatever the scores.")]
ExpectedPreflight = Annotated[
    Text, _OF_DECISION, Meta(description="Why sampling is on or off.", examples=PREFLIGHT_REASONS)
]
ExpectedAction = Annotated[
    Text,
    _OF_DECISION,
    Meta(description="What became of the proposal. Following one to stay is allow_switch.", examples=ACTIONS),
]
ExpectedReason = Annotated[Text, _OF_DECISION, Meta(description="Why the final model was chosen.", examples=REASONS)]
