"""What a conversation's history says about moving it."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

MessageRole = Literal["system", "developer", "user", "assistant", "tool"]
Tail = Literal["closed", "call", "result", "followup"]


class Message(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """One message, in no provider's format."""

    role: Annotated[
        MessageRole, Meta(description="Who speaks. System and developer messages never open or close a loop.")
    ]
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


class ReplyMarks(Struct, gc=False):
    """One response of a model, as it stands in a history."""

    keys: list[str]
    """A recorded response is found under any of these: its seals and unique call ids, or else what it has instead."""
    has_signature: bool = False
    has_calls: bool = False
    unsigned: str = ""
    """Stands for all its loose state, which stays or goes together."""
    needs_unsigned: bool = False


Place = tuple[tuple[str | int, ...], int, str, ReplyMarks]
"""Where something removable lay, the hash of its text in this process, the digest that removes it, and its reply."""


class Facts(Struct, frozen=True, kw_only=True):
    """A history, reduced to what the policy needs. It holds no message text."""

    tail: Tail = "closed"
    """How the history ends: in a tool call, a result, user messages after a result, or none of these."""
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
    needs: frozenset[str] = frozenset()
    """The capabilities that a model must have to read it."""
    prompt_tokens: int = 0
    """An estimate, without media and seals."""
    output_tokens: int = 0
    """What the body asks for, in an API whose window must hold that too."""
    may_be_truncated: bool = False
    """Whether the body lets the provider cut a history that is too long."""
    replies: list[ReplyMarks] = []
    loop_start: int = 0
    """The first reply since the model last answered."""
    running: list[str] = []
    held: list[str] = []
    uploads: list[str] = []
    new_uploads: int = 0
    """How many of them no reply follows, so that no model has seen them yet."""
    chained: list[str] = []
    is_compacted: bool = False
    """Whether the model is sent less than this history."""
    places: list[Place] = []
    entries: int = 0
    """The length of the history, as the body has it."""
    respelled: dict[str, str] = {}
    """For a seal that is not in its canonical spelling, the digest that the first release stored."""
    history: str = ""
    """The fingerprint of the whole history, and the context of the calls that answer it."""
    system_hash: str = ""
    """A digest of the system prompts and media, which may be all that tells two conversations apart."""
    earlier_system_hash: str = ""
    """The same, from before the last reply."""
    short_call: tuple[str, str] | None = None
    """Where only a short call id marks the last reply: a key for that call, and the backdrop before it."""
    prefix_hashes: tuple[str, ...] = ()
    """That, and the fingerprint from before the last reply. None, where a server holds part of the history."""
    stored_ids: tuple[str, ...] = ()
    """The ids by which it asks for what a provider keeps."""

    @property
    def tool_loop(self) -> bool:
        return self.tail != "closed" or bool(self.open_calls)


def open_turn(facts: Facts) -> list[ReplyMarks]:
    """The replies that the model is to go on from, and has not finished."""
    if facts.tool_loop:
        return facts.replies[facts.loop_start :]
    return facts.replies[-1:] if {"resumption", "continuation"}.intersection(facts.server_state) else []
