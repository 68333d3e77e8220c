"""What became of the request before this one. The next turn finds that by its history, and so needs no ids."""

from typing import ClassVar

from msgspec import Struct

from harness.policy.identity import Identity, digest_under, tenant_digest
from harness.policy.stores.protocol import Write
from harness.policy.wire.facts import Facts
from harness.policy.wire.items import Usage


class Prompt(Struct, frozen=True, omit_defaults=True, gc=False, tag_field="format", tag="prompt.v1"):
    """Where a prompt was served, and so is cached, and its size."""

    lifetime_seconds: ClassVar[int] = 60 * 60
    """The longest that a provider's cache commonly lasts."""

    model: str
    served_at: float
    tokens: int = 0
    """As the provider counted them, if it did."""
    cached_tokens: int = 0
    estimate: int = 0
    """Our own count. How far the next turn's is above it says how much has been added."""
    tenant: str = ""

    def is_cached(self, now: float) -> bool:
        return now - self.served_at <= self.lifetime_seconds


def continued_prompt_key(identity: Identity, facts: Facts) -> str:
    """The key of the prompt that this history's last reply answered. It is empty if there is none."""
    if not (facts.prefix_hashes and facts.replies):
        return ""
    return digest_under(identity, facts.prefix_hashes[1] + facts.earlier_system_hash)


def note_prompt(identity: Identity, facts: Facts, model: str, usage: Usage, now: float) -> list[Write]:
    if not facts.prefix_hashes:
        return []
    prompt = Prompt(model, now, usage.prompt, usage.cached, facts.prompt_tokens, tenant_digest(identity.tenant))
    return [Write(Prompt, digest_under(identity, facts.history + facts.system_hash), lambda _: prompt)]


class Unserved(Struct, frozen=True, tag_field="format", tag="unserved.v1"):
    """A tool loop whose request found nobody to serve it."""

    history: str
    """The prefix hash of the first such request. A client's own retry has the same."""
    tenant: str = ""


def unserved_key(identity: Identity, facts: Facts) -> str:
    """The key stands for the reply whose calls are open. It is empty outside a loop."""
    if not (facts.tool_loop and facts.prefix_hashes and facts.replies):
        return ""
    return digest_under(identity, facts.prefix_hashes[1], *facts.replies[-1].keys[:1])


def note_unserved(identity: Identity, facts: Facts) -> list[Write]:
    key = unserved_key(identity, facts)
    first = Unserved(facts.history, tenant_digest(identity.tenant))
    return [Write(Unserved, key, lambda earlier: None if earlier else first)] if key else []
