"""An event loop on which waiting takes no real time. It has no socket and no thread, so every run is the same."""

import asyncio
from collections.abc import Callable
from typing import Any

EPOCH = 1_800_000_000
"""The Unix time at which every fleet begins. Some waits are named as a date."""


class VirtualLoop(asyncio.BaseEventLoop):
    def __init__(self) -> None:
        super().__init__()
        self._now = 0.0
        self._selector = self

    def time(self) -> float:
        return self._now

    def select(self, timeout: float | None) -> list[object]:
        """The base class calls this when nothing is ready, with the time until its next timer."""
        if timeout is None:
            raise RuntimeError("a request waits for something that will never happen")
        self._now += timeout
        return []

    def run_in_executor(self, executor: Any, func: Callable[..., Any], *args: Any) -> "asyncio.Future[Any]":  # type: ignore[override]
        """Works at once, and lets other tasks run before the caller goes on, as a thread would."""
        result = func(*args)
        return self.create_task(asyncio.sleep(0, result))

    def _process_events(self, events: object) -> None:
        """There is no I/O."""

    def _write_to_self(self) -> None:
        """No other thread can wake it."""


class GuardClock:
    """The loop's time, as a guard takes it."""

    def __call__(self) -> float:
        return EPOCH + now()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


def now() -> float:
    """The seconds since the fleet began."""
    return asyncio.get_running_loop().time()


async def sleep_until(moment: float) -> None:
    await asyncio.sleep(max(moment - now(), 0))
