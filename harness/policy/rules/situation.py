"""The terms that the rules speak in, worked out from a request and its record."""

from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from harness.policy.config import Config
from harness.policy.identity import bounded, ids_digest
from harness.policy.memory.attribution import Attribution, attribute
from harness.policy.memory.inheritance import NO_INHERITANCE, Inheritance
from harness.policy.memory.issuers import UNKNOWN
from harness.policy.memory.record import NOBODY, Holder, Record, elapsed, holder_key, stranger
from harness.policy.memory.recorded import Issue
from harness.policy.rules.binding import bind
from harness.policy.rules.eligibility import Pool
from harness.policy.rules.request import Request


class Situation(Struct, frozen=True, kw_only=True):
    """Where a conversation stands when its request arrives. A model that is not known is the empty string."""

    identified: bool
    owner: str = ""
    """The model last committed under the key."""
    holder: str = ""
    """The model last committed in this conversation."""
    tool_loop: bool
    provider_bound: bool
    turns: int
    switch_count: int = 0
    idle: bool = False
    """Whether the owner has been unseen for `idle_timeout_seconds`."""
    drift: bool = False
    """Whether the decision name has changed."""
    store_error: str = ""
    """Why the record could not be read, if it could not."""
    issuers: tuple[str, ...] = ()
    """Of a bound request: the model that issued what binds it. Several, where its parts need different boundaries."""
    is_guess: bool = False
    """Whether it holds state that no recorded response issued, so that a refusal may lead to another model."""
    has_no_evidence: bool = False
    """Whether not even the owner is a guess at that: the store missed the turn, or the guess was refused."""

    @property
    def bound(self) -> bool:
        return self.tool_loop or self.provider_bound

    @property
    def issuer(self) -> str:
        """The first of `issuers`, if there is any."""
        return self.issuers[0] if self.issuers else ""

    @property
    def tie(self) -> str:
        """The model that a bound request belongs to, as far as is known."""
        if not self.bound or self.has_no_evidence:
            return ""
        return self.issuer or self.holder or self.owner


class Case(Struct, frozen=True, kw_only=True):
    """All that one decision depends on."""

    config: Config
    record: Record | None
    request: Request
    situation: Situation
    attribution: Attribution
    pool: Pool
    proposal: str
    """The router's, or the best of the rest where that one cannot be chosen. Empty when nothing is left."""
    scores: Mapping[str, float]
    now: float
    records_responses: bool = False
    inheritance: Inheritance = NO_INHERITANCE
    refused_keys: frozenset[str] = frozenset()
    """Of what an earlier request had to go without."""


def holder_of(config: Config, record: Record | None, request: Request) -> Holder:
    return (record.holders.get(holder_key(config, request.identity)) or stranger(record)) if record else NOBODY


class Memory(Struct, frozen=True):
    """What the store had for one request."""

    record: Record | None = None
    recorded: Mapping[str, Issue] = {}
    inheritance: Inheritance = NO_INHERITANCE
    error: str = ""
    records_responses: bool = False
    """Whether this router does, so that a response which is not in `recorded` was missed or forgotten."""


def assess(
    config: Config, memory: Memory, request: Request, now: float, *, identified: bool
) -> tuple[Situation, Attribution]:
    record = memory.record
    holder = holder_of(config, record, request)
    records, ids = memory.records_responses, ids_digest(request.identity) if request.facts.short_call else ""
    attribution = attribute(config, request.facts, holder, memory.recorded, ids=ids, records_responses=records)
    handed_by = memory.inheritance.parent_model if record is None and request.facts.held else UNKNOWN
    binding = bind(
        config, request, attribution, holder.model or handed_by, is_blind=bool(memory.error), records=records
    )
    situation = Situation(
        identified=identified,
        tool_loop=request.facts.tool_loop,
        provider_bound=binding.provider_bound,
        issuers=binding.issuers,
        is_guess=binding.is_guess,
        has_no_evidence=binding.has_no_evidence,
        turns=request.turn,
        store_error=memory.error,
    )
    if record is not None:
        situation = replace(
            situation,
            owner=record.owner,
            holder=holder.model,
            turns=max(record.turn_count, situation.turns),
            switch_count=record.switch_count,
            idle=0 < config.tuning.idle_timeout_seconds <= elapsed(record.last_seen, now),
            drift=bool(request.decision_name) and record.decision_name not in ("", bounded(request.decision_name)),
        )
    return situation, attribution
