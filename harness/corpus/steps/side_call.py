"""A side call: a background request, such as a title, made on a session's behalf."""

from collections.abc import Iterator
from typing import Annotated

from msgspec import UNSET, Meta, UnsetType

from harness.corpus import fields
from harness.corpus.fields import Strict, Text
from harness.corpus.steps.base import BaseStep, Context
from harness.documents.flaw import Flaw
from harness.policy import Constraints

_REASONS = ["session_model", "proposal", "proposal_refused", "not_eligible", "cannot_stamp", "store_unavailable"]


class SideCallExpectation(Strict, frozen=True, kw_only=True):
    """What is left out is not asserted."""

    model: Annotated[str, Meta(description="The model that must serve; empty when the call must be skipped.")]
    reason: Annotated[Text, Meta(description="Why that model, or none.", examples=_REASONS)] | UnsetType = UNSET
    warned: Annotated[bool, Meta(description="Whether the call gives a warning.")] | UnsetType = UNSET
    excluded: fields.ExpectedExclusions | UnsetType = UNSET


class SideCallStep(BaseStep, frozen=True, kw_only=True, tag="side_call"):
    """A background request, such as a title. It must stay with the session's vendor."""

    purpose: Annotated[str, Meta(description="What the call is for. Its events are stamped with this.")]
    candidates: fields.Candidates
    proposal: Annotated[Text, Meta(description="What the cheap role resolved to, eligible or not.")] | UnsetType = UNSET
    pin: Annotated[Text, Meta(description="The model that the user pinned for the session.")] | UnsetType = UNSET
    origin: (
        Annotated[str, Meta(description="The calling module. Default: the purpose. A blank one cannot be stamped.")]
        | UnsetType
    ) = UNSET
    constraints: fields.HardConstraints = Constraints()
    context_tokens: Annotated[fields.Count, Meta(description="Tokens in the side call's request.")] = 0
    store_down: fields.StoreDown = False
    expected: Annotated[SideCallExpectation, Meta(description="What the router must do.")]

    def flaws(self, context: Context) -> Iterator[Flaw]:
        yield from context.candidate_flaws(self.candidates)
        yield from context.undeclared(("proposal",), self.proposal)
        yield from context.eligibility_flaws(self.constraints)
        yield from context.exclusion_flaws(self.expected.excluded)
        yield from context.undeclared(("pin",), self.pin)
        yield from context.undeclared(("expected", "model"), self.expected.model or UNSET)
