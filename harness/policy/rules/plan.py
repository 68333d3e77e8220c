"""What a decision's model is sent, and what is needed to record its response."""

import math
from collections.abc import Container, Sequence
from itertools import compress

from msgspec import Struct

from harness.policy.identity import Identity
from harness.policy.memory.issuers import UNKNOWN
from harness.policy.memory.recorded import RECORDS_RESPONSES, Issue, stale_keys
from harness.policy.rules.binding import held_keys
from harness.policy.rules.request import STATE_HEADERS, state_headers
from harness.policy.rules.situation import Case, holder_of
from harness.policy.wire.edits import Fit
from harness.policy.wire.facts import Facts, ReasoningBlock, ReplyMarks, open_turn


class Plan(Struct, kw_only=True):
    identity: Identity
    marks: Facts
    foreign_loose: set[str]
    lookalikes: set[str]
    """The first key of each reply that is the model's own, though its loose state reads like a foreign reply's."""
    foreign_headers: tuple[str, ...]
    fit: Fit
    # What the commit writes:
    stale: list[str]
    adopted: dict[str, str]
    """The keys that no response issued, each with the model that it is taken to belong to."""
    refused: list[str]
    # What the response's record needs:
    answered: list[str]
    """The entries of the loop that the response answers."""
    is_first_record: bool
    after: str
    depth: int
    """With `after`, where the next chained block will stand."""
    heard: dict[str, Issue] = {}
    so_far: dict[str, list[str]] = {}


def plan_for(case: Case, model: str, previous: str) -> tuple[tuple[ReasoningBlock, ...], Plan]:
    """The blocks that the model must not receive, and the rest of the plan. `previous` served the turn before."""
    request, recorded, protects = case.request, case.attribution.recorded, case.request.mode == "apply"
    facts, marks, unfinished = request.facts, request.facts, open_turn(request.facts)
    open_keys = {key for reply in unfinished for key in (*reply.keys, reply.unsigned)}
    foreign, loose = _foreign(case, model, open_keys) if protects else (set(), set())
    chain = [key for key in marks.chained if key not in foreign]
    if protects and chain and (void := _void(case, chain, open_keys)):
        foreign |= void
        chain = [key for key in chain if key not in void]
    tokens, giver = state_headers(request), case.situation.issuer or previous
    givers = {name: recorded[key].model for name, key in tokens.items() if key in recorded}
    plan = Plan(
        identity=request.identity,
        marks=marks,
        foreign_loose=loose,
        lookalikes=_lookalikes(case, model, loose) if loose and not request.drops_reasoning else set(),
        foreign_headers=tuple([name for name in STATE_HEADERS if givers.get(name, giver) != model]),
        fit=_fit(case, model, unfinished, foreign) if protects else Fit(),
        stale=stale_keys(recorded, case.now),
        adopted={key: model for key in marks.uploads if key not in recorded}
        | {key: giver for key in tokens.values() if key not in recorded},
        refused=_refused(case, model) if request.drops_reasoning else [],
        answered=[
            key
            for key in (*case.attribution.last_reply, *held_keys(request))
            if key in recorded and recorded[key].is_open
        ],
        is_first_record=not (case.config.records_responses or RECORDS_RESPONSES in recorded),
        after=chain[-1] if chain else "",
        depth=len(chain),
    )
    return tuple([block for block in facts.reasoning if block.digest in foreign]) if foreign else (), plan


def _lookalikes(case: Case, model: str, foreign_loose: set[str]) -> set[str]:
    boundary, issuers = case.config.boundary, case.attribution.replies
    at_home = {issuer for issuer in set(issuers) if issuer and boundary(issuer) == boundary(model)}
    replies = zip(case.request.facts.replies, issuers, strict=True)
    own = {reply.keys[0] for reply, issuer in replies if issuer in at_home and reply.unsigned in foreign_loose}
    return own - case.refused_keys


def _refused(case: Case, model: str) -> list[str]:
    """What is known to be another boundary's was never sent, and is still good there."""
    boundary = case.config.boundary
    replies = zip(case.request.facts.replies, case.attribution.replies, strict=True)
    return [key for reply, issuer in replies if not issuer or boundary(issuer) == boundary(model) for key in reply.keys]


