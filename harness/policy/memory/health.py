"""The backends' health: which have asked to be left alone. Every replica, and every conversation, knows of it."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple

from msgspec import Struct

from harness.policy.identity import digest, tenant_digest
from harness.policy.stores.protocol import Write

MAX_UNTRIED_SECONDS = 5 * 60


class Cooldown(NamedTuple):
    until: float
    next_try: float
    """When one request may see whether the limit has ended early."""


Cooldowns = dict[str, Cooldown]


class Health(Struct, frozen=True, tag_field="format", tag="rests.v1"):
    """Stores keep this as JSON across releases. Add fields with defaults; any other change needs a new format."""

    lifetime_seconds: ClassVar[int] = 60 * 60

    by_model: Cooldowns
    tenant: str = ""

    def cooldowns(self, now: float) -> Cooldowns:
        """Those that have not ended."""
        return {model: cooldown for model, cooldown in self.by_model.items() if now < cooldown.until}


ALL_WELL = Health({})


class HealthScope:
    """Providers count by account and model. So there is a `Health` for each tenant, passed key and requested model."""

    def __init__(self, tenant: str | None, requested_model: str, client_key: str) -> None:
        self._tenant = tenant_digest(tenant)
        self.key = self._tenant + digest(requested_model) + (digest(client_key) if client_key else "")

    def begin_cooldown(self, model: str, until: float, now: float) -> Write:
        return self._write(now, lambda cooldowns: cooldowns | {model: Cooldown(until, now + MAX_UNTRIED_SECONDS)})

    def end_cooldown(self, model: str, now: float) -> Write:
        return self._write(now, lambda cooldowns: {name: one for name, one in cooldowns.items() if name != model})

    def claim_try(self, model: str, now: float) -> Write:
        """Of all the requests that find a try due, one gets it. For the others, this writes nothing."""

        def claimed(cooldowns: Cooldowns) -> Cooldowns | None:
            if model not in cooldowns:
                return cooldowns
            if now < cooldowns[model].next_try:
                return None
            return cooldowns | {model: Cooldown(cooldowns[model].until, now + MAX_UNTRIED_SECONDS)}

        return self._write(now, claimed)

    def _write(self, now: float, change: Callable[[Cooldowns], Cooldowns | None]) -> Write:
        def changed(stored: Health | None) -> Health | None:
            cooldowns = change((stored or ALL_WELL).cooldowns(now))
            return None if cooldowns is None else Health(cooldowns, self._tenant)

        return Write(Health, self.key, changed)
