"""What only the policy reads of a history: the digests that trace its parts to their issuers, and its demands."""

from msgspec import Struct

Place = tuple[tuple[str | int, ...], int, str]
"""Where something removable lay, the hash of its text in this process, and the digest by which it is removed."""


class Reply(Struct, gc=False):
    """One response of a model, as it stands in a history."""

    keys: list[str]
    """A recorded response is found under any of these: its seals, its calls and its loose state."""
    has_seal: bool = False
    has_calls: bool = False
    loose: str = ""
    """Stands for all its loose state, which stays or goes together."""
    needs_loose: bool = False


class Marks(Struct, kw_only=True, eq=False, omit_defaults=True):
    """Neutral messages have only the first two."""

    needs: frozenset[str] = frozenset()
    """The capabilities that a model must have to read it."""
    prompt_tokens: int = 0
    """An estimate, without media and seals."""
    output_tokens: int = 0
    replies: list[Reply] = []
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
    threads: tuple[str, ...] = ()
    """That, and the fingerprint from before the last reply. None, where a server holds part of the history."""

    def __eq__(self, other: object) -> bool:
        # Two histories have equal `Facts` when they have the same shape, in any API and with any ids.
        return isinstance(other, Marks)

    def __hash__(self) -> int:
        return 0
