"""A compact step: fit a conversation's history into a budget."""

from collections.abc import Iterator
from typing import Annotated

from msgspec import UNSET, Meta, UnsetType

from harness.corpus.fields import Strict, Text
from harness.corpus.steps.base import BaseStep, Context
from harness.corpus.steps.messages import ScriptedMessage, message_flaws
from harness.documents.flaw import Flaw
from harness.safeguards import CARRIER_KEYS
from harness.support.problems import suggestion
from harness.support.text import quoted

ID_LISTS = ("kept", "dropped", "shortened", "intact")


class CompactExpectation(Strict, frozen=True, kw_only=True):
    """The lists hold message ids, and need not be complete. Something must be asserted."""

    kept: Annotated[tuple[Text, ...], Meta(description="Must be in the view, whole or shortened.")] = ()
    dropped: Annotated[tuple[Text, ...], Meta(description="Must not be in the view.")] = ()
    shortened: Annotated[tuple[Text, ...], Meta(description="Must be in the view, truncated or stubbed.")] = ()
    intact: Annotated[tuple[Text, ...], Meta(description="Must be in the view, unchanged.")] = ()
    tokens: Annotated[int, Meta(ge=0, description="The view's estimated tokens.")] | UnsetType = UNSET
    over_budget: Annotated[bool, Meta(description="Whether the view is still too large.")] | UnsetType = UNSET


class CompactStep(BaseStep, frozen=True, kw_only=True, tag="compact"):
    """Asks for a view of the history that fits a budget. The history itself stays as it is."""

    append_messages: Annotated[tuple[ScriptedMessage, ...], Meta(description="Added to the history first.")] = ()
    budget_tokens: Annotated[int, Meta(ge=1, description="Compaction starts at 92% of this, and aims at 50%.")]
    carrier_keys: Annotated[tuple[Text, ...], Meta(description="Metadata keys that protect a message.")] = CARRIER_KEYS
    expected: Annotated[CompactExpectation, Meta(description="What the view must and must not hold.")]

    def flaws(self, context: Context) -> Iterator[Flaw]:
        yield from message_flaws(self.append_messages)
        ids = context.extend_history(self, self.append_messages)
        expected = self.expected
        if expected == CompactExpectation():
            yield Flaw(
                ("expected",), "this step asserts nothing", "list message ids under kept or dropped", at_key=True
            )
        for field in ID_LISTS:
            for index, name in enumerate(getattr(expected, field)):
                path = ("expected", field, index)
                if not ids[name]:
                    yield Flaw(path, f"no message of this history has the id {quoted(name)}", suggestion(name, ids))
                elif ids[name] > 1:
                    yield Flaw(path, f"several messages of this history have the id {quoted(name)}")
                elif field != "dropped" and name in expected.dropped:
                    yield Flaw(path, f"the message {quoted(name)} cannot be both {field} and dropped")
                elif field == "intact" and name in expected.shortened:
                    yield Flaw(path, f"the message {quoted(name)} cannot be both intact and shortened")
