"""The terms that the rules speak in, worked out from a request and its snapshot."""

from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from harness.policy.config import Config
from harness.policy.identity import bounded
from harness.policy.memory.attribution import Attribution, attribute
from harness.policy.memory.record import Holder, elapsed, holder_in, holder_key
from harness.policy.rules.binding import bind
from harness.policy.rules.eligibility import Pool
from harness.policy.rules.request import Request
from harness.policy.rules.snapshot import Snapshot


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
    """The model that issued what binds the request. There are several where its parts need different boundaries."""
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
    """All that a rule may look at."""

    config: Config
    request: Request
    snapshot: Snapshot
    now: float
    situation: Situation
    attribution: Attribution
    pool: Pool
    proposal: str
    """The router's, or the best of the rest where that one cannot be chosen. It is empty when nothing is left."""
    scores: Mapping[str, float]
    short_of_quota: tuple[str, ...] = ()


def holder_of(config: Config, snapshot: Snapshot, request: Request) -> Holder:
    return holder_in(snapshot.record, holder_key(config, request.identity))


def assess(config: Config, request: Request, snapshot: Snapshot, now: float) -> tuple[Situation, Attribution]:
    facts = request.facts
    record = snapshot.record
    holder = holder_of(config, snapshot, request)
    attribution = attribute(
        config, facts, request.identity, holder, snapshot.issues, records_responses=snapshot.records_responses
    )
    # State that a parent hands to a new sub-agent is taken to be from the parent's model.
    is_from_parent = record is None and facts.held
    last_model = snapshot.inheritance.parent_model if is_from_parent else holder.model
    binding = bind(config, request, snapshot, attribution, last_model)
    situation = Situation(
        identified=snapshot.record_key is not None,
        tool_loop=facts.tool_loop,
        provider_bound=binding.provider_bound,
        issuers=binding.issuers,
        is_guess=binding.is_guess,
        has_no_evidence=binding.has_no_evidence,
        turns=request.turn,
        store_error=snapshot.error,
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