def _fit(case: Case, model: str, unfinished: Sequence[ReplyMarks], foreign: set[str]) -> Fit:
    boundary, settings, issuers = case.config.boundary, case.config.model(model), case.attribution.replies
    replies, home = case.request.facts.replies, boundary(model)
    callers = {issuer for reply, issuer in zip(replies, issuers, strict=True) if reply.has_calls}
    began_elsewhere = any(boundary(issuer) != home for issuer in issuers[len(issuers) - len(unfinished) :] if issuer)
    is_stripped = any(key in foreign or key in case.refused_keys for reply in unfinished for key in reply.keys)
    return Fit(
        dialect=settings.dialect,
        max_output=settings.max_output_tokens,
        has_foreign_calls=any(boundary(issuer) != home for issuer in callers),
        enters_open_turn=began_elsewhere or is_stripped or (bool(unfinished) and case.request.drops_reasoning),
    )


def _foreign(case: Case, model: str, open_keys: set[str]) -> tuple[set[str], set[str]]:
    """The digests of the blocks, and of the loose state, that the model is not sent."""
    config, facts, attribution = case.config, case.request.facts, case.attribution
    loose_replies = [reply for reply in facts.replies if reply.unsigned]
    if not (facts.reasoning or loose_replies):
        return set(), set()
    if case.request.drops_reasoning:
        return {block.digest for block in facts.reasoning}, {reply.unsigned for reply in loose_replies}
    holder, home = holder_of(config, case.record, case.request), config.boundary(model)
    crossed = holder.issuers.crossed or (bool(holder.model) and config.boundary(holder.model) != home)
    # In an outage the turn is portable, so no block is needed, and none can be shown to be safe.
    distrusts = crossed or bool(case.situation.store_error) or config.tuning.unknown_reasoning == "strip"
    # The open turn loses nothing on a guess. That a loop is handed to another boundary is none.
    is_handed_off = bool(tie := case.situation.tie) and config.boundary(tie) != home
    spared = set() if is_handed_off else open_keys

    def unsafe(keys: list[str], issuers: Sequence[str]) -> set[str]:
        known = {issuer: config.boundary(issuer) != home for issuer in set(issuers)} | {UNKNOWN: False}
        found = set(compress(keys, map(known.__getitem__, issuers)))
        if distrusts and UNKNOWN in issuers:
            found |= {key for key, issuer in zip(keys, issuers, strict=True) if issuer == UNKNOWN} - spared
        return found

    blocks = unsafe([block.digest for block in facts.reasoning], attribution.blocks.issuers)
    loose = unsafe([reply.unsigned for reply in loose_replies], attribution.loose.issuers)
    # A model whose dialect is not known may be one that refuses a call without its reasoning.
    if loose and config.model(model).dialect is None:
        pairs = zip(loose_replies, attribution.loose.issuers, strict=True)
        loose -= {reply.unsigned for reply, issuer in pairs if reply.needs_unsigned and issuer == UNKNOWN}
    if refused := case.refused_keys:
        blocks |= {block.digest for block in facts.reasoning if block.digest in refused}
        loose |= {
            reply.unsigned for reply in loose_replies if reply.has_signature and not refused.isdisjoint(reply.keys)
        }
    return blocks, loose


def _void(case: Case, chain: Sequence[str], open_keys: Container[str]) -> set[str]:
    """The blocks that would void a later one, because it was made without them, and those that are void themselves."""
    recorded, is_compacted = case.attribution.recorded, case.request.facts.is_compacted
    # Only some models tie a block to the history before it, and a refusal shows that this one does.
    checks_history = bool(case.refused_keys)
    if checks_history and is_compacted:
        return set(chain)
    void: set[str] = set()
    room, wanted, follows_a_guess = math.inf, None, False
    for key in reversed(chain):
        issue, is_open = recorded.get(key), key in open_keys
        answered_less = bool(issue and issue.compacted) and (checks_history or not is_open)
        breaks_the_chain = room <= 0 or wanted not in (None, key)
        if breaks_the_chain or answered_less or (follows_a_guess and not is_open):
            void.add(key)
        elif issue and issue.model:
            room, wanted, follows_a_guess = min(room - 1, issue.depth), issue.after, False
        else:
            # It may have been made in an outage, when no earlier block was sent.
            room, wanted, follows_a_guess = room - 1, None, is_open and case.records_responses
    return void
