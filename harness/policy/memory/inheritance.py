"""The constraints that a sub-agent inherits: those of its parent's last committed turn, or else of its session's.

They are in the parent's record, which lives for a day. A session's calls are remembered for a month, so a guard also
keeps each conversation's limits in an entry that lives as long as those.
"""

from collections.abc import Callable, Iterable
from typing import ClassVar, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from harness.policy.config import Config
from harness.policy.identity import Identity, record_key, trimmed
from harness.policy.memory.commit import Ticket
from harness.policy.memory.issues import Issue
from harness.policy.memory.record import NO_LIMITS, NOBODY, Holder, Limits, holder_key
from harness.policy.stores.protocol import Write


class Inheritance(NamedTuple):
    limits: Limits = NO_LIMITS
    parent_model: str = ""
    """The model that last served the parent that it names."""
    lacks_parent: bool = False
    """It names a parent that is not remembered, or is a sub-agent while the store is down."""
    is_unknown: bool = False
    """It lacks its parent, and no earlier turn of its own says what it inherits."""


NO_INHERITANCE = Inheritance()


class KeptLimits(Struct, frozen=True, omit_defaults=True, tag_field="format", tag="limits.v1"):
    """Stores keep this as JSON across releases. Add fields with defaults; any other change needs a new format."""

    lifetime_seconds: ClassVar[int] = Issue.lifetime_seconds

    decided_at: float
    limits: Limits = NO_LIMITS
    inherited: Limits = NO_LIMITS
    tenant: str = ""

    def laid_over(self, holder: Holder | None, now: float) -> Holder | None:
        """The holder with these limits, unless it has newer ones. A commit is lost in an outage, and these are not."""
        is_newer = holder is None or self.decided_at > holder.order[1]
        if not is_newer or now - self.decided_at > self.lifetime_seconds:
            return holder
        return replace(holder or NOBODY, limits=self.limits, inherited=self.inherited)


def kept_limits_key(config: Config, identity: Identity) -> str:
    """It is empty where the identity has no record."""
    key = record_key(identity, config.scope)
    return key + holder_key(config, identity) if key else ""


def keep_limits(config: Config, ticket: Ticket) -> Write:
    kept = KeptLimits(ticket.order[1], ticket.limits, ticket.inherited, ticket.tenant)
    # With regions, a sub-agent of a forgotten parent is rejected. So it is worth knowing that a parent had no limits.
    is_news = ticket.limits != NO_LIMITS or config.has_regions

    def change(old: KeptLimits | None) -> KeptLimits | None:
        if old is None:
            return kept if is_news else None
        return kept if old.decided_at <= kept.decided_at else None

    return Write(KeptLimits, ticket.key + ticket.conversation, change, must_land=True)


def is_delegate(identity: Identity) -> bool:
    return bool(trimmed(identity.parent) or (trimmed(identity.agent) and trimmed(identity.session)))


def relatives_of(child: Identity) -> list[Identity]:
    """All that `inheritance_of` may ask about, beside the child."""
    return [*_named_parents(child), *_main_agents(child)]


def inheritance_of(child: Identity, holder_of: Callable[[Identity], Holder | None]) -> Inheritance:
    def first_holder(identities: Iterable[Identity]) -> Holder | None:
        return next(filter(None, map(holder_of, identities)), None)

    if parent := first_holder(_named_parents(child)):
        return Inheritance(parent.limits, parent.model)
    session = first_holder(_main_agents(child))
    if session and not _named_parents(child):
        return Inheritance(session.limits)
    own = holder_of(child)
    limits = (own.inherited if own else NO_LIMITS) & (session.limits if session else NO_LIMITS)
    # A sub-agent that was served for constraints of its own has never learnt its parent's.
    has_inherited = own is not None and (own.inherited != NO_LIMITS or own.limits == NO_LIMITS)
    has_parent = bool(trimmed(child.parent))
    return Inheritance(limits, lacks_parent=has_parent, is_unknown=has_parent and not has_inherited)


def _named_parents(child: Identity) -> list[Identity]:
    """Clients name the parent's agent, its conversation or its session."""
    name = trimmed(child.parent)
    if not name or (name == trimmed(child.session) and trimmed(child.agent)):
        return []  # An agent whose parent is its own session inherits from that session's main agent.
    main = replace(child, agent=None)
    return [
        replace(child, agent=name),
        replace(main, conversation=name),
        replace(main, session=name, conversation=name),
    ]


def _main_agents(child: Identity) -> list[Identity]:
    """The agent without an id, in the child's conversation or in the one that is named after its session."""
    main = replace(child, agent=None)
    return [main, replace(main, conversation=child.session)] if trimmed(child.agent) else []
