"""Infers who issued a conversation's reasoning, where no recorded response says so.

It serves the routers that record no responses, and those that set `unknown_reasoning: keep`. A router that does record
has missed a response only in an outage or by forgetting. Inference can then be wrong, since the same request may have
been answered twice, so under `strip` such a router goes without it.

A block that appears in a request for the first time must have come from the response before it. So it is credited to
the model that served the request which this history continues, or else, under `keep`, to the conversation's holder.
The commit remembers that under the block's digest, and from then on the block keeps its issuer.

Memory is bounded: only the newest blocks are remembered one by one. Once some are forgotten, an unfamiliar block may
be new or merely old, and its position in the request decides. Those after the last remembered block are new. Those
from the `since` mark on belong to the present boundary. Any other has an unknown issuer, and is stripped if the
conversation ever `crossed` a boundary. So forgetting may strip a block too many, but never one too few.
"""

from collections.abc import Mapping, Sequence
from itertools import filterfalse, islice

from msgspec import Struct
from msgspec.structs import replace

from harness.policy.config import Config
from harness.policy.memory.record import UNKNOWN, Holder, Issuers
from harness.policy.wire.facts import Facts

MAX_BLOCKS = 256
MAX_BLOCKS_IN_RECORD = 2048
MAX_UNSIGNED_IN_RECORD = 512


class Credits(Struct, frozen=True):
    issuers: Sequence[str] = ()
    """The issuer of each block, or of each reply that has unsigned reasoning."""
    new: dict[str, str] = {}
    """The issuers that were inferred for the first time, by digest, for a commit to remember."""


def infers(config: Config, records_responses: bool) -> bool:
    return not records_responses or config.tuning.unknown_reasoning == "keep"


def infer(
    config: Config, facts: Facts, holder: Holder, of_blocks: Sequence[str], of_unsigned: Sequence[str]
) -> tuple[Credits, Credits]:
    """Fills the gaps in the recorded issuers of the signed blocks, and of the replies with unsigned reasoning."""
    source = holder.prefixes.model_of(facts.prefix_hashes)
    if not source and config.tuning.unknown_reasoning == "keep":
        source = holder.model
    blocks = _as_stored([block.digest for block in facts.reasoning], facts.respelled, holder.issuers)
    unsigned = [reply.unsigned for reply in facts.replies if reply.unsigned]
    newest_unsigned = 1 if facts.replies and facts.replies[-1].unsigned else 0
    return (
        _completed(of_blocks, blocks, facts.latest_reasoning, facts.assistant_turns, holder.issuers, source),
        _completed(of_unsigned, unsigned, newest_unsigned, facts.assistant_turns, holder.unsigned, source),
    )


def infer_blindly(config: Config, facts: Facts, holder: Holder) -> tuple[Credits, Credits]:
    """For the commit of a decision that could read nothing from the store."""
    of_unsigned = [UNKNOWN for reply in facts.replies if reply.unsigned]
    return infer(config, facts, holder, [UNKNOWN] * len(facts.reasoning), of_unsigned)


def would_have_crossed(config: Config, holder: Holder, model: str) -> bool:
    """Whether the conversation has been in another boundary than the model's, as far as its record knows."""
    return holder.issuers.crossed or _crosses(config, holder.model, model)


def remember(
    config: Config, holder: Holder, model: str, turns: int, blocks: dict[str, str], unsigned: dict[str, str]
) -> Holder:
    """The holder's memory after a commit that takes the conversation to `model`, with these new issuers."""

    def after(memory: Issuers, new: dict[str, str]) -> Issuers:
        if _crosses(config, holder.model, model):
            return replace(_with_blocks(memory, new), crossed=True, since=None, turns=turns)
        if not (new or memory.by_digest or memory.forgot):
            return memory
        since = memory.since or _first_of(holder.model, new, memory)
        return replace(_with_blocks(memory, new), since=since, turns=turns)

    return replace(holder, issuers=after(holder.issuers, blocks), unsigned=after(holder.unsigned, unsigned))


def remember_late(holder: Holder, blocks: dict[str, str], unsigned: dict[str, str]) -> Holder:
    """The same, for a commit that a newer one overtook. A forgotten block must not come back as the newest."""

    def after(memory: Issuers, new: dict[str, str]) -> Issuers:
        return memory if memory.forgot else _with_blocks(memory, new)

    return replace(holder, issuers=after(holder.issuers, blocks), unsigned=after(holder.unsigned, unsigned))


def trim(holders: dict[str, Holder]) -> None:
    """A session's conversations share one allowance for each memory, and the least recent lose theirs first."""
    blocks = unsigned = 0
    for conversation, holder in reversed(holders.items()):
        blocks += len(holder.issuers.by_digest)
        unsigned += len(holder.unsigned.by_digest)
        if blocks > MAX_BLOCKS_IN_RECORD:
            holder = replace(holder, issuers=_forgotten(holder.issuers))
        if unsigned > MAX_UNSIGNED_IN_RECORD:
            holder = replace(holder, unsigned=_forgotten(holder.unsigned))
        holders[conversation] = holder


def _completed(
    recorded: Sequence[str], digests: list[str], newest: int, turns: int, memory: Issuers, source: str
) -> Credits:
    """The last `newest` digests are those of the newest turn. What is new came from `source`."""
    if all(recorded):
        return Credits(recorded)
    answers_last_commit = turns == memory.turns + 1
    start = _first_new(digests, newest if answers_last_commit else 0, memory)
    known = memory.by_digest
    inferred = _older_issuers(digests[:start], memory) + [known.get(digest, source) for digest in digests[start:]]
    new = set(filterfalse(known.__contains__, digests[start:]))
    return Credits(
        [issuer or guess for issuer, guess in zip(recorded, inferred, strict=True)],
        {digest: source for digest, issuer in zip(digests, recorded, strict=True) if not issuer and digest in new},
    )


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


def _older_issuers(digests: Sequence[str], memory: Issuers) -> list[str]:
    issuers = []
    of_forgotten = UNKNOWN
    for digest in digests:
        if memory.since and digest == memory.since[0]:
            of_forgotten = memory.since[1]
        issuers.append(memory.by_digest.get(digest, of_forgotten))
    return issuers


def _as_stored(digests: list[str], respelled: Mapping[str, str], memory: Issuers) -> list[str]:
    """The first release remembered a signature as the client had spelled it."""
    if not respelled:
        return digests
    known = {*memory.by_digest, *(memory.since or ())[:1]}
    return [respelled[digest] if respelled.get(digest) in known else digest for digest in digests]


def _crosses(config: Config, holder: str, model: str) -> bool:
    return bool(holder) and config.boundary(holder) != config.boundary(model)


def _first_of(issuer: str, new: dict[str, str], memory: Issuers) -> tuple[str, str] | None:
    """The first new block of that issuer's, as a `since` mark."""
    own = (digest for digest, model in new.items() if model == issuer and digest not in memory.by_digest)
    first = next(own, None)
    return (first, issuer) if first is not None and issuer != UNKNOWN else None


def _with_blocks(memory: Issuers, new: dict[str, str]) -> Issuers:
    if not new:
        return memory
    known = memory.by_digest | {digest: issuer for digest, issuer in new.items() if digest not in memory.by_digest}
    surplus = len(known) - MAX_BLOCKS
    if surplus <= 0:
        return replace(memory, by_digest=known)
    return replace(memory, by_digest=dict(islice(known.items(), surplus, None)), forgot=True)


def _forgotten(memory: Issuers) -> Issuers:
    return replace(memory, by_digest={}, forgot=True) if memory.by_digest else memory
