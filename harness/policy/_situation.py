"""The terms that the rules speak in, worked out from a request and its record."""

from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from harness.policy._config import Config
from harness.policy._issuers import UNKNOWN, Attribution, Issuers, attribute
from harness.policy._record import Holder, Record, bounded, digest, elapsed
from harness.policy._request import Request, trimmed

_NOBODY = Holder(model=UNKNOWN, order=(0, 0.0, 0))
_PERHAPS_EVICTED = replace(_NOBODY, issuers=Issuers(crossed=True))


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
    drift: bool = False
    store_error: str = ""
    """Why the record could not be read, if it could not."""

    @property
    def bound(self) -> bool:
        return self.tool_loop or self.provider_bound


class Case(Struct, frozen=True, kw_only=True):
    """All that one decision depends on."""

    config: Config
    record: Record | None
    request: Request
    situation: Situation
    attribution: Attribution
    proposal: str
    scores: Mapping[str, float]
    now: float


def holder_key(config: Config, request: Request) -> str:
    """In conversation scope a record has only the one conversation."""
    return digest(trimmed(request.identity.conversation)) if config.scope == "session" else ""


def holder_of(config: Config, record: Record | None, request: Request) -> Holder:
    return (record.holders.get(holder_key(config, request)) or stranger(record)) if record else _NOBODY


def stranger(record: Record) -> Holder:
    """Stands in for a conversation that the record lacks. An evicted one may hold any past owner's reasoning."""
    return _PERHAPS_EVICTED if record.forgot_holders and record.switch_count else _NOBODY


def assess(
    config: Config, record: Record | None, request: Request, now: float, *, identified: bool, store_error: str = ""
) -> tuple[Situation, Attribution]:
    holder = holder_of(config, record, request)
    attribution = attribute(request.facts, holder.issuers, holder.model)
    provider_bound = request.provider_bound
    if config.tuning.reasoning_state == "hold" and attribution.issuers and not provider_bound:
        boundaries = [config.boundary(issuer) for issuer in set(attribution.issuers) if issuer != UNKNOWN]
        # Without the record, any block may be the holder's.
        provider_bound = bool(store_error) or config.boundary(holder.model) in boundaries
    situation = Situation(
        identified=identified,
        tool_loop=request.facts.tool_loop,
        provider_bound=provider_bound,
        turns=request.turn,
        store_error=store_error,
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
