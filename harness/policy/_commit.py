"""How a commit changes a record."""

import itertools
import os

from msgspec import Struct
from msgspec.structs import replace

from harness.policy._config import MAX_WINDOW
from harness.policy._facts import Facts
from harness.policy._issuers import UNKNOWN, Boundary, attribute, remember, remember_late
from harness.policy._record import Holder, Order, Record, bounded
from harness.policy._situation import Case, holder_key, stranger

MAX_HOLDERS = 256
MAX_RECENT_COMMITS = 32
MAX_BLOCKS_IN_RECORD = 2048

_sequence = itertools.count()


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
    assistant_turns: int
    new_blocks: dict[str, str]
    unread: Facts | None
    """Set when the record could not be read, so that the commit must do what the decision could not."""
    committed_to: int | None = None
    """The epoch of the record that took the commit. It outlasts `recent_commits`, but only in this process."""


def ticket_for(key: str, case: Case, model: str, *, takes_ownership: bool) -> Ticket:
    record = case.record
    return Ticket(
        # Random, because forked workers and other replicas share any counter's values.
        id=int.from_bytes(os.urandom(7)),
        key=key,
        epoch=record.epoch if record else None,
        order=(record.version if record else 0, case.now, next(_sequence)),
        conversation=holder_key(case.config, case.request),
        model=model,
        takes_ownership=takes_ownership,
        decision_name=bounded(case.request.decision_name),
        turn_index=case.request.turn,
        assistant_turns=case.request.facts.assistant_turns,
        new_blocks=case.attribution.new,
        unread=case.request.facts if case.situation.store_error else None,
    )


def has_commit(record: Record, ticket: Ticket) -> bool:
    return ticket.committed_to == record.epoch or ticket.id in record.recent_commits


def with_commit(record: Record | None, ticket: Ticket, now: float, boundary: Boundary) -> Record | None:
    """The record after the commit, or None if it already has it."""
    if record is None:
        record = Record(epoch=ticket.id, owner=ticket.model, last_seen=now)
    elif has_commit(record, ticket):
        return None
    order = _order(record, ticket)
    record = replace(
        _with_holder(record, ticket, order, boundary),
        version=record.version + 1,
        turn_count=max(record.turn_count, ticket.turn_index) + 1,
        recent_commits=(*record.recent_commits, ticket.id)[-MAX_RECENT_COMMITS:],
    )
    if _is_late(ticket, order, record.order):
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


def _order(record: Record, ticket: Ticket) -> Order:
    if ticket.epoch == record.epoch:
        return ticket.order
    # It saw no version of this record. If it could not look, it must outrank what was pending before the outage.
    return (record.version if ticket.unread else 0, *ticket.order[1:])


def _is_late(ticket: Ticket, order: Order, committed: Order) -> bool:
    """Only its time can place a decision that could not read the record."""
    return order[1:] < committed[1:] if ticket.unread else order < committed


def _with_holder(record: Record, ticket: Ticket, order: Order, boundary: Boundary) -> Record:
    holders = dict(record.holders)
    earlier = holders.pop(ticket.conversation, None) or stranger(record)
    before, memory, new = earlier.model, earlier.issuers, ticket.new_blocks
    late = bool(before) and _is_late(ticket, order, earlier.order)
    if ticket.unread:
        new = attribute(ticket.unread, memory, UNKNOWN if late else before).new
    if late:
        holders[ticket.conversation] = replace(earlier, issuers=remember_late(memory, new))
    else:
        turns = ticket.assistant_turns
        memory = remember(memory, new, holder=before, model=ticket.model, turns=turns, boundary=boundary)
        holders[ticket.conversation] = Holder(model=ticket.model, order=max(order, earlier.order), issuers=memory)
    if new:
        _trim_blocks(holders)
    if len(holders) <= MAX_HOLDERS:
        return replace(record, holders=holders)
    del holders[next(iter(holders))]
    return replace(record, holders=holders, forgot_holders=True)


def _trim_blocks(holders: dict[str, Holder]) -> None:
    """A session's conversations share one allowance, and the least recent lose theirs first."""
    blocks = 0
    for conversation, holder in reversed(holders.items()):
        blocks += len(holder.issuers.by_digest)
        if blocks > MAX_BLOCKS_IN_RECORD:
            holders[conversation] = replace(holder, issuers=holder.issuers.forgotten())
