"""How a commit changes a record.

A decision is made from one version of a record, and committed later, once a backend has accepted the request. Other
requests under the same ids may be decided and committed in between, on this replica or another. So commits arrive out
of order, and the last to arrive is not always the one that should set the owner.

Each decision therefore carries a ticket with its `order`: the version that it read, then its time, then a counter.
The version comes first because replicas' clocks disagree. A commit whose order is below the record's is *late*. It
still counts as a turn, and its reasoning blocks are remembered, but it changes neither the owner nor the holder.

Two cases have no version to compare. A record that expired and was written again starts counting from zero, so each
record has a random `epoch`, and a ticket from another epoch ranks as if it had read version 0. And a decision that was
made during an outage read nothing (`unread`), so only its time can place it.

A commit may be repeated after a failure of the store. The record keeps the ids of its newest commits, so that the
repeat changes nothing.
"""

from functools import partial
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from harness.policy.config import MAX_WINDOW, Config
from harness.policy.memory.attribution import attribute
from harness.policy.memory.issuers import UNKNOWN, remember, remember_late
from harness.policy.memory.record import NO_LIMITS, Holder, Limits, Order, Record, cooling_down, stranger
from harness.policy.memory.threads import Threads
from harness.policy.wire.facts import Facts

MAX_HOLDERS = 256
MAX_RECENT_COMMITS = 32
MAX_BLOCKS_IN_RECORD = 2048
MAX_LOOSE_IN_RECORD = 512
MAX_THREADS_IN_RECORD = 1024

Value = TypeVar("Value")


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
    new_loose: dict[str, str] = {}
    threads: tuple[str, ...] = ()
    limits: Limits = NO_LIMITS
    inherited: Limits = NO_LIMITS
    role: str = ""
    failed: tuple[str, ...] = ()
    tenant: str = ""
    committed_to: int | None = None
    """The epoch of the record that took the commit. It outlasts `recent_commits`, but only in this process."""


def has_commit(record: Record, ticket: Ticket) -> bool:
    return ticket.committed_to == record.epoch or ticket.id in record.recent_commits


def with_commit(record: Record | None, ticket: Ticket, now: float, config: Config) -> Record | None:
    """The record after the commit, or None if it already has it."""
    if record is None:
        record = Record(epoch=ticket.id, owner=ticket.model, last_seen=now)
    elif has_commit(record, ticket):
        return None
    order = _order(record, ticket)
    record = replace(
        _with_holder(record, ticket, order, config),
        version=record.version + 1,
        tenant=ticket.tenant,
        turn_count=max(record.turn_count, ticket.turn_index) + 1,
        recent_commits=(*record.recent_commits, ticket.id)[-MAX_RECENT_COMMITS:],
        failures=_without(cooling_down(config, record, now) | dict.fromkeys(ticket.failed, now), ticket.model),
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


def _without(by_model: dict[str, Value], model: str) -> dict[str, Value]:
    return {name: value for name, value in by_model.items() if name != model}


def _order(record: Record, ticket: Ticket) -> Order:
    if ticket.epoch == record.epoch:
        return ticket.order
    # It saw no version of this record. If it could not look, it must outrank what was pending before the outage.
    return (record.version if ticket.unread else 0, *ticket.order[1:])


def _is_late(ticket: Ticket, order: Order, committed: Order) -> bool:
    """Only its time can place a decision that could not read the record."""
    return order[1:] < committed[1:] if ticket.unread else order < committed


def _with_holder(record: Record, ticket: Ticket, order: Order, config: Config) -> Record:
    holders = dict(record.holders)
    earlier = holders.pop(ticket.conversation, None) or stranger(record)
    before, blocks, loose = earlier.model, ticket.new_blocks, ticket.new_loose
    late = bool(before) and _is_late(ticket, order, earlier.order)
    if ticket.unread:
        found = attribute(config, ticket.unread, replace(earlier, model=UNKNOWN) if late else earlier, {})
        blocks, loose = found.blocks.new, found.loose.new
    threads = earlier.threads.with_request(ticket.threads, ticket.model, is_late=late)
    if late:
        holder = replace(
            earlier, issuers=remember_late(earlier.issuers, blocks), loose=remember_late(earlier.loose, loose)
        )
    else:
        moved = partial(
            remember, holder=before, model=ticket.model, turns=ticket.assistant_turns, boundary=config.boundary
        )
        memories = {"issuers": moved(earlier.issuers, blocks), "loose": moved(earlier.loose, loose)}
        holder = replace(earlier, model=ticket.model, order=max(order, earlier.order), **memories)
        roles = _without(earlier.roles, ticket.model) | ({ticket.model: ticket.role} if ticket.role else {})
        holder = replace(holder, limits=ticket.limits, inherited=ticket.inherited, roles=roles)
    holders[ticket.conversation] = replace(holder, threads=threads)
    if len(holders) > 1:
        _trim(holders)
    if len(holders) <= MAX_HOLDERS:
        return replace(record, holders=holders)
    del holders[next(iter(holders))]
    return replace(record, holders=holders, forgot_holders=True)


def _trim(holders: dict[str, Holder]) -> None:
    """A session's conversations share one allowance for each memory, and the least recent lose theirs first."""
    blocks = loose = threads = 0
    for conversation, holder in reversed(holders.items()):
        if (blocks := blocks + len(holder.issuers.by_digest)) > MAX_BLOCKS_IN_RECORD:
            holder = replace(holder, issuers=holder.issuers.forgotten())
        if (loose := loose + len(holder.loose.by_digest)) > MAX_LOOSE_IN_RECORD:
            holder = replace(holder, loose=holder.loose.forgotten())
        if (threads := threads + len(holder.threads)) > MAX_THREADS_IN_RECORD:
            holder = replace(holder, threads=Threads())
        holders[conversation] = holder
