"""The backends' health and quotas as this process last saw them, for metrics and for an outage of the store."""

import threading
from typing import Literal, TypeVar

from msgspec import Struct

from harness.policy.memory.health import Health
from harness.policy.memory.quotas import NO_QUOTAS, Quotas

_Value = TypeVar("_Value")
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
        self._quotas: dict[str, Quotas] = {}
        self._lock = threading.Lock()

    def note(self, scope: str, health: Health, now: float) -> None:
        is_troubled = health.by_model or health.failing or health.unexplained
        self._keep(self._troubled, scope, (health, now) if is_troubled else None)

    def note_quotas(self, scope: str, quotas: Quotas) -> None:
        self._keep(self._quotas, scope, quotas if quotas.by_model else None)

    def quotas(self, scope: str) -> Quotas:
        return self._quotas.get(scope, NO_QUOTAS)

    def standing(self, model: str, now: float) -> Standing:
        with self._lock:
            known = [health for health, seen in self._troubled.values() if now - seen <= Health.lifetime_seconds]
        ends = [health.avoided_until(model, now, is_warm=False, holds_the_loop=False) for health in known]
        if any(ends):
            return Standing("cooldown", max(ends) - now)
        return Standing("failing" if any(health.is_try_due(model, now) for health in known) else "up")

    def _keep(self, by_scope: dict[str, _Value], scope: str, value: _Value | None) -> None:
        with self._lock:
            by_scope.pop(scope, None)
            if value is not None:
                by_scope[scope] = value
            if len(by_scope) > _MAX_SCOPES:
                del by_scope[next(iter(by_scope))]
