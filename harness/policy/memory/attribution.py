"""Who issued the state in a request.

A call, a signature or a stored id does not name the model that made it. Three sources can, and the first wins.

1. The response that held it, if the router recorded that. This needs no ids, and survives forks, rewinds and restarts
   of a conversation. Whatever came in the same reply has the same issuer.
2. The committed request that this history continues. A title call or a sub-agent shares the ids, but not the history,
   so a fingerprint of what was said tells their threads apart.
3. The conversation's holder, which is the model that was last committed under the ids. This is only a guess. After an
   outage it can be wrong, so `unknown_reasoning: strip` does not trust it with reasoning.

What the last two say of a block is remembered with the conversation. A router that records responses has
missed one only in an outage or by forgetting, and then the second source can be wrong too: the same request may have
been answered twice. So under `strip` it trusts the first alone with reasoning, and it does not lock a loop to a
holder whose last committed request that loop does not continue.

The answer is used twice. What binds the request (an open loop, or state that a server holds) decides where it may go.
What can be removed (reasoning, and ids) decides what that model is sent.
"""

from collections.abc import Mapping, Sequence
from itertools import compress

from msgspec import Struct

from harness.policy.config import Config
from harness.policy.memory.issuers import UNKNOWN, Credits, Issuers, credit
from harness.policy.memory.record import Holder
from harness.policy.memory.recorded import Issue
from harness.policy.wire.facts import Facts
from harness.policy.wire.marking import tie_breakers


class Attribution(Struct, frozen=True, kw_only=True):
    recorded: Mapping[str, Issue] = {}
    replies: Sequence[str] = ()
    """The recorded issuer of each reply."""
    last_reply: Sequence[str] = ()
    """The keys under which the last reply is looked up."""
    continued: str = UNKNOWN
    blocks: Credits = Credits()
    loose: Credits = Credits()
    """For the replies that have loose state."""


def attribute(
    config: Config,
    facts: Facts,
    holder: Holder,
    recorded: Mapping[str, Issue],
    *,
    ids: str = "",
    records_responses: bool = False,
) -> Attribution:
    marks = facts
    continued = holder.threads.continued(marks.prefix_hashes)
    if not (marks.replies or facts.reasoning):
        return Attribution(recorded=recorded, continued=continued)
    replies = [_first_known(reply.keys, recorded) for reply in marks.replies]
    telling = telling_keys(facts, ids)
    if telling:
        # What the same ids were answered, or asked, says more than what a conversation that looks alike was.
        by_ids = _first_known(telling[:2], recorded) if ids else UNKNOWN
        alike = _first_known(telling, recorded) or replies[-1]
        replies[-1] = by_ids or ((continued or alike) if alike else UNKNOWN)
    source = continued or (holder.model if config.tuning.unknown_reasoning == "keep" else UNKNOWN)
    infers = not (records_responses and config.tuning.unknown_reasoning == "strip")

    digests = [block.digest for block in facts.reasoning]
    sure = [issue.model if issue else UNKNOWN for issue in map(recorded.get, digests)]
    if not all(sure):
        siblings = {key: issuer for reply, issuer in zip(marks.replies, replies, strict=True) for key in reply.keys}
        sure = [issuer or siblings.get(key, UNKNOWN) for key, issuer in zip(digests, sure, strict=True)]
    stored = _as_stored(digests, marks.respelled, holder.issuers) if marks.respelled else digests
    blocks = (
        _overlaid(sure, stored, facts.latest_reasoning, facts.assistant_turns, holder.issuers, source)
        if infers
        else Credits(sure)
    )

    loose = [reply.unsigned for reply in marks.replies]
    keys, sure = list(filter(None, loose)), list(compress(replies, loose))
    latest = int(any(loose[-1:]))
    return Attribution(
        recorded=recorded,
        replies=replies,
        last_reply=[*telling, *marks.replies[-1].keys] if marks.replies else (),
        continued=continued,
        blocks=blocks,
        loose=_overlaid(sure, keys, latest, facts.assistant_turns, holder.loose, source) if infers else Credits(sure),
    )


def telling_keys(facts: Facts, ids: str) -> list[str]:
    """For a last reply that only a short call id marks."""
    if not facts.short_call:
        return []
    call_key, backdrop = facts.short_call
    return tie_breakers(call_key, ids, backdrop)


def _first_known(keys: list[str], recorded: Mapping[str, Issue]) -> str:
    for key in keys:
        if (issue := recorded.get(key)) and issue.model:
            return issue.model
    return UNKNOWN


def _as_stored(digests: list[str], respelled: Mapping[str, str], memory: Issuers) -> list[str]:
    """The first release remembered a seal as the client had spelled it."""
    known, since = memory.by_digest, memory.since and memory.since[0]
    return [old if (old := respelled.get(key, key)) in known or old == since else key for key in digests]


def _overlaid(sure: list[str], digests: list[str], latest: int, turns: int, memory: Issuers, source: str) -> Credits:
    if all(sure):
        return Credits(sure)
    inferred = credit(digests, latest, turns, memory, source)
    return Credits(
        [known or guess for known, guess in zip(sure, inferred.issuers, strict=True)],
        {key: source for key, known in zip(digests, sure, strict=True) if not known and key in inferred.new},
    )
