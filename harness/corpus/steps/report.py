"""A report step: an agent's command and its result, arriving without a session id."""

from collections.abc import Iterator
from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType

from harness.corpus import fields
from harness.corpus.fields import Strict, Text
from harness.corpus.steps.base import BaseStep, Context, stated
from harness.documents.flaw import Flaw

_REASONS = ["not_a_check", "ambiguous", "nobody_active", "directory_conflicts", "store_unavailable"]
_WHEN_RECORDED = ("outcome", "session", "conversation", "agent")


class ReportExpectation(Strict, frozen=True, kw_only=True):
    """A recorded report also needs `outcome` and `session`."""

    result: Annotated[Literal["recorded", "refused", "ignored"], Meta(description="What becomes of the report.")]
    outcome: Annotated[Literal["progress", "no_progress"], Meta(description="What is recorded.")] | UnsetType = UNSET
    session: Annotated[Text, Meta(description="The session that takes the outcome.")] | UnsetType = UNSET
    conversation: Annotated[str, Meta(description="The conversation that takes it.")] | UnsetType = UNSET
    agent: Annotated[str, Meta(description="The agent that takes it.")] | UnsetType = UNSET
    reason: Annotated[str, Meta(description="Why it is not recorded.", examples=_REASONS)] | UnsetType = UNSET


class ReportStep(BaseStep, frozen=True, kw_only=True, tag="report"):
    """The result of a command that an agent ran. The router is told only its tenant, unless it is `identified`."""

    command: Annotated[Text, Meta(description="The command line. It is classified, never run.")]
    exit_code: Annotated[int, Meta(description="Its exit code.")]
    output: Annotated[str, Meta(description="What it printed.")] = ""
    directory: Annotated[str, Meta(description="Where it ran, if that is known.")] = ""
    identified: Annotated[bool, Meta(description="Whether the report comes with the step's ids.")] = False
    store_down: fields.StoreDown = False
    expected: Annotated[ReportExpectation, Meta(description="What the router must do.")]

    def flaws(self, context: Context) -> Iterator[Flaw]:
        given = stated(self.expected)
        if self.expected.result != "recorded":
            for field in _WHEN_RECORDED:
                if field in given:
                    yield Flaw(("expected", field), f"only a recorded report has {field}", at_key=True)
        elif not context.draft and (missing := [field for field in ("outcome", "session") if field not in given]):
            message = f"a recorded report must also expect {' and '.join(missing)}"
            yield Flaw(("expected",), message, "routing-harness record fills that in", at_key=True)
