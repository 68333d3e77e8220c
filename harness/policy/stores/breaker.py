"""A circuit breaker between a guard and its store, with a backlog for the writes that an outage holds up.

A store that fails at once costs nothing to ask again. One that made a request wait before it failed is *hanging*, and
requests then fail at once, without asking it. Reads and writes hang apart, since a locked file can still be read. A
probe ends that state: `catch_up` makes one, and so does one request in each second if nobody calls that.

A turn that may go anywhere is served during an outage, and its answer may open a tool loop. If who issued that were
lost, the loop's backend would be a guess. So those writes wait in the backlog. This process's loads see them there, and
the store gets them as soon as it can.
"""

import threading
import time
from collections.abc import Callable
from enum import Enum, auto
from itertools import islice

from msgspec import Struct

from harness.policy.errors import StoreError
from harness.policy.stores.protocol import Kind, Load, Result, Save, Store, WouldBlockError, Write, run_batch

_SLOW_SECONDS = 0.1
_PROBE_SECONDS = 1
_SETTLING_SECONDS = 1
_MAX_BACKLOG = 100_000
_MAX_WRITES_OF_A_KEY = 4
_WRITTEN_AT_ONCE = 500


class _Probe(Struct, frozen=True, tag_field="format", tag="probe.v1"):
    """A value that is written only to see whether the store takes writes."""


_READ_PROBE = Load({_Probe: [""]})
WRITE_PROBE = Save([Write(_Probe, "", lambda _: _Probe())], expected={_Probe: {"": _Probe()}})
"""Fails while writes do, and for a moment after, in which other replicas write their backlogs."""


class _State(Enum):
    """`_ask` goes down this list when the store fails, and only `_probe` comes back up."""

    UP = auto()
    FAILS = auto()
    """It has failed at once, so every request still asks it."""
    WRITES_HANG = auto()
    ALL_HANGS = auto()


class Breaker:
    """Any number of threads may use one."""

    def __init__(
        self, store: Store, clock: Callable[[], float], on_error: Callable[[StoreError], object] | None
    ) -> None:
        self._store = store
        self._clock = clock
        self._on_error = on_error
        self._state = _State.UP
        self._cause = ""
        self._next_probe = 0.0
        self._settled_at = -float("inf")
        self._probing = threading.Lock()
        self._backlog: dict[tuple[Kind, str], list[Write]] = {}
        self._backlog_lock = threading.Lock()

    @property
    def is_behind(self) -> bool:
        """Whether `catch_up` has anything to do."""
        return self._state is not _State.UP or bool(self._backlog)

    @property
    def is_up(self) -> bool:
        return self._state is _State.UP

    def check(self) -> None:
        self.run(_READ_PROBE)

    def run(self, batch: Load | Save, *, may_block: bool = True) -> Result:
        """A failure of the store is in the result. Unless it `may_block`, this can raise `WouldBlockError`."""
        # A request probes only at its start, so that it never waits twice.
        if isinstance(batch, Load) and self.is_behind and self._is_probe_due():
            if not may_block:
                raise WouldBlockError
            self.catch_up()
        result = self._load(batch, may_block) if isinstance(batch, Load) else self._save(batch, may_block)
        if result.errors and self._on_error:
            self._on_error(StoreError(result.error))
        return result

    def catch_up(self) -> bool:
        """Probes the store, and writes a part of the backlog. Returns whether that went well, and more is left."""
        if not self._probing.acquire(blocking=False):
            return False
        try:
            return self._probe() and self._write_backlog() and bool(self._backlog)
        finally:
            self._probing.release()

    def _is_probe_due(self) -> bool:
        return time.monotonic() >= self._next_probe and not self._probing.locked()

    def _load(self, load: Load, may_block: bool) -> Result:
        if self._state is _State.ALL_HANGS:
            return Result().cut_off(load, self._cause)
        # The backlog is read first, or a write might leave it after the store was read and before the backlog is.
        waiting = self._waiting_for(load)
        result = self._ask(load, may_block)
        for write in waiting:
            if (new := write.change(result.get(write.kind, write.key))) is not None:
                result.values.setdefault(write.kind, {})[write.key] = new
        return result

    def _save(self, save: Save, may_block: bool) -> Result:
        is_hanging = self._state in (_State.WRITES_HANG, _State.ALL_HANGS)
        # Other replicas may still be writing their backlogs, so the store does not yet have all that it should.
        is_unsettled = save is WRITE_PROBE and (self._state is not _State.UP or self._clock() < self._settled_at)
        result = Result().cut_off(save, self._cause) if is_hanging or is_unsettled else self._ask(save, may_block)
        if result.outage:
            self._keep([write for write in save.writes if write.must_land and write.kind in result.errors])
        return result

    def _ask(self, batch: Load | Save, may_block: bool = True) -> Result:
        began = time.monotonic()
        result = run_batch(self._store, batch, may_block=may_block)
        if not result.outage:
            return result
        self._cause = result.outage
        if time.monotonic() - began >= _SLOW_SECONDS:
            self._next_probe = time.monotonic() + _PROBE_SECONDS
            only_writes = isinstance(batch, Save) and self._state is not _State.ALL_HANGS
            self._state = _State.WRITES_HANG if only_writes else _State.ALL_HANGS
        elif self._state is _State.UP:
            self._state = _State.FAILS
        return result

    def _probe(self) -> bool:
        if self._state is _State.ALL_HANGS:
            if self._ask(_READ_PROBE).outage:
                return False
            self._state = _State.WRITES_HANG
        if self._state is not _State.UP:
            if self._ask(WRITE_PROBE).outage:
                return False
            self._settled_at = self._clock() + _SETTLING_SECONDS
            self._state = _State.UP
        return True

    def _keep(self, writes: list[Write]) -> None:
        with self._backlog_lock:
            for write in writes if len(self._backlog) < _MAX_BACKLOG else ():
                earlier = self._backlog.get((write.kind, write.key), [])
                self._backlog[write.kind, write.key] = [*earlier, write][-_MAX_WRITES_OF_A_KEY:]

    def _waiting_for(self, load: Load) -> list[Write]:
        if not self._backlog:
            return []
        return [
            write for kind, keys in load.keys.items() for key in keys for write in self._backlog.get((kind, key), ())
        ]

    def _write_backlog(self) -> bool:
        with self._backlog_lock:
            due = dict(islice(self._backlog.items(), _WRITTEN_AT_ONCE))
        if self._ask(Save([write for writes in due.values() for write in writes])).outage:
            return False
        with self._backlog_lock:
            for place, writes in due.items():
                if self._backlog[place] is writes:  # Otherwise it has got another write meanwhile.
                    del self._backlog[place]
        return True
