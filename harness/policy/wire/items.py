"""The vocabulary that every reader speaks. Nothing beyond this package needs to know how an API spells it."""

from typing import Any, Literal, NamedTuple

from msgspec import Struct

from harness.policy.wire.access import Path

Kind = Literal[
    "prompt",  # System or developer text.
    "user",  # The user speaks.
    "reply",  # One response of a model begins. Its reasoning, answer and calls follow.
    "answer",  # The assistant speaks.
    "pause",  # A turn of the assistant's that answers nothing: it is empty, or waits for its server.
    "call",  # A call for the client to run.
    "hosted",  # A call that the provider runs.
    "running",  # A call that stays open, whatever is said, until its result.
    "progress",  # A result that says that its call is still running.
    "result",
    "reasoning",  # A signature or ciphertext. Another model must not get it, and it can be removed.
    "unsigned",  # Reasoning without a signature, or an item's id. It can be removed too.
    "state",  # Something that the provider holds, which binds the request.
    "upload",  # Something that the provider holds and no response issued. It binds too.
    "mention",  # The id of something that the provider stores, which another account would ignore.
    "need",  # A capability that the model must have.
    "media",  # A payload that is no text, and is not counted as text.
    "size",  # How many more bytes the prompt has.
    "truncation",  # The provider may cut the history to make it fit.
    "returned",  # The result of a hosted call.
    "unknown",
]

CHAINED = "chained"
"""The note on reasoning that is tied to the blocks before it."""
NEEDED = "needed"
"""The note on unsigned reasoning that some providers demand beside a call."""
STORED = "stored"
"""The note on an item's id from which its provider restores the item."""
NAMED = "named"
"""The note on a call that is known only by its tool's name."""


Stage = Literal["opening", "output", "last"]
"""What an event means to its stream. One that says nothing, wherever it stands, is `opening`."""


class Item(Struct, frozen=True, gc=False):
    """One thing that a reader found in a body."""

    kind: Kind
    value: Any = ""
    """The content of what is said, the id of a call, or the opaque text of reasoning or state."""
    path: Path = ()
    """Where something that can be removed lies in the body."""
    note: str = ""
    """One of the notes above, or the kind of state."""
    arguments: Any = None
    """The arguments of a call that has no id."""

    @property
    def text(self) -> str:
        """The words of a prompt, a user's message or an answer."""
        if isinstance(self.value, list):
            texts = (part.get("text") for part in self.value if isinstance(part, dict))
            return "\n".join(text for text in texts if isinstance(text, str))
        return self.value if isinstance(self.value, str) else ""


class Piece(NamedTuple):
    """A part of one entry of a history, as compaction sees it."""

    kind: Literal["result", "user", "pinned"]
    """An entry with a `pinned` piece loads tools or sums up a history, and stays as it is."""
    path: Path = ()
    """Where its text lies. In an entry of several parts, the first two keys lead to the whole part."""


PINNED = Piece("pinned")
REPLY = Item("reply")
PAUSE = Item("pause")
