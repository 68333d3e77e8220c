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
    """The response may be recorded under any of these: its signatures, its calls, or else its unsigned reasoning."""
    has_signature: bool = False
    has_calls: bool = False
    unsigned: str = ""
    """This digest stands for all its unsigned reasoning and item ids, which stay or go together."""
    needs_unsigned: bool = False
    """Some providers refuse its calls without its unsigned reasoning."""


Place = tuple[tuple[str | int, ...], int, str, ReplyMarks]
"""Where something removable lay, the hash of its text in this process, the digest that removes it, and its reply."""


class Facts(Struct, frozen=True, kw_only=True):
    """A history, reduced to what the policy needs. It holds no message text.

    The fields from `needs` on are the policy's own working notes. A router that makes `Facts` itself need not fill them
    in, and they may change in any release.
    """

    tail: Tail = "closed"
    """How the history ends: in a tool call, a result, user messages after a result, or none of these."""
    assistant_turns: int = 0
    """How many turns the assistant has taken."""
    tool_calls: int = 0
    """How many calls the client has been asked to run."""
    unanswered_calls: tuple[str, ...] = ()
    """The ids of the calls that have no result."""
    orphaned_results: tuple[str, ...] = ()
    """The ids of the results that have no call."""
    open_calls: tuple[str, ...] = ()
    """The ids of the calls that are still running, whatever has been said since."""
    server_state: tuple[str, ...] = ()
    """The kinds of state that the provider holds for this request."""
    reasoning: tuple[ReasoningBlock, ...] = ()
    """The blocks of signed or encrypted reasoning, oldest first."""
    latest_reasoning: int = 0
    """How many of the blocks are the newest assistant turn's."""
    unknown_items: tuple[str, ...] = ()
    """The types, roles and opaque fields that the reader does not know."""
    needs: frozenset[str] = frozenset()
    """The capabilities that a model must have to read the request."""
    prompt_tokens: int = 0
    """An estimate of the prompt's tokens, without its media and signatures."""
    output_tokens: int = 0
    """The output that the body asks for, in an API whose context window must hold that too."""
    may_be_truncated: bool = False
    """Whether the body lets the provider cut a history that is too long."""
    signatures_are_extensions: bool = False
    """Whether each provider adds them to this API in its own way, so that another may overlook them."""
    replies: list[ReplyMarks] = []
    """The responses of models that the history holds, oldest first."""
    loop_start: int = 0
    """The index in `replies` of the first one since the model last gave an answer without a call."""
    running: list[str] = []
    """The keys of the calls that have stayed open across turns."""
    held: list[str] = []
    """The digests of the state that a response issued and its provider holds."""
    uploads: list[str] = []
    """The digests of the ids of what was stored without a response, such as files."""
    new_uploads: int = 0
    """How many of the uploads come after the last reply, so that no model has seen them yet."""
    chained: list[str] = []
    """The digests of the reasoning blocks that are tied to the blocks before them."""
    is_compacted: bool = False
    """Whether the model is sent less than this history."""
    places: list[Place] = []
    """Where each thing that can be removed lies in the body."""
    entries: int = 0
    """How many entries the body's history has."""
    respelled: dict[str, str] = {}
    """Each signature that is not in standard base64 has here, by its digest, the one that the first release stored."""
    history: str = ""
    """The hash of all that was said and called."""
    system_hash: str = ""
    """The hash of the system prompts and media, which may be all that tells two conversations apart."""
    earlier_system_hash: str = ""
    """The hash of the system prompts and media that come before the last reply."""
    short_call: tuple[str, str] | None = None
    """If only a call id that is not unique marks the last reply, this is that call's key and `earlier_system_hash`."""
    prefix_hashes: tuple[str, ...] = ()
    """`history`, and the same hash up to the last reply. It is empty where a provider holds part of the history."""
    stored_ids: tuple[str, ...] = ()
    """The ids by which the request asks for what a provider stores."""
    opening: str = ""
    """The digest of the first thing that was said, by which a conversation without ids is known."""
    first_turn: str = ""
    """The digest of all that was said before the first reply, which names a conversation without ids."""
    last_words: tuple[str, ...] = ()
    """In a tool loop, the digest of each line of the user's since the last reply, without clients' reminders."""
    last_result: str = ""
    """In a tool loop, the key of the call that was answered last, if its id is unique."""
    fallback_credit: str = ""
    """The digest of a refusal's token for a fallback model. It is among those that are `held`."""
    needs_its_credit: bool = False
    """Whether the history ends in the refused answer, which a model continues only with that token."""

    @property
    def tool_loop(self) -> bool:
        return self.tail != "closed" or bool(self.open_calls)


def open_turn(facts: Facts) -> list[ReplyMarks]:
    """The replies that the model is to go on from, and has not finished."""
    if facts.tool_loop:
        return facts.replies[facts.loop_start :]
    if "resumption" in facts.server_state or "continuation" in facts.server_state:
        return facts.replies[-1:]
    return []
