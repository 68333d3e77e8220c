"""What each backend last said is left of its quota.

A quota is an account's, and all tenants spend it. So they share this record, unless they bring keys of their own.
"""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple

from msgspec import Struct

from harness.policy.identity import digest
from harness.policy.stores.protocol import Write

MAX_AGE_SECONDS = 5 * 60 * 60
"""A backend that is nearly spent gets no request, and so gives no news. Its limit may have been raised meanwhile."""
_NEWS = 0.02
"""A smaller change is not written, since every request of every replica would contend for the record."""


class Window(NamedTuple):
    left: float
    """From 0 to 1."""
    resets_at: float


class Quotas(Struct, frozen=True, omit_defaults=True, tag_field="format", tag="quotas.v1"):
    """Stores keep this as JSON across releases. Add fields with defaults; any other change needs a new format."""

    lifetime_seconds: ClassVar[int] = MAX_AGE_SECONDS

    by_model: dict[str, dict[str, Window]] = {}
    """Each backend's windows, by the provider's names for them."""

    def left(self, model: str, at: float) -> float:
        """Of the tightest window that has not been reset by then. A backend that has said nothing has all of it."""
        return min((one.left for one in self.by_model.get(model, {}).values() if one.resets_at > at), default=1)

    def is_news(self, model: str, windows: Mapping[str, Window], now: float) -> bool:
        known = {name: one.left for name, one in self.by_model.get(model, {}).items() if one.resets_at > now}
        return any(abs(known.get(name, 1) - one.left) >= _NEWS for name, one in windows.items())


NO_QUOTAS = Quotas()


def quotas_key(requested_model: str, client_key: str) -> str:
    return digest(requested_model) + (digest(client_key) if client_key else "")


def note_windows(key: str, model: str, windows: Mapping[str, Window], now: float) -> Write:
    def change(stored: Quotas | None) -> Quotas:
        by_model = (stored or NO_QUOTAS).by_model
        by_model = by_model | {model: by_model.get(model, {}) | dict(windows)}
        running = {name: _running(known, now) for name, known in by_model.items()}
        return Quotas({name: known for name, known in running.items() if known})

    return Write(Quotas, key, change)


def _running(windows: Mapping[str, Window], now: float) -> dict[str, Window]:
    return {name: one for name, one in windows.items() if one.resets_at > now and one.left < 1}
