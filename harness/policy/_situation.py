"""The terms that the rules speak in, worked out from a request and its record."""

from collections.abc import Mapping

from msgspec import Struct

from harness.policy._config import Config
from harness.policy._record import Record, bounded, digest, rounded
from harness.policy._request import Request, trimmed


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

    @property
    def bound(self) -> bool:
        return self.tool_loop or self.provider_bound


class Case(Struct, frozen=True, kw_only=True):
    """All that one decision depends on."""

    config: Config
    record: Record | None
    request: Request
    situation: Situation
    proposal: str
    scores: Mapping[str, float]
    now: float


def holder_key(config: Config, request: Request) -> str:
    """In conversation scope a record has only the one conversation."""
    return digest(trimmed(request.identity.conversation)) if config.scope == "session" else ""


def assess(config: Config, record: Record | None, request: Request, now: float, *, identified: bool) -> Situation:
    if record is None:
        return Situation(
            identified=identified,
            tool_loop=request.facts.tool_loop,
            provider_bound=request.provider_bound,
            turns=request.turn,
        )
    holder = record.holders.get(holder_key(config, request))
    return Situation(
        identified=identified,
        owner=record.owner,
        holder=holder.model if holder else "",
        tool_loop=request.facts.tool_loop,
        provider_bound=request.provider_bound,
        turns=max(record.turn_count, request.turn),
        switch_count=record.switch_count,
        idle=0 < config.tuning.idle_timeout_seconds <= rounded(now - record.last_seen),
        drift=bool(request.decision_name) and record.decision_name not in ("", bounded(request.decision_name)),
    )
