"""The tool loops whose requests found nobody to serve them."""

from msgspec import Struct

from harness.policy.identity import Identity, digest_under, tenant_digest
from harness.policy.memory.store import Store
from harness.policy.wire.facts import Facts


class _Unserved(Struct, frozen=True, tag_field="format", tag="unserved.v1"):
    history: str
    """The fingerprint of the first such request. A client's own retry has the same."""
    tenant: str = ""


def note_unserved(store: Store, identity: Identity, facts: Facts) -> None:
    if key := _key(identity, facts):
        first = _Unserved(facts.history, tenant_digest(identity.tenant))
        store.update(_Unserved, key, lambda earlier: None if earlier else first)


def has_spoken_since_unserved(store: Store, identity: Identity, facts: Facts) -> bool:
    """Whether this request adds words of the user's to one that went unserved."""
    key = _key(identity, facts) if facts.tail == "followup" else ""
    first = store.load(_Unserved, key) if key else None
    return first is not None and first.history != facts.history


def _key(identity: Identity, facts: Facts) -> str:
    """Stands for the reply whose calls are open."""
    marks = facts
    if not (facts.tool_loop and marks.prefix_hashes and marks.replies):
        return ""
    return digest_under(identity, marks.prefix_hashes[1], *marks.replies[-1].keys[:1])
