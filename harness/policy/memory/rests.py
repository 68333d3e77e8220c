"""The backends that have asked to be left alone. Every replica, and every conversation of a tenant, knows of them."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple

from msgspec import Struct

from harness.policy.identity import digest, tenant_digest
from harness.policy.memory.store import Store

LONGEST_UNTRIED_SECONDS = 5 * 60


class Rest(NamedTuple):
    until: float
    next_try: float
    """When one request may see whether the limit has ended early."""


class _Rests(Struct, frozen=True, tag_field="format", tag="rests.v1"):
    lifetime_seconds: ClassVar[int] = 60 * 60

    by_model: dict[str, Rest]
    tenant: str = ""


class Rests:
    """For one tenant and requested model, since providers count by both. Each method may raise `StoreError`."""

    def __init__(self, store: Store, tenant: str | None, requested_model: str, clock: Callable[[], float]) -> None:
        self._store, self._clock, self._tenant = store, clock, tenant_digest(tenant)
        self._key = self._tenant + digest(requested_model)

    def load(self) -> dict[str, Rest]:
        return self._running(self._store.load(_Rests, self._key))

    def begin(self, model: str, until: float) -> None:
        self._change(lambda rests: rests | {model: self._rest(until)})

    def end(self, model: str) -> None:
        self._change(lambda rests: {name: rest for name, rest in rests.items() if name != model})

    def claim_try(self, model: str) -> bool:
        """Of all the requests that find a try due, one gets it."""

        def claimed(rests: dict[str, Rest]) -> dict[str, Rest] | None:
            if model not in rests:
                return rests
            return rests | {model: self._rest(rests[model].until)} if rests[model].next_try <= self._clock() else None

        return self._change(claimed)

    def _rest(self, until: float) -> Rest:
        return Rest(until, self._clock() + LONGEST_UNTRIED_SECONDS)

    def _running(self, stored: _Rests | None) -> dict[str, Rest]:
        now = self._clock()
        return {model: rest for model, rest in stored.by_model.items() if now < rest.until} if stored else {}

    def _change(self, change: Callable[[dict[str, Rest]], dict[str, Rest] | None]) -> bool:
        def changed(stored: _Rests | None) -> _Rests | None:
            rests = change(self._running(stored))
            return None if rests is None else _Rests(rests, self._tenant)

        return self._store.update(_Rests, self._key, changed) is not None
