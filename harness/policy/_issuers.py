"""Who issued each reasoning block. A block does not say, so it is credited to the holder when it first appears.

Only the newest blocks are remembered one by one. An older one is placed by its position in the request, and
where that cannot place it, its issuer is unknown: forgetting may strip a block too many, but never one too few.
"""

from collections.abc import Callable, Sequence
from itertools import filterfalse, islice, repeat

from msgspec import Struct
from msgspec.structs import replace

from harness.policy._facts import Facts, ReasoningBlock

MAX_BLOCKS = 256
UNKNOWN = ""

Boundary = Callable[[str], str]


class Issuers(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One conversation's memory of its blocks."""

    by_digest: dict[str, str] = {}
    """Oldest first."""
    forgot: bool = False
    crossed: bool = False
    """Whether the conversation has ever left a state boundary."""
    since: tuple[str, str] | None = None
    """The first block since it last did, with its issuer. Every later block is from that boundary too."""
    turns: int = 0
    """The assistant turns in the last committed request."""

    def forgotten(self) -> "Issuers":
        return replace(self, by_digest={}, forgot=True) if self.by_digest else self


class Attribution(Struct, frozen=True, kw_only=True):
    issuers: Sequence[str] = ()
    """One for each block of the request."""
    new: dict[str, str] = {}
    """The blocks that appear for the first time, for a commit to remember."""


_NO_BLOCKS = Attribution()


def attribute(facts: Facts, memory: Issuers, holder: str) -> Attribution:
    if not facts.reasoning:
        return _NO_BLOCKS
    known = memory.by_digest
    digests = [block.digest for block in facts.reasoning]
    start = _first_new(digests, facts, memory)
    issuers, older = [], UNKNOWN
    for digest in digests[:start]:
        if memory.since and digest == memory.since[0]:
            older = memory.since[1]
        issuers.append(known.get(digest, older))
    recent = digests[start:]
    issuers += map(known.get, recent, repeat(holder))
    return Attribution(issuers=issuers, new=dict.fromkeys(filterfalse(known.__contains__, recent), holder))


def _first_new(digests: list[str], facts: Facts, memory: Issuers) -> int:
    """From this position on, a block that is not remembered cannot be one that was forgotten."""
    if not memory.forgot:
        return 0
    for index in reversed(range(len(digests))):
        if digests[index] in memory.by_digest:
            return index
    # Nothing here is remembered. The newest turn is the holder's only if it answers the last committed request:
    # in a history that was wound back, it is an old one.
    return len(digests) - facts.latest_reasoning if facts.assistant_turns == memory.turns + 1 else len(digests)


def foreign(
    facts: Facts, attribution: Attribution, *, model: str, crossed: bool, boundary: Boundary
) -> tuple[ReasoningBlock, ...]:
    """The blocks that `model` must not receive. One of unknown issuer stays until a boundary is crossed."""
    home = boundary(model)
    unsafe = {
        issuer for issuer in set(attribution.issuers) if (crossed if issuer == UNKNOWN else boundary(issuer) != home)
    }
    if not unsafe:
        return ()
    return tuple(
        [block for block, issuer in zip(facts.reasoning, attribution.issuers, strict=True) if issuer in unsafe]
    )


def remember(
    memory: Issuers, new: dict[str, str], *, holder: str, model: str, turns: int, boundary: Boundary
) -> Issuers:
    """The memory after a commit that takes the conversation from `holder` to `model`."""
    if holder and holder != model and boundary(holder) != boundary(model):
        return replace(_with_blocks(memory, new), crossed=True, since=None, turns=turns)
    if not (new or memory.by_digest or memory.forgot):
        return memory
    since = memory.since
    for digest, issuer in new.items():
        if since is None and issuer == holder != UNKNOWN and digest not in memory.by_digest:
            since = (digest, issuer)
    return replace(_with_blocks(memory, new), since=since, turns=turns)


def remember_late(memory: Issuers, new: dict[str, str]) -> Issuers:
    """The memory after a commit that a newer one overtook. A forgotten block must not come back as the newest."""
    return memory if memory.forgot else _with_blocks(memory, new)


def _with_blocks(memory: Issuers, new: dict[str, str]) -> Issuers:
    if not new:
        return memory
    known = memory.by_digest | {digest: issuer for digest, issuer in new.items() if digest not in memory.by_digest}
    surplus = len(known) - MAX_BLOCKS
    if surplus <= 0:
        return replace(memory, by_digest=known)
    return replace(memory, by_digest=dict(islice(known.items(), surplus, None)), forgot=True)
