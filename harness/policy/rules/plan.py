"""What a decision's model is sent, and what is needed to record its response."""

import math
from collections.abc import Mapping, Sequence
from itertools import compress

from msgspec import Struct

from harness.policy.config import Dialect
from harness.policy.identity import trimmed
from harness.policy.memory.issuers import UNKNOWN
from harness.policy.memory.recorded import Issue, stale_keys
from harness.policy.rules.situation import Case, holder_of
from harness.policy.wire.facts import Marks, ReasoningBlock


class Plan(Struct, kw_only=True):
    tenant: str
    foreign_loose: set[str]
    dialect: Dialect | None
    """None also where every call in the history is the model's own, and so needs no change."""
    stale: list[str]
    uploads: list[str]
    marks: Marks
    after: str
    depth: int
    """With `after`, where the next chained block will stand."""
    heard: set[str] = set()
    so_far: dict[str, list[str]] = {}


def plan_for(case: Case, model: str) -> tuple[tuple[ReasoningBlock, ...], Plan]:
    """The blocks that the model must not receive, and the rest of the plan."""
    facts, marks, recorded = case.request.facts, case.request.facts._marks, case.attribution.recorded
    protects = case.request.mode == "apply"
    foreign, loose = _foreign(case, model) if protects else (set(), set())
    chain = [key for key in marks.chained if key not in foreign]
    if protects and (void := _void(chain, recorded)):
        foreign |= void
        chain = [key for key in chain if key not in void]
    home = case.config.boundary(model)
    callers = {issuer for reply, issuer in zip(marks.replies, case.attribution.replies, strict=True) if reply.has_calls}
    adapts = protects and any(case.config.boundary(issuer) != home for issuer in callers)
    plan = Plan(
        tenant=trimmed(case.request.identity.tenant),
        foreign_loose=loose,
        dialect=case.config.model(model).dialect if adapts else None,
        stale=stale_keys(recorded, case.now),
        uploads=[key for key in marks.uploads if key not in recorded],
        marks=marks,
        after="".join(chain[-1:]),
        depth=len(chain),
    )
    return tuple([block for block in facts.reasoning if block.digest in foreign]) if foreign else (), plan


def _foreign(case: Case, model: str) -> tuple[set[str], set[str]]:
    """The digests of the blocks, and of the loose state, that are not known to be safe for the model."""
    config, facts, attribution = case.config, case.request.facts, case.attribution
    holder, home = holder_of(config, case.record, case.request), config.boundary(model)
    crossed = holder.issuers.crossed or (bool(holder.model) and config.boundary(holder.model) != home)
    # In an outage the turn is portable, so no block is needed, and none can be shown to be safe.
    distrusts = crossed or bool(case.situation.store_error) or config.tuning.unknown_reasoning == "strip"

    def unsafe(issuers: Sequence[str]) -> list[bool]:
        verdicts = {one: distrusts if one == UNKNOWN else config.boundary(one) != home for one in set(issuers)}
        return list(map(verdicts.__getitem__, issuers))

    blocks = {block.digest for block in compress(facts.reasoning, unsafe(attribution.blocks.issuers))}
    replies, issuers = [reply for reply in facts._marks.replies if reply.loose], attribution.loose.issuers
    # A model whose dialect is not known may be one that refuses a call without its reasoning.
    may_need = config.model(model).dialect is None
    candidates = compress(zip(replies, issuers, strict=True), unsafe(issuers))
    return blocks, {reply.loose for reply, issuer in candidates if issuer or not (reply.needs_loose and may_need)}


def _void(chain: Sequence[str], recorded: Mapping[str, Issue]) -> set[str]:
    """The blocks that would void a later one, because it was made without them, and those that are void themselves."""
    void: set[str] = set()
    room, wanted = math.inf, None
    for key in reversed(chain):
        issue = recorded.get(key)
        if room <= 0 or wanted not in (None, key) or (issue and issue.compacted):
            void.add(key)
        elif issue and issue.model:
            room, wanted = min(room - 1, issue.depth), issue.after
        else:
            room, wanted = room - 1, None
    return void
