"""What a conversation's history says about moving it."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from harness.policy._errors import PolicyError

Role = Literal["system", "developer", "user", "assistant", "tool"]
Tail = Literal["closed", "call", "result", "followup"]


class Message(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """One message, in no provider's format."""

    role: Annotated[Role, Meta(description="Who speaks. System and developer messages never open or close a loop.")]
    text: Annotated[str, Meta(description="What is said. The policy does not read it.")] = ""
    tool_call_id: Annotated[
        str, Meta(description="Makes an assistant message a tool call; on a tool message, the call that it answers.")
    ] = ""
    id: Annotated[str, Meta(description="A name for the message.")] = ""
    metadata: Annotated[Mapping[str, Any] | None, Meta(description="Anything that the client attached.")] = None


class Facts(Struct, frozen=True, kw_only=True):
    """A history, reduced to what the policy needs. It holds no message text."""

    tail: Tail = "closed"
    """How the history ends: in a tool call, a result, a user message directly after a result, or none of these."""
    assistant_turns: int = 0
    tool_calls: int = 0
    unanswered_calls: tuple[str, ...] = ()
    orphaned_results: tuple[str, ...] = ()

    @property
    def tool_loop(self) -> bool:
        return self.tail != "closed"


class Exchange:
    """Follows tool calls and their results through a history, oldest first."""

    __slots__ = ("_calls", "_orphans", "assistant_turns", "tail")

    def __init__(self) -> None:
        self.tail: Tail = "closed"
        self.assistant_turns = 0
        self._calls: dict[str, bool] = {}
        self._orphans: list[str] = []

    def user(self) -> None:
        self.tail = "followup" if self.tail == "result" else "closed"

    def assistant(self) -> None:
        self.assistant_turns += 1
        self.tail = "closed"

    def call(self, call_id: str) -> None:
        self._calls[call_id] = False
        self.tail = "call"

    def result(self, call_id: str) -> None:
        if call_id in self._calls:
            self._calls[call_id] = True
        else:
            self._orphans.append(call_id)
        self.tail = "result"

    def facts(self) -> Facts:
        return Facts(
            tail=self.tail,
            assistant_turns=self.assistant_turns,
            tool_calls=len(self._calls),
            unanswered_calls=tuple([call_id for call_id, answered in self._calls.items() if not answered]),
            orphaned_results=tuple(self._orphans),
        )


def read_messages(messages: Iterable[Message]) -> Facts:
    """Read a whole history, oldest message first."""
    exchange = Exchange()
    for index, message in enumerate(messages):
        if not isinstance(message, Message):
            raise PolicyError(f"messages[{index}]", f"must be a Message, not {type(message).__name__}")
        role = message.role
        if role == "user":
            exchange.user()
        elif role == "assistant":
            exchange.assistant()
            if message.tool_call_id:
                exchange.call(message.tool_call_id)
        elif role == "tool":
            exchange.result(message.tool_call_id)
        elif role not in ("system", "developer"):
            raise PolicyError(f"messages[{index}].role", f"{role!r} is not a role")
    return exchange.facts()
