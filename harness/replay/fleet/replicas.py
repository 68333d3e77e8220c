"""A fleet's guards and their one store, through the restarts and the outages of its timeline."""

import asyncio
from collections.abc import Coroutine
from typing import Any, NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from harness.corpus.steps.fleet import Fleet, Restart, StoreOutage
from harness.policy import AsyncGuard, Config
from harness.replay.fleet.clock import GuardClock, now, sleep_until
from harness.targets import PolicyTarget

_CATCH_UP_SECONDS = 0.1
"""The proxy calls `catch_up` this often."""


class Replica(NamedTuple):
    guard: AsyncGuard
    names: dict[str, str]
    """What the replica calls each backend."""


class Replicas:
    def __init__(self, target: PolicyTarget, config: Config, fleet: Fleet) -> None:
        self._target = target
        self._config = config
        self._fleet = fleet
        self._outages: list[StoreOutage] = []
        self.running = [self._started({name: name for name in config.models}) for _ in range(fleet.replicas)]

    def timeline(self) -> list[Coroutine[Any, Any, None]]:
        return [*map(self._restart, self._fleet.restarts), *map(self._cut_off, self._fleet.store_outages)]

    def _started(self, names: dict[str, str]) -> Replica:
        models = {names[backend]: model for backend, model in self._config.models.items()}
        config = replace(self._config, models=models, roles={})
        return Replica(self._target.replica(config, self._fleet.retries, GuardClock()), names)

    async def _restart(self, restart: Restart) -> None:
        await _wait_for(restart.at)
        for number, replica in enumerate(self.running):
            if restart.replica in (UNSET, number):
                self.running[number] = self._started(replica.names | restart.renames)

    async def _cut_off(self, outage: StoreOutage) -> None:
        await _wait_for(outage.at)
        self._outages.append(outage)
        self._tell_the_store()
        await sleep_until(outage.at + outage.seconds)
        self._outages.remove(outage)
        self._tell_the_store()
        # One call stands for the proxy's timer, whose other calls would find the store down or nothing to do.
        await asyncio.sleep(_CATCH_UP_SECONDS)
        for replica in self.running:
            await replica.guard.catch_up()

    def _tell_the_store(self) -> None:
        reads = any(outage.fails == "all" for outage in self._outages)
        self._target.cut_off_store(reads=reads, writes=bool(self._outages))


async def _wait_for(moment: float) -> None:
    """What is due now happens before any request of the same moment."""
    if moment > now():
        await sleep_until(moment - 1e-6)
