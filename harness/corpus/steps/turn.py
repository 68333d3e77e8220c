"""A turn: one request to the router."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_type_hints

from msgspec import UNSET, Meta, UnsetType, defstruct, structs

from harness.corpus import fields
from harness.corpus.fields import Count, Strict, Text
from harness.corpus.steps.base import BaseStep, Context, stated
from harness.corpus.steps.messages import ScriptedMessage, ScriptedRequest, message_flaws
from harness.documents.flaw import Flaw
from harness.policy import Constraints, Experience, FailedAttempt, GateVerdict, Outcome
from harness.safeguards import Segment, Trace, system_prompt
from harness.support.problems import suggestion
from harness.support.text import quoted

if TYPE_CHECKING:
    Channel = str

    class GateExpectation(Strict, frozen=True):
        def __init__(self, **verdict: object) -> None: ...

else:
    Channel = get_type_hints(Trace)["channel"]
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
        Annotated[str, Meta(description="The owner before this turn, or the holder or issuer where its lock decided.")]
        | UnsetType
    ) = UNSET
    sampling_allowed: fields.ExpectedSampling | UnsetType = UNSET
    hard_locked: fields.ExpectedLock | UnsetType = UNSET
    preflight_reason: fields.ExpectedPreflight | UnsetType = UNSET
    action: fields.ExpectedAction | UnsetType = UNSET
    reason: fields.ExpectedReason | UnsetType = UNSET
    rule: fields.ExpectedRule | UnsetType = UNSET
    excluded: fields.ExpectedExclusions | UnsetType = UNSET
    final_role: fields.ExpectedRole | UnsetType = UNSET
    fell_back_from: (
        Annotated[tuple[FailedAttempt, ...], Meta(description="The models that were tried or passed over, in order.")]
        | UnsetType
    ) = UNSET
    warned: Annotated[bool, Meta(description="Whether the decision gives any warning.")] | UnsetType = UNSET
    gate: (
        Annotated[GateExpectation | None, Meta(description="The progress gate's verdict, or null for none.")]
        | UnsetType
    ) = UNSET
    stripped: (
        Annotated[Count, Meta(description="How many reasoning blocks are removed from the request.")] | UnsetType
    ) = UNSET
    sent_body: (
        Annotated[dict[str, Any], Meta(description="The request's whole JSON body, as it must be sent on.")] | UnsetType
    ) = UNSET
    channel: (
        Annotated[Channel, Meta(description="native-l0: manifest accepted; pack-only: refused; message-prepend: none.")]
        | UnsetType
    ) = UNSET
    segments: (
        Annotated[tuple[str, ...], Meta(description="The ids of the traced prompt segments, in order.")] | UnsetType
    ) = UNSET
    changed_segments: (
        Annotated[tuple[str, ...], Meta(description="Those that differ from the last committed ones.")] | UnsetType
    ) = UNSET

    def flaws(self, context: Context) -> Iterator[Flaw]:
        yield from context.undeclared(("expected", "model"), self.model or UNSET)
        yield from context.undeclared(("expected", "previous_model"), self.previous_model or UNSET)
        yield from context.exclusion_flaws(self.excluded)
        yield from context.unknown_role(("expected", "final_role"), self.final_role)
        for index, attempt in enumerate(self.fell_back_from or ()):
            yield from context.undeclared(("expected", "fell_back_from", index, "model"), attempt.model)
        if self.segments or self.changed_segments:
            yield from self._segment_flaws(context.prompt_segments)
        if self.rejected is True and self.model:
            yield Flaw(("expected", "model"), "a rejected turn has no model", "remove one of model and rejected")
        if self.rejected is True and self.sent_body is not UNSET:
            yield Flaw(("expected", "sent_body"), "a rejected turn sends no body", at_key=True)
        if self.rejected is not True and not self.model:
            yield Flaw(("expected", "model"), "expected needs a model, or rejected: true")
        if self.gate and context.config.progress_gate is None:
            yield Flaw(("expected", "gate"), "a gate verdict needs the scenario's progress_gate", at_key=True)
        elif self.gate and not stated(self.gate):
            yield Flaw(("expected", "gate"), "this gate asserts nothing", "state a field, or null for no verdict")

    def _segment_flaws(self, declared: tuple[str, ...]) -> Iterator[Flaw]:
        for field in ("segments", "changed_segments"):
            for index, name in enumerate(getattr(self, field) or ()):
                if name not in declared:
                    message = f"the segment {quoted(name)} is not in prompt_segments"
                    yield Flaw(("expected", field, index), message, suggestion(name, declared))

    def unasserted(self) -> tuple[str, ...]:
        """What keeps the turn from being fully asserted. A rejection states the model: there is none."""
        needed = _FULL_REJECTION if self.rejected is True else FULL_ASSERTION
        return tuple([name for name in needed if getattr(self, name) is UNSET])


FULL_ASSERTION = tuple(field.name for field in structs.fields(TurnExpectation) if fields.is_of_decision(field.type))
"""What a fully asserted turn states."""
_FULL_REJECTION = tuple(name for name in FULL_ASSERTION if name != "model")


class TurnStep(BaseStep, frozen=True, kw_only=True, tag="turn"):
    """One request to the router."""

    append_messages: (
        Annotated[
            tuple[ScriptedMessage, ...],
            Meta(min_length=1, description="Added to the conversation's history, even if the turn is rejected."),
        ]
        | UnsetType
    ) = UNSET
    request: (
        Annotated[
            ScriptedRequest, Meta(description="Instead of `append_messages`: one whole request in a provider's format.")
        ]
        | UnsetType
    ) = UNSET
    response: (
        Annotated[dict[str, Any], Meta(description="The whole JSON body that the model answers the request with.")]
        | UnsetType
    ) = UNSET
    issued_by: (
        Annotated[
            Text, Meta(description="The model that made the open loop, and any state that is new in this request.")
        ]
        | UnsetType
    ) = UNSET
    scores: fields.Scores = {}
    candidates: fields.Candidates | UnsetType = UNSET
    proposal: fields.ProposedModel | UnsetType = UNSET
    mode: fields.ProtectionMode | UnsetType = UNSET
    decision: Annotated[str, Meta(description="The router's name for the task. A change of name is drift.")] = ""
    turn_index: Annotated[Count, Meta(description="Default: the number of assistant messages.")] | UnsetType = UNSET
    history_tokens: Annotated[Count, Meta(description="Tokens that the owner has seen before.")] = 0
    context_tokens: Annotated[Count, Meta(description="Tokens in the whole request.")] = 0
    experience: Annotated[dict[str, Experience], Meta(description="Each model's record, for a rescue.")] = {}
    constraints: fields.HardConstraints = Constraints()
    role: fields.SelectedRole = ""
    attempts: Annotated[
        tuple[FailedAttempt, ...], Meta(description="The earlier tries of this request, which then needs no messages.")
    ] = ()
    budget_tokens: fields.BudgetTokens | UnsetType = UNSET
    cache_warmth: fields.CacheWarmth = 0.0
    previous_response_id: fields.PreviousResponseId = ""
    missing_identity: fields.MissingIdentity = False
    system: Annotated[str, Meta(description="The delivered system prompt, from this turn on.")] | UnsetType = UNSET
    manifest: (
        Annotated[tuple[Segment, ...], Meta(description="The segments that this turn's prompt is said to have.")]
        | UnsetType
    ) = UNSET
    store_down: fields.StoreDown = False
    dispatch: Annotated[
        Literal[fields.Ending, "pending"],
        Meta(description="What the backend does. Only `ok` commits; `pending` waits for a settle step."),
    ] = "ok"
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

    def with_scores(self, models: Collection[str]) -> "TurnStep":
        """A step without scores gets 1 for its proposal, or else for its first candidate, and 0 for the others."""
        if self.scores:
            return self
        names = [name for name in self.candidates or models if name in models]
        leader = self.proposal or next(iter(names), "")
        return structs.replace(self, scores={name: float(name == leader) for name in names})

    def flaws(self, context: Context) -> Iterator[Flaw]:
        if self.dispatch == "pending":
            context.pending.append(self.id)
        if self.manifest is not UNSET and not context.prompt_segments:
            yield Flaw(("manifest",), "a manifest needs the scenario's prompt_segments", at_key=True)
        context.extend_history(self, self.append_messages or ())
        if self.request:
            yield from self.request.flaws(context.requests)
            context.requests[self.id] = self.request.api
        yield from self._content_flaws()
        yield from self._model_flaws(context)
        yield from self.expected.flaws(context)

    def _content_flaws(self) -> Iterator[Flaw]:
        if self.append_messages:
            yield from message_flaws(self.append_messages)
        elif not (self.request or self.attempts):
            yield Flaw((), 'missing field "append_messages"', "or give one whole request", at_key=True)
        if self.response is not UNSET and not (self.request and self.dispatch == "ok"):
            yield Flaw(("response",), "a response needs the turn's request, and dispatch: ok", at_key=True)
        if not self.request:
            if self.budget_tokens:
                hint = "a compact step compacts messages"
                yield Flaw(("budget_tokens",), "budget_tokens needs the turn's request", hint, at_key=True)
            if self.expected.sent_body is not UNSET:
                yield Flaw(("expected", "sent_body"), "sent_body needs the turn's request", at_key=True)
            return
        if self.append_messages:
            yield Flaw(("request",), "a turn has append_messages or a request, not both", at_key=True)
        if self.system is not UNSET and system_prompt(self.request.body) not in ("", self.system):
            yield Flaw(("system",), "the request's body delivers another system prompt", "remove this one", at_key=True)
        has_ids = self.session is not UNSET or self.conversation != "main" or self.agent
        if self.request.headers is not UNSET and has_ids:
            message = "headers replace the step's session, conversation and agent"
            yield Flaw(("request", "headers"), message, "give the ids in one place", at_key=True)

    def _model_flaws(self, context: Context) -> Iterator[Flaw]:
        models = context.config.models
        for field, names in (("scores", self.scores), ("experience", self.experience)):
            for name in names:
                if name not in models:
                    yield from context.undeclared((field, name), name, at_key=True)
        yield from context.undeclared(("issued_by",), self.issued_by)
        yield from context.eligibility_flaws(self.constraints, self.role)
        for index, attempt in enumerate(self.attempts):
            yield from context.undeclared(("attempts", index, "model"), attempt.model)
        yield from context.candidate_flaws(self.candidates or ())
        for index, name in enumerate(self.candidates or ()):
            if name not in self.scores and name in models:
                yield Flaw(("candidates", index), f"the candidate {quoted(name)} has no score", "add it to scores")
        if self.proposal and self.proposal not in self.eligible:
            hint = suggestion(self.proposal, self.eligible)
            yield Flaw(("proposal",), f"the proposal {quoted(self.proposal)} is not a candidate", hint)
