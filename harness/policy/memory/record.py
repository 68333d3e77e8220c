"""The record of a conversation, or of a session in session scope. Every part of it is bounded."""

from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from harness.policy.config import MAX_WINDOW, Config
from harness.policy.identity import Identity, digest, trimmed
from harness.policy.memory.prefixes import Prefixes

Outcome = Literal["progress", "no_progress", "regression", "provider_error", "tool_error", "missing"]

LIFETIME_SECONDS = 24 * 60 * 60
UNKNOWN = ""
"""Stands for a model that is not known."""

Order = tuple[int, float, int]
"""A decision's place in time: the record version that it read, its time, and a counter in its process."""

_BEFORE_ALL: Order = (-1, 0.0, 0)


def rounded(value: float) -> float:
    """Comparisons use nine places, so that 0.1 + 0.2 ties with 0.3."""
    return round(value, 9)


def elapsed(since: float, now: float) -> float:
    return rounded(now - since)


class Limits(Struct, frozen=True, omit_defaults=True):
    """The constraints that a delegate inherits."""

    allowed: tuple[str, ...] | None = None
    unsafe: tuple[str, ...] = ()
    regions: tuple[str, ...] | None = None

    def __and__(self, other: "Limits") -> "Limits":
        unsafe = tuple(dict.fromkeys(self.unsafe + other.unsafe))
        return Limits(_in_both(self.allowed, other.allowed), unsafe, _in_both(self.regions, other.regions))


NO_LIMITS = Limits()


def _in_both(one: tuple[str, ...] | None, other: tuple[str, ...] | None) -> tuple[str, ...] | None:
    if one is None or other is None:
        return other if one is None else one
    return tuple([name for name in one if name in other])


class Issuers(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Who is taken to have issued one conversation's reasoning. `inference.py` keeps it, and explains it."""

    by_digest: dict[str, str] = {}
    """Oldest first."""
    forgot: bool = False
    crossed: bool = False
    """Whether the conversation has ever left a state boundary."""
    since: tuple[str, str] | None = None
    """The first block since it last did, with its issuer. Every later block is from that boundary too."""
    turns: int = 0
    """The assistant turns in the last committed request."""


class Holder(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The model last committed in one conversation."""

    model: str
    order: Order
    issuers: Issuers = Issuers()
    unsigned: Issuers = field(default=Issuers(), name="loose")
    """The same, for the replies that have unsigned reasoning."""
    prefixes: Prefixes = field(default=Prefixes(), name="threads")
    limits: Limits = NO_LIMITS
    """The limits of its last turn, with those that it inherited. Its delegates inherit them in turn."""
    inherited: Limits = NO_LIMITS
    """The inherited ones alone, for when the parent's record is gone."""
    roles: dict[str, str] = {}
    """For each model, the role under which it last served here."""


NOBODY = Holder(model=UNKNOWN, order=(0, 0.0, 0))
_PERHAPS_EVICTED = replace(NOBODY, issuers=Issuers(crossed=True))


class Record(Struct, frozen=True, kw_only=True, tag_field="format", tag="session.v1"):
    """Stores keep this as JSON across releases. Add fields with defaults; any other change needs a new format."""

    epoch: int
    """Tells this record from an earlier one under the same key, whose versions mean nothing here."""
    owner: str
    last_seen: float
    version: int = 0
    order: Order = _BEFORE_ALL
    holders: dict[str, Holder] = {}
    """By the digest of the conversation id, least recently committed first."""
    forgot_holders: bool = False
    turn_count: int = 0
    switch_count: int = 0
    switch_times: tuple[float, ...] = ()
    decision_name: str = ""
    outcomes: tuple[tuple[float, Outcome], ...] = ()
    recent_commits: tuple[int, ...] = ()
    failures: dict[str, float] = {}
    """The models that are cooling down, and when each failed."""
    tenant: str = ""
    """The digest of the tenant's name."""


def holder_key(config: Config, identity: Identity) -> str:
    """In conversation scope a record has only the one conversation."""
    return digest(trimmed(identity.conversation)) if config.scope == "session" else ""


def living(record: Record | None, now: float) -> Record | None:
    return record if record and elapsed(record.last_seen, now) <= LIFETIME_SECONDS else None


def with_outcome(record: Record, outcome: Outcome, now: float) -> Record:
    return replace(record, outcomes=(*record.outcomes, (now, outcome))[-MAX_WINDOW:])


def cooling_down(config: Config, record: Record | None, now: float) -> dict[str, float]:
    """The models that this conversation avoids, and when each failed it."""
    if not (record and record.failures):
        return {}
    seconds = config.tuning.failure_cooldown_seconds
    return {model: at for model, at in record.failures.items() if max(elapsed(at, now), 0) < seconds}


def holder_in(record: Record | None, key: str) -> Holder:
    """Where the record lacks the conversation, it may have been evicted with any past owner's reasoning."""
    if record is None:
        return NOBODY
    if holder := record.holders.get(key):
        return holder
    return _PERHAPS_EVICTED if record.forgot_holders and record.switch_count else NOBODY
