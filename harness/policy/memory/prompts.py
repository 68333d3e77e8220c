"""Where each prompt was served, and its size. The next turn finds it by its history, and so needs no ids."""

from typing import ClassVar

from msgspec import Struct

from harness.policy.identity import Identity, digest_under, tenant_digest
from harness.policy.memory.store import Store
from harness.policy.wire.facts import Facts
from harness.policy.wire.items import Usage


class Prompt(Struct, frozen=True, omit_defaults=True, gc=False, tag_field="format", tag="prompt.v1"):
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


def continued_prompt(store: Store, identity: Identity, marks: Facts, now: float) -> Prompt | None:
    """The one that this history's last reply answered."""
    if not (marks.prefix_hashes and marks.replies):
        return None
    prompt = store.load(Prompt, digest_under(identity, marks.prefix_hashes[1] + marks.earlier_system_hash))
    return prompt if prompt and now - prompt.served_at <= Prompt.lifetime_seconds else None


def note_prompt(store: Store, identity: Identity, marks: Facts, model: str, usage: Usage, now: float) -> None:
    if marks.prefix_hashes:
        prompt = Prompt(model, now, usage.prompt, usage.cached, marks.prompt_tokens, tenant_digest(identity.tenant))
        store.update(Prompt, digest_under(identity, marks.history + marks.system_hash), lambda _: prompt)
