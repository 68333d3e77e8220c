"""Emulators that misbehave, and keep their own account of the tokens that they gave out."""

import asyncio
import time
from collections import Counter

from harness.providers.emulator import FaultScript, Providers
from harness.providers.server import Server
from harness.providers.usage import told_in

STEADY, FLAPPING, DRAINED = NAMES = ("east", "west", "north")
TROUBLE = "x-soak-trouble"
"""The header in which a request asks for its own failure. Only the first backend that gets it obliges."""
LEAVES = "leaves"

_OUTAGES = ("500", "429", "silence", "overloaded")
_PERIOD_SECONDS = 20
_OUTAGE_SECONDS = 3


class Backends(Providers):
    def __init__(self):
        super().__init__({}, journal=1)
        self.began = time.monotonic()
        self.answers = {}
        """By traceparent: the backend and the usage of each answer that was given in full."""
        self.counts = Counter()
        self.broken = []
        """What was wrong with each history that a backend refused or could not wholly use."""
        self._tried = set()

    def handle(self, backend, api, body, *, headers, **options):
        trace = headers["traceparent"]
        trouble = headers.get(TROUBLE) if trace not in self._tried else None
        self._tried.add(trace)
        self.script = self._script(backend, trouble)
        response = super().handle(backend, api, body, headers=headers, **options)
        (entry,) = self.take_journal()
        self.counts["failures"] += bool(entry.failure)
        if entry.refusal or entry.lost:
            self.broken.append(f"{backend} in {api}: {entry.refusal or entry.lost}")
        elif entry.is_served:
            self.answers.setdefault(trace, []).append((backend, told_in(api, [entry.whole])))
        return response

    def _script(self, backend, trouble):
        period, seconds = divmod(time.monotonic() - self.began, _PERIOD_SECONDS)
        if backend == FLAPPING and _OUTAGE_SECONDS < seconds < 2 * _OUTAGE_SECONDS:
            return FaultScript(failures={backend: _OUTAGES[int(period) % len(_OUTAGES)]}, retry_after=1)
        if trouble == LEAVES:
            return FaultScript(is_endless=True)
        return FaultScript(failures={backend: trouble} if trouble else {})


class Trickling(Server):
    async def before_event(self, number, response):
        """Streams are then open when a reload comes."""
        await asyncio.sleep(0.02 * (number == 2))
