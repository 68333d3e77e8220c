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

from typing import TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from harness.policy.config import MAX_WINDOW, Config
from harness.policy.memory import inference
from harness.policy.memory.prefixes import Prefixes
from harness.policy.memory.record import (
    NO_LIMITS,
    UNKNOWN,
    Holder,
    Limits,
    Order,
    Record,
    cooling_down,
    holder_in,
    living,
)
from harness.policy.stores.protocol import Result, Write
from harness.policy.wire.facts import Facts

MAX_HOLDERS = 256
MAX_RECENT_COMMITS = 32
MAX_PREFIXES_IN_RECORD = 1024

Value = TypeVar("Value")


class Ticket(Struct, kw_only=True):
    """What a decision writes if it is committed. The LiteLLM callback stores it, so its JSON is a format."""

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
    """It is set when the record could not be read, so that the commit must infer what the decision could not."""
    new_unsigned: dict[str, str] = field(default_factory=dict, name="new_loose")
    prefix_hashes: tuple[str, ...] = field(default=(), name="threads")
    limits: Limits = NO_LIMITS
    inherited: Limits = NO_LIMITS
    role: str = ""
    failed: tuple[str, ...] = ()
    tenant: str = ""
    committed_to: int | None = None
    """The epoch of the record that took the commit. It outlasts `recent_commits`, but only in this process."""

    def stamp(self, saved: Result) -> bool:
        """Notes the commit, if that save made it."""
        record = saved.get(Record, self.key)
        if record:
            self.committed_to = record.epoch
        return record is not None


def commit_write(config: Config, ticket: Ticket, now: float) -> Write:
    return Write(Record, ticket.key, lambda record: _with_commit(config, living(record, now), ticket, now))


def has_commit(record: Record, ticket: Ticket) -> bool:
    return ticket.committed_to == record.epoch or ticket.id in record.recent_commits


def _with_commit(config: Config, record: Record | None, ticket: Ticket, now: float) -> Record | None:
    """The record after the commit, or None if it already has it."""
    if record is None:
        record = Record(epoch=ticket.id, owner=ticket.model, last_seen=now)
    elif has_commit(record, ticket):
        return None
    order = _order(record, ticket)
    record = replace(
        _with_holder(config, record, ticket, order),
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
    # The decision saw no version of this record. One that could not look must outrank what was pending before.
    return (record.version if ticket.unread else 0, *ticket.order[1:])


def _is_late(ticket: Ticket, order: Order, committed: Order) -> bool:
    """Only its time can place a decision that could not read the record."""
    return order[1:] < committed[1:] if ticket.unread else order < committed


def _with_holder(config: Config, record: Record, ticket: Ticket, order: Order) -> Record:
    holders = _without(record.holders, ticket.conversation)
    holders[ticket.conversation] = _holder_after(config, holder_in(record, ticket.conversation), ticket, order)
    if len(holders) > 1:
        inference.trim(holders)
        _trim_prefixes(holders)
    if len(holders) <= MAX_HOLDERS:
        return replace(record, holders=holders)
    del holders[next(iter(holders))]
    return replace(record, holders=holders, forgot_holders=True)


def _holder_after(config: Config, holder: Holder, ticket: Ticket, order: Order) -> Holder:
    is_late = bool(holder.model) and _is_late(ticket, order, holder.order)
    blocks, unsigned = _new_issuers(config, holder, ticket, is_late)
    holder = replace(holder, prefixes=holder.prefixes.with_request(ticket.prefix_hashes, ticket.model, is_late=is_late))
    if is_late:
        return inference.remember_late(holder, blocks, unsigned)
    roles = _without(holder.roles, ticket.model)
    if ticket.role:
        roles[ticket.model] = ticket.role
    return replace(
        inference.remember(config, holder, ticket.model, ticket.assistant_turns, blocks, unsigned),
        model=ticket.model,
        order=max(order, holder.order),
        limits=ticket.limits,
        inherited=ticket.inherited,
        roles=roles,
    )


def _new_issuers(
    config: Config, holder: Holder, ticket: Ticket, is_late: bool
) -> tuple[dict[str, str], dict[str, str]]:
    if ticket.unread is None:
        return ticket.new_blocks, ticket.new_unsigned
    # The holder that a late commit finds came after its request, and so issued nothing in it.
    earlier = replace(holder, model=UNKNOWN) if is_late else holder
    blocks, unsigned = inference.infer_blindly(config, ticket.unread, earlier)
    return blocks.new, unsigned.new


def _trim_prefixes(holders: dict[str, Holder]) -> None:
    """A session's conversations share one allowance, and the least recent lose theirs first."""
    total = 0
    for conversation, holder in reversed(holders.items()):
        total += len(holder.prefixes)
        if total > MAX_PREFIXES_IN_RECORD:
            holders[conversation] = replace(holder, prefixes=Prefixes())
