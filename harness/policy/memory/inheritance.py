"""The constraints that a sub-agent inherits: those of its parent's last committed turn, or else of its session's."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from harness.policy.config import Config
from harness.policy.identity import Identity, record_key, trimmed
from harness.policy.memory.record import NO_LIMITS, Holder, Limits, Record, holder_key


class Inheritance(NamedTuple):
    limits: Limits = NO_LIMITS
    parent_model: str = ""
    """The model that last served the parent that it names."""
    lacks_parent: bool = False
    """It names a parent that is not remembered, or is a sub-agent while the store is down."""
    is_unknown: bool = False
    """Nor does an earlier turn of its own say what it inherits."""


NO_INHERITANCE = Inheritance()


def is_delegate(identity: Identity) -> bool:
    return bool(trimmed(identity.parent) or (trimmed(identity.agent) and trimmed(identity.session)))


def inheritance_of(
    config: Config, child: Identity, record: Record | None, load: Callable[[str | None], Record | None]
) -> Inheritance:
    """`record` is the child's own."""

    def first_holder(identities: Iterable[Identity]) -> Holder | None:
        for identity in dict.fromkeys(identities):
            found = load(record_key(identity, config.scope))
            if found and (holder := found.holders.get(holder_key(config, identity))):
                return holder
        return None

    # Clients name the parent's agent, its conversation or its session.
    name, main = trimmed(child.parent), replace(child, agent=None)
    named = (
        replace(child, agent=name),
        replace(main, conversation=name),
        replace(main, session=name, conversation=name),
    )
    if name and (parent := first_holder(named)):
        return Inheritance(parent.limits, parent.model)
    session = first_holder((main, replace(main, conversation=child.session))) if trimmed(child.agent) else None
    if session and not name:
        return Inheritance(session.limits)
    own = record.holders.get(holder_key(config, child)) if record else None
    limits = (own.inherited if own else NO_LIMITS) & (session.limits if session else NO_LIMITS)
    # One that was served for constraints of its own has never learnt its parent's.
    has_inherited = own is not None and (own.inherited != NO_LIMITS or own.limits == NO_LIMITS)
    return Inheritance(limits, lacks_parent=bool(name), is_unknown=bool(name) and not has_inherited)
