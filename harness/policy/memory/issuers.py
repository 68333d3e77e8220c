"""One conversation's memory of who issued its reasoning, for the blocks that no recorded response explains.

A block that appears in a request for the first time must have come from the response before it, so it is credited to
the model that gave that response, as far as `attribution.py` can tell. The commit remembers that under the block's
digest, and from then on the block keeps its issuer wherever the conversation goes.

Memory is bounded: only the newest blocks are remembered one by one. Once some are forgotten, an unfamiliar block may
be new or merely old, and its position in the request decides. Those after the last remembered block are new. Those
from the `since` mark on belong to the present boundary. Any other has an unknown issuer, and is stripped if the
conversation ever `crossed` a boundary. So forgetting may strip a block too many, but never one too few.
"""

from collections.abc import Callable, Sequence
from itertools import filterfalse, islice, repeat

from msgspec import Struct
from msgspec.structs import replace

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


class Credits(Struct, frozen=True):
    issuers: Sequence[str] = ()
    """One for each digest."""
    new: dict[str, str] = {}
    """The digests that appear for the first time, for a commit to remember."""


def credit(digests: Sequence[str], latest: int, turns: int, memory: Issuers, source: str) -> Credits:
    """The last `latest` digests are the newest turn's. What is new came from `source`."""
    known = memory.by_digest
    start = _first_new(digests, latest if turns == memory.turns + 1 else 0, memory)
    issuers, older = [], UNKNOWN
    for digest in digests[:start]:
        if memory.since and digest == memory.since[0]:
            older = memory.since[1]
        issuers.append(known.get(digest, older))
    recent = digests[start:]
    issuers += map(known.get, recent, repeat(source))
    return Credits(issuers, dict.fromkeys(filterfalse(known.__contains__, recent), source))


def _first_new(digests: Sequence[str], certainly_new: int, memory: Issuers) -> int:
    """From this position on, a block that is not remembered cannot be one that was forgotten."""
    if not memory.forgot:
        return 0
    for index in reversed(range(len(digests))):
        if digests[index] in memory.by_digest:
            return index
    # Nothing here is remembered. The newest turn is new only if it answers the last committed request: in a history
    # that was wound back, it is an old one.
    return len(digests) - certainly_new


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
