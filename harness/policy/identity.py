"""Whose request it is, and the keys under which that is remembered."""

from hashlib import blake2b

from msgspec import Struct

from harness.policy.config import Scope
from harness.policy.errors import PolicyError

MAX_NAME_LENGTH = 200

_EMPTY_HASH = blake2b(digest_size=12)


class Identity(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Whose request this is. Ids are trimmed, and a blank one is missing."""

    session: str | None = None
    conversation: str | None = None
    """One history within the session."""
    agent: str | None = None
    """Tells a sub-agent from the agent that shares its other ids."""
    tenant: str | None = None
    """Whose traffic it is, as the router knows from authentication. Tenants share nothing that is remembered."""
    parent: str | None = None
    """The conversation or agent that started this one."""

    def __post_init__(self) -> None:
        for value in (self.session, self.conversation, self.agent, self.tenant, self.parent):
            if value is not None and not isinstance(value, str):
                raise PolicyError("identity", f"ids must be strings, not {type(value).__name__}")


def trimmed(identifier: str | None) -> str:
    return identifier.strip() if identifier else ""


def trimmed_ids(identity: Identity) -> tuple[str, str, str]:
    """Session, conversation and agent. A missing one is empty."""
    return (identity.session or "").strip(), (identity.conversation or "").strip(), (identity.agent or "").strip()


def key_of(identity: Identity, *ids: str) -> str:
    """Length prefixes need no escaping, so no two identities can spell the same key."""
    tenant = trimmed(identity.tenant)
    return bounded("".join([f"{len(part)}:{part}" for part in ((*ids, tenant) if tenant else ids)]))


def record_key(identity: Identity, scope: Scope) -> str | None:
    """Where the identity's record lives, or None when an id that the scope needs is missing."""
    session, conversation, agent = trimmed_ids(identity)
    if not session or (scope == "conversation" and not conversation):
        return None
    return key_of(identity, session, conversation if scope == "conversation" else "", agent)


def digest(text: str) -> str:
    """A short stand-in for text of any length."""
    hashed = _EMPTY_HASH.copy()
    hashed.update(text.encode("utf-8", "surrogatepass"))
    return hashed.hexdigest()


def bounded(text: str) -> str:
    """The text itself, unless it is long. Different texts stay different."""
    return text if len(text) <= MAX_NAME_LENGTH else text[:MAX_NAME_LENGTH] + digest(text)


def tenant_digest(tenant: str | None) -> str:
    return digest(name) if (name := trimmed(tenant)) else ""


def ids_digest(identity: Identity) -> str:
    """Stands for the ids in a key or a log. It is empty without a session."""
    return digest(key_of(identity, *trimmed_ids(identity))) if trimmed(identity.session) else ""


def digest_under(identity: Identity, *parts: str) -> str:
    """A key that no other tenant shares, nor other ids."""
    return digest(":".join([tenant_digest(identity.tenant), ids_digest(identity), *parts]))
