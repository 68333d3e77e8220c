"""The two ways of writing what a request says: neutral messages, or a provider's own body."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any

from msgspec import UNSET, Meta, UnsetType

from harness.corpus.fields import Strict, Text
from harness.corpus.flaw import Flaw
from harness.policy import Api, BodyError, Message, read_body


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
    """One whole request, as a client sends it."""

    api: Annotated[Api, Meta(description="Whose format the body has.")]
    body: Annotated[dict[str, Any], Meta(description="The JSON body, history included. Any field is allowed.")]
    headers: (
        Annotated[
            dict[str, str],
            Meta(description="When given, the ids come from x-session-id, x-conversation-id and x-agent-id alone."),
        ]
        | UnsetType
    ) = UNSET

    def flaws(self) -> Iterator[Flaw]:
        try:
            read_body(self.api, self.body)
        except BodyError as error:
            yield Flaw(("request", "body", *error.path), f"malformed {self.api} body: {error.field} {error.problem}")
