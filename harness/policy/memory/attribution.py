"""Who issued the state in a request.

A call, a signature or a stored id does not name the model that made it. The response that held it does, if the router
recorded that. This needs no ids, and survives forks, rewinds and restarts of a conversation. Whatever came in the same
reply has the same issuer. For reasoning that no recorded response explains, `inference.py` may fill the gaps.

The answer is used twice. What binds the request (an open loop, or state that a server holds) decides where it may go.
What can be removed (reasoning, and ids) decides what that model is sent.
"""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from harness.policy.config import Config
from harness.policy.identity import Identity, ids_digest
from harness.policy.memory.inference import Credits, infer, infers
from harness.policy.memory.issues import Issue
from harness.policy.memory.record import UNKNOWN, Holder
from harness.policy.wire.facts import Facts
from harness.policy.wire.marking import tie_breakers


class Attribution(Struct, frozen=True, kw_only=True):
    continued: str = UNKNOWN
    """The model that served the committed request which this history continues."""
    replies: Sequence[str] = ()
    """The recorded issuer of each reply."""
    last_reply: Sequence[str] = ()
    """The keys under which the last reply is looked up."""
    blocks: Credits = Credits()
    """The issuers of the signed reasoning."""
    unsigned: Credits = Credits()
    """The issuers of the replies that have unsigned reasoning."""


def attribute(
    config: Config,
    facts: Facts,
    identity: Identity,
    holder: Holder,
    issues: Mapping[str, Issue],
    *,
    records_responses: bool,
) -> Attribution:
    continued = holder.prefixes.model_of(facts.prefix_hashes)
    if not (facts.replies or facts.reasoning):
        return Attribution(continued=continued)
    replies = [_first_issuer(reply.keys, issues) for reply in facts.replies]
    short_keys = short_call_keys(facts, identity)
    if short_keys:
        own_keys = short_keys[:2] if ids_digest(identity) else []
        of_lookalike = _first_issuer(short_keys, issues) or replies[-1]
        replies[-1] = _issuer_of_short_call(_first_issuer(own_keys, issues), of_lookalike, continued)

    of_blocks = _issuers_of_blocks(facts, replies, issues)
    of_unsigned = [issuer for reply, issuer in zip(facts.replies, replies, strict=True) if reply.unsigned]
    if infers(config, records_responses):
        blocks, unsigned = infer(config, facts, holder, of_blocks, of_unsigned)
    else:
        blocks = Credits(of_blocks)
        unsigned = Credits(of_unsigned)
    last_reply = [*short_keys, *facts.replies[-1].keys] if facts.replies else []
    return Attribution(continued=continued, replies=replies, last_reply=last_reply, blocks=blocks, unsigned=unsigned)


def short_call_keys(facts: Facts, identity: Identity) -> list[str]:
    """The keys of a last reply that only a short call id marks, such as `call_0`. The most telling come first."""
    if not facts.short_call:
        return []
    call_key, system_hash = facts.short_call
    return tie_breakers(call_key, ids_digest(identity), system_hash)


def _issuer_of_short_call(under_own_ids: str, of_lookalike: str, continued: str) -> str:
    """What the same ids were answered, or asked, says more than what a conversation that looks alike was."""
    if under_own_ids:
        return under_own_ids
    if not of_lookalike:
        return UNKNOWN
    return continued or of_lookalike


def _issuers_of_blocks(facts: Facts, replies: Sequence[str], issues: Mapping[str, Issue]) -> list[str]:
    """A block that was not recorded itself has the issuer of its reply."""
    digests = [block.digest for block in facts.reasoning]
    issuers = [issue.model if issue else UNKNOWN for issue in map(issues.get, digests)]
    if all(issuers):
        return issuers
    of_reply = {key: issuer for reply, issuer in zip(facts.replies, replies, strict=True) for key in reply.keys}
    return [issuer or of_reply.get(digest, UNKNOWN) for digest, issuer in zip(digests, issuers, strict=True)]


def _first_issuer(keys: Iterable[str], issues: Mapping[str, Issue]) -> str:
    for key in keys:
        if (issue := issues.get(key)) and issue.model:
            return issue.model
    return UNKNOWN
