"""What became of the request before this one: it was served, it went unserved, or its client left.

A request finds that by its history, and so needs no ids.
"""

from collections import Counter
from typing import ClassVar

from msgspec import Struct
from msgspec.structs import replace

from harness.policy.identity import Identity, digest_under, ids_digest, tenant_digest
from harness.policy.memory.health import OUT_FOR_LONG_SECONDS
from harness.policy.stores.protocol import Write
from harness.policy.wire.facts import Facts
from harness.policy.wire.usage import Usage

CACHE_SECONDS = 300
"""How long providers keep a prompt, unless they are asked for more."""
_CLIENT_CLOCK_SECONDS = 1
"""A client that gives up after 30 seconds began to count before its request reached a backend."""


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
    lasts_an_hour: bool = False
    """Whether its client has paid for Anthropic's longer cache."""

    def is_cached(self, now: float) -> bool:
        return now - self.served_at <= self.lifetime_seconds


def continued_prompt_key(identity: Identity, facts: Facts) -> str:
    """The key of the prompt that this history's last reply answered. It is empty if there is none."""
    if not (facts.prefix_hashes and facts.replies):
        return ""
    return digest_under(identity, facts.prefix_hashes[1] + facts.earlier_system_hash)


def note_prompt(
    identity: Identity, facts: Facts, model: str, usage: Usage | None, continued: Prompt | None, now: float
) -> list[Write]:
    if not facts.prefix_hashes:
        return []
    tokens = usage.prompt - usage.from_tools if usage else 0
    in_the_cache = usage.prompt - usage.uncached if usage else 0
    # Reading the longer cache renews it, although nothing is written.
    lasts_an_hour = bool((usage and usage.written_1h) or (continued and continued.lasts_an_hour))
    tenant = tenant_digest(identity.tenant)
    prompt = Prompt(model, now, tokens, in_the_cache, facts.prompt_tokens, tenant, lasts_an_hour)
    return [Write(Prompt, digest_under(identity, facts.history + facts.system_hash), lambda _: prompt, must_land=True)]


class Unserved(Struct, frozen=True, tag_field="format", tag="unserved.v1"):
    """A tool loop whose request found nobody to serve it."""

    history: str
    """The prefix hash of the first such request. A client's own retry has the same."""
    tenant: str = ""
    last_words: tuple[str, ...] | None = None
    """What the user had said by then, since the loop's last reply. Records of 0.1.0 do not tell."""

    def lacked_words_of(self, facts: Facts) -> bool:
        if self.last_words is None and facts.history == self.history:
            return False
        return bool(Counter(facts.last_words) - Counter(self.last_words))


def unserved_keys(identity: Identity, facts: Facts) -> list[str]:
    """They stand for the reply whose calls are open. Where a provider holds the history, only a result names it."""
    if not facts.tool_loop:
        return []
    keys = [digest_under(identity, facts.last_result)] if facts.last_result else []
    if facts.prefix_hashes and facts.replies:
        keys.insert(0, digest_under(identity, facts.prefix_hashes[1], *facts.replies[-1].keys[:1]))
    return keys


def note_unserved(identity: Identity, facts: Facts) -> list[Write]:
    first = Unserved(facts.history, tenant_digest(identity.tenant), facts.last_words)
    keys = unserved_keys(identity, facts)[:1]
    return [Write(Unserved, key, lambda earlier: None if earlier else first, must_land=True) for key in keys]


class Silence(Struct, frozen=True, omit_defaults=True):
    """How often a request's client has left one backend before any output, and the longest that it waited."""

    times: int = 0
    seconds: float = 0
    is_counted: bool = False
    """Whether the backend's health knows of the last time."""

    @property
    def is_long(self) -> bool:
        return self.seconds >= OUT_FOR_LONG_SECONDS - _CLIENT_CLOCK_SECONDS

    @property
    def is_failure(self) -> bool:
        """A user who interrupts does so soon, and seldom sends the very same request a third time."""
        return self.is_long or self.times >= 2


class Abandoned(Struct, frozen=True, omit_defaults=True, tag_field="format", tag="abandoned.v1"):
    """A request whose client left before any output. That counts against a backend only if the request comes again."""

    lifetime_seconds: ClassVar[int] = 60 * 60

    left_at: float
    by_model: dict[str, Silence] = {}
    tenant: str = ""

    def silences(self, now: float) -> dict[str, Silence]:
        return self.by_model if now - self.left_at <= self.lifetime_seconds else {}


def conversation_key(identity: Identity, facts: Facts) -> str:
    """Without ids, a conversation is known by its opening, or by what stands for that at a provider."""
    held = () if facts.prefix_hashes else facts.held
    return ids_digest(identity) or digest_under(identity, facts.opening, facts.system_hash, *held)


def request_key(identity: Identity, facts: Facts, health_key: str) -> str:
    """A request that is sent again has the same, unless it asks for another model."""
    return digest_under(identity, health_key, facts.history, facts.system_hash, *facts.held)


def note_client_left(identity: Identity, key: str, model: str, seconds: float, now: float) -> Write:
    def change(old: Abandoned | None) -> Abandoned:
        silences = old.silences(now) if old else {}
        before = silences.get(model, Silence())
        silence = Silence(before.times + 1, max(before.seconds, seconds))
        return Abandoned(now, silences | {model: silence}, tenant_digest(identity.tenant))

    return Write(Abandoned, key, change)


def note_silences_counted(key: str) -> Write:
    def change(old: Abandoned | None) -> Abandoned | None:
        if old is None:
            return None
        return replace(old, by_model={model: replace(one, is_counted=True) for model, one in old.by_model.items()})

    return Write(Abandoned, key, change)


def forget_silences(key: str) -> Write:
    return Write(Abandoned, key, lambda old: old and replace(old, by_model={}))
