"""The backends' health as this process last saw it, for a router's own pages and metrics."""

import threading
from typing import Literal

from msgspec import Struct

from harness.policy.memory.health import Health

_MAX_SCOPES = 1000
"""A client chooses the model, so it could make any number."""


class Standing(Struct, frozen=True):
    """How a backend fares with the model or the tenant that it serves worst."""

    state: Literal["up", "cooldown", "failing"]
    """It is `failing` from the end of a cooldown that its failures earned, until it next succeeds."""
    seconds_left: float = 0
    """Of its cooldown."""


class Overview:
    """Any number of threads may use one."""

    def __init__(self) -> None:
        self._troubled: dict[str, tuple[Health, float]] = {}
        """Each scope in which some backend has failed, and when that was seen. The newest comes last."""
        self._lock = threading.Lock()

    def note(self, scope: str, health: Health, now: float) -> None:
        with self._lock:
            self._troubled.pop(scope, None)
            if health.by_model or health.failing or health.unexplained:
                self._troubled[scope] = (health, now)
            if len(self._troubled) > _MAX_SCOPES:
                del self._troubled[next(iter(self._troubled))]

    def standing(self, model: str, now: float) -> Standing:
        with self._lock:
            known = [health for health, seen in self._troubled.values() if now - seen <= Health.lifetime_seconds]
        ends = [health.avoided_until(model, now, is_warm=False, holds_the_loop=False) for health in known]
        if any(ends):
            return Standing("cooldown", max(ends) - now)
        return Standing("failing" if any(health.is_try_due(model, now) for health in known) else "up")
