"""What is remembered under one key, and how a commit changes it. Every part is bounded."""

from hashlib import blake2b
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from harness.policy._config import MAX_WINDOW

Outcome = Literal["progress", "no_progress", "regression", "provider_error", "tool_error", "missing"]

LIFETIME_SECONDS = 24 * 60 * 60
MAX_HOLDERS = 256
MAX_NAME_LENGTH = 200
MAX_RECENT_COMMITS = 32

Order = tuple[int, float, int]
"""A decision's place in time: the record version that it read, its time, and a counter in its process."""

_BEFORE_ALL: Order = (-1, 0.0, 0)


def rounded(value: float) -> float:
    """Comparisons use nine places, so that 0.1 + 0.2 ties with 0.3."""
    return round(value, 9)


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


class Record(Struct, frozen=True, kw_only=True):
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


class Ticket(Struct, kw_only=True):
    """What a decision writes if it is committed."""

    id: int
    key: str
    epoch: int | None
    order: Order
    conversation: str
    model: str
    takes_ownership: bool
    decision_name: str
    turn_index: int
    committed_to: int | None = None
    """The epoch of the record that took the commit. It outlasts `recent_commits`, but only in this process."""


def living(record: Record | None, now: float) -> Record | None:
    if record is None or rounded(now - record.last_seen) > LIFETIME_SECONDS:
        return None
    return record


def has_commit(record: Record, ticket: Ticket) -> bool:
    return ticket.committed_to == record.epoch or ticket.id in record.recent_commits


def with_commit(record: Record | None, ticket: Ticket, now: float) -> Record | None:
    """The record after the commit, or None if it already has it."""
    if record is None:
        record = Record(epoch=ticket.id, owner=ticket.model, last_seen=now)
    elif has_commit(record, ticket):
        return None
    order = ticket.order if ticket.epoch == record.epoch else (0, *ticket.order[1:])
    record = replace(
        _with_holder(record, ticket, order),
        version=record.version + 1,
        turn_count=max(record.turn_count, ticket.turn_index) + 1,
        recent_commits=(*record.recent_commits, ticket.id)[-MAX_RECENT_COMMITS:],
    )
    if order < record.order:
        return record
    record = replace(record, order=order, last_seen=max(now, record.last_seen), decision_name=ticket.decision_name)
    if not ticket.takes_ownership or ticket.model == record.owner:
        return record
    return replace(
        record,
        owner=ticket.model,
        switch_count=record.switch_count + 1,
        switch_times=(*record.switch_times, now)[-MAX_WINDOW:],
    )


def _with_holder(record: Record, ticket: Ticket, order: Order) -> Record:
    holders = dict(record.holders)
    earlier = holders.pop(ticket.conversation, None)
    if earlier is not None and order < earlier.order:
        return record
    holders[ticket.conversation] = Holder(model=ticket.model, order=order)
    if len(holders) <= MAX_HOLDERS:
        return replace(record, holders=holders)
    del holders[next(iter(holders))]
    return replace(record, holders=holders, forgot_holders=True)


def with_outcome(record: Record, outcome: Outcome, now: float) -> Record:
    return replace(record, outcomes=(*record.outcomes, (now, outcome))[-MAX_WINDOW:])
