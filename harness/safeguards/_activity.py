"""The index of active conversations, and which of them a report belongs to."""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from harness.policy.memory.record import Order, elapsed
from harness.safeguards._directories import Directory, related

ACTIVE_SECONDS = 120
MAX_ACTIVE = 256

Refusal = Literal["ambiguous", "nobody_active", "directory_conflicts"]


class Conversation(Struct, frozen=True, kw_only=True):
    session: str
    conversation: str
    agent: str
    fingerprint: str
    """Of the opening message, where the client sends no conversation id."""
    directory: Directory
    model: str
    committed_at: float
    record_key: str
    epoch: int
    order: Order

    @property
    def name(self) -> tuple[str, ...]:
        return self.session, self.conversation, self.agent, self.fingerprint


class Activity(Struct, frozen=True, kw_only=True, tag_field="format", tag="activity.v1"):
    conversations: tuple[Conversation, ...] = ()
    """The newest is last."""
    dropped_at: float | None = None
    """When the newest conversation that did not fit was committed."""

    def active(self, now: float) -> list[Conversation]:
        return [entry for entry in self.conversations if _is_recent(entry.committed_at, now)]

    def with_commit(self, entry: Conversation) -> "Activity | None":
        """None for a commit that a newer one has overtaken."""
        active = self.active(entry.committed_at)
        if any(old.name == entry.name and old.epoch == entry.epoch and old.order >= entry.order for old in active):
            return None
        kept = [old for old in active if old.name != entry.name] + [entry]
        dropped_at = kept.pop(0).committed_at if len(kept) > MAX_ACTIVE else self.dropped_at
        return Activity(conversations=tuple(kept), dropped_at=dropped_at)

    def match(self, directory: Directory, sender: Mapping[str, str], now: float) -> Conversation | Refusal:
        """`sender` has the ids that a conversation must have."""
        active = [entry for entry in self.active(now) if all(getattr(entry, name) == sender[name] for name in sender)]
        if not active:
            return "nobody_active"
        if self.dropped_at is not None and _is_recent(self.dropped_at, now):
            return "ambiguous"
        matches = [entry for entry in active if related(entry.directory, directory)]
        if not _count_once(matches or active):
            return "ambiguous"
        if not matches and directory and any(entry.directory for entry in active):
            return "directory_conflicts"
        return (matches or active)[-1]


def _is_recent(then: float, now: float) -> bool:
    return elapsed(then, now) <= ACTIVE_SECONDS


def _count_once(entries: Sequence[Conversation]) -> bool:
    """Whether they are agents at one piece of work. Two users may well have the same model and the same directory."""
    return len({(entry.model, entry.session) for entry in entries}) == 1
