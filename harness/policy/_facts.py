"""What a conversation's history says about moving it."""

from collections import Counter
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


class ReasoningBlock(Struct, frozen=True, gc=False):
    """Signed or encrypted reasoning, which only its issuer can read."""

    digest: str
    path: tuple[str | int, ...]
    """Where it lies in the body."""


class Facts(Struct, frozen=True, kw_only=True):
    """A history, reduced to what the policy needs. It holds no message text."""

    tail: Tail = "closed"
    """How the history ends: in a tool call, a result, a user message directly after a result, or none of these."""
    assistant_turns: int = 0
    tool_calls: int = 0
    unanswered_calls: tuple[str, ...] = ()
    orphaned_results: tuple[str, ...] = ()
    open_calls: tuple[str, ...] = ()
    """Calls that are still running, whatever has been said since."""
    server_state: tuple[str, ...] = ()
    """The kinds of state that the provider holds for this request."""
    reasoning: tuple[ReasoningBlock, ...] = ()
    latest_reasoning: int = 0
    """How many of the blocks are the newest assistant turn's."""
    unknown_items: tuple[str, ...] = ()

    @property
    def tool_loop(self) -> bool:
        return self.tail != "closed" or bool(self.open_calls)


def unpaired(calls: list[str], results: list[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The ids of the calls without a result, and of the results without a call. Some models reuse an id."""
    if calls == results:
        return (), ()
    balance = Counter(calls)
    balance.subtract(Counter(results))
    return (
        tuple([call_id for call_id, surplus in balance.items() if surplus > 0]),
        tuple([call_id for call_id, surplus in balance.items() if surplus < 0]),
    )


def read_messages(messages: Iterable[Message]) -> Facts:
    """Read a whole history, oldest message first."""
    tail: Tail = "closed"
    turns = 0
    calls: list[str] = []
    results: list[str] = []
    for index, message in enumerate(messages):
        if not isinstance(message, Message):
            raise PolicyError(f"messages[{index}]", f"must be a Message, not {type(message).__name__}")
        role = message.role
        if role == "assistant":
            turns += 1
            tail = "closed"
            if message.tool_call_id:
                calls.append(message.tool_call_id)
                tail = "call"
        elif role == "tool":
            results.append(message.tool_call_id)
            tail = "result"
        elif role == "user":
            tail = "followup" if tail == "result" else "closed"
        elif role not in ("system", "developer"):
            raise PolicyError(f"messages[{index}].role", f"{role!r} is not a role")
    unanswered, orphaned = unpaired(calls, results)
    return Facts(
        tail=tail, assistant_turns=turns, tool_calls=len(calls), unanswered_calls=unanswered, orphaned_results=orphaned
    )
