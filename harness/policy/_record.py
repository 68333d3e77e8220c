"""What is remembered under one key. Every part is bounded."""

from hashlib import blake2b
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from harness.policy._config import MAX_WINDOW
from harness.policy._issuers import Issuers

Outcome = Literal["progress", "no_progress", "regression", "provider_error", "tool_error", "missing"]

LIFETIME_SECONDS = 24 * 60 * 60
MAX_NAME_LENGTH = 200

Order = tuple[int, float, int]
"""A decision's place in time: the record version that it read, its time, and a counter in its process."""

_BEFORE_ALL: Order = (-1, 0.0, 0)


def rounded(value: float) -> float:
    """Comparisons use nine places, so that 0.1 + 0.2 ties with 0.3."""
    return round(value, 9)


def elapsed(since: float, now: float) -> float:
    """Rounded like `rounded`, at a fraction of its cost: this runs several times for each request."""
    return round((now - since) * 1e9) / 1e9


def digest(text: str) -> str:
    """A short stand-in for text of any length."""
    return blake2b(text.encode("utf-8", "surrogatepass"), digest_size=12).hexdigest()


def bounded(text: str) -> str:
    """The text itself, unless it is long. Different texts stay different."""
    return text if len(text) <= MAX_NAME_LENGTH else text[:MAX_NAME_LENGTH] + digest(text)


class Holder(Struct, frozen=True, kw_only=True):
    """The model last committed in one conversation."""

    model: str
    order: Order
    issuers: Issuers = Issuers()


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


def living(record: Record | None, now: float) -> Record | None:
    if record is None or now - record.last_seen <= LIFETIME_SECONDS:
        return record
    return None if elapsed(record.last_seen, now) > LIFETIME_SECONDS else record


def with_outcome(record: Record, outcome: Outcome, now: float) -> Record:
    return replace(record, outcomes=(*record.outcomes, (now, outcome))[-MAX_WINDOW:])
