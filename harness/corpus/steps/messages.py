"""The two ways of writing what a request says: neutral messages, or a provider's own body."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any

from msgspec import UNSET, Meta, UnsetType

from harness.corpus.fields import Count, Strict, Text
from harness.documents.flaw import Flaw
from harness.policy import Api, BodyError, Message, read_body
from harness.providers.apis import HISTORY_FIELD
from harness.support.problems import suggestion
from harness.support.text import quoted


class ScriptedMessage(Message, frozen=True, kw_only=True):
    """One message of a conversation."""

    text: Annotated[Text, Meta(description="What is said. Quote a number or a boolean.")]


def message_flaws(messages: Iterable[Message]) -> Iterator[Flaw]:
    for index, message in enumerate(messages):
        if message.role == "tool" and not message.tool_call_id:
            path = ("append_messages", index, "tool_call_id")
            yield Flaw(path, "a tool message needs a tool_call_id", "name the call that it answers")
        elif message.tool_call_id and message.role not in ("tool", "assistant"):
            path = ("append_messages", index, "tool_call_id")
            yield Flaw(path, f"a {message.role} message cannot have a tool_call_id", at_key=True)


class ScriptedRequest(Strict, frozen=True, kw_only=True):
    """One request as a client sends it: whole, or as what it adds to an earlier one."""

    api: Annotated[Api, Meta(description="Whose format the body has.")]
    continues: (
        Annotated[
            Text,
            Meta(description="An earlier step. `body` adds to its history and replaces its fields; null removes one."),
        ]
        | UnsetType
    ) = UNSET
    keeps: (
        Annotated[Count, Meta(description="How many entries of the continued history stay. Default: all.")] | UnsetType
    ) = UNSET
    body: Annotated[dict[str, Any], Meta(description="The JSON body, history included. Any field is allowed.")]
    headers: (
        Annotated[
            dict[str, str],
            Meta(description="The ids then come from these alone. The target is given them too."),
        ]
        | UnsetType
    ) = UNSET

    def continued_body(self, by_step: Mapping[str, "ScriptedRequest"]) -> dict[str, Any]:
        chain = [self]
        field = HISTORY_FIELD[self.api]
        while earlier := chain[-1].continues:
            chain.append(by_step[earlier])
        body: dict[str, Any] = {}
        history: list[Any] = []
        for link in reversed(chain):
            body |= link.body
            if link.keeps is not UNSET:
                del history[link.keeps :]
            history += link.entries
        return {name: value for name, value in body.items() if value is not None} | {field: history}

    @property
    def entries(self) -> list[Any]:
        """The history in its own `body`. The Responses API takes a lone message of the user's as plain text."""
        history = self.body.get(HISTORY_FIELD[self.api]) or []
        return history if isinstance(history, list) else [{"role": "user", "content": history}]

    def flaws(self, earlier: Mapping[str, Api]) -> Iterator[Flaw]:
        """`earlier` has the API of each request so far, by its step."""
        if not self.continues:
            if self.keeps is not UNSET:
                yield Flaw(("request", "keeps"), "keeps needs continues", at_key=True)
        elif self.continues not in earlier:
            message = f"no earlier step with a request is named {quoted(self.continues)}"
            yield Flaw(("request", "continues"), message, suggestion(self.continues, earlier))
        elif earlier[self.continues] != self.api:
            yield Flaw(("request", "api"), f"the continued request is in {earlier[self.continues]}")
        try:
            read_body(self.api, {HISTORY_FIELD[self.api]: [], **self.body} if self.continues else self.body)
        except BodyError as error:
            yield Flaw(("request", "body", *error.path), f"malformed {self.api} body: {error.field} {error.problem}")
