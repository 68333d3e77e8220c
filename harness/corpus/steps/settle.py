"""A settle step ends the dispatch of an earlier, pending turn."""

from collections.abc import Iterator
from typing import Annotated

from msgspec import UNSET, Meta

from harness.corpus.fields import Ending, Strict, Text
from harness.corpus.steps.base import BaseStep, Context
from harness.documents.flaw import Flaw
from harness.support.problems import suggestion
from harness.support.text import quoted


class SettleExpectation(Strict, frozen=True, kw_only=True):
    """What is remembered afterwards."""

    owner: Annotated[str, Meta(description="The owner under the settled turn's key; empty for none.")]


class SettleStep(BaseStep, frozen=True, kw_only=True, tag="settle"):
    """The backend accepts or fails a request that was left pending."""

    step: Annotated[Text, Meta(description="The id of an earlier turn with `dispatch: pending`.")]
    dispatch: Annotated[Ending, Meta(description="Only `ok` commits.")] = "ok"
    expected: Annotated[SettleExpectation, Meta(description="What must be remembered afterwards.")]

    def flaws(self, context: Context) -> Iterator[Flaw]:
        yield from context.undeclared(("expected", "owner"), self.expected.owner or UNSET)
        if self.step in context.pending:
            context.pending.remove(self.step)
        else:
            hint = (
                suggestion(self.step, context.pending) or "give an earlier turn dispatch: pending, and settle it once"
            )
            yield Flaw(("step",), f"no earlier turn {quoted(self.step)} is pending", hint)
