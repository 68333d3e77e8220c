"""One JSON line for each request, and the metrics."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import msgspec
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from harness.policy import StoreError
from harness.proxy.call import Outcome

_MAX_WAITING_LINES = 50_000
_GATHER_SECONDS = 0.02
_LAST_LINES_SECONDS = 2
_REPEAT_SECONDS = 10
_BUCKETS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300)


class Log:
    """Writes from a thread, so that a pipe which nobody reads stops no stream. Then it loses its oldest lines."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._is_closed = False
        self._lines: deque[bytes] = deque(maxlen=_MAX_WAITING_LINES)
        self._has_lines = threading.Event()
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()

    def add(self, line: bytes) -> None:
        self._lines.append(line + b"\n")
        self._has_lines.set()

    def close(self) -> None:
        self._is_closed = True
        self._has_lines.set()
        self._writer.join(_LAST_LINES_SECONDS)

    def _write(self) -> None:
        while self._lines or not self._is_closed:
            self._has_lines.wait(_LAST_LINES_SECONDS if self._is_closed else None)
            self._has_lines.clear()
            waiting = b"".join([self._lines.popleft() for _ in range(len(self._lines))])
            with suppress(OSError), open(self._descriptor, "wb", closefd=False) as stream:
                stream.write(waiting)
            time.sleep(_GATHER_SECONDS)


class Telemetry:
    def __init__(self, log_request: Callable[[bytes], None], log_problem: Callable[[bytes], None]) -> None:
        self._log_request = log_request
        self.log_problem = log_problem
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        shared: dict[str, Any] = {"namespace": "routing", "registry": registry}
        self.open = Gauge("open_requests", "Requests and streams under way.", **shared)
        self._served = Counter("requests", "Ended requests.", ["endpoint", "backend", "reason", "status"], **shared)
        self._failures = Counter("backend_failures", "Attempts that failed.", ["backend", "kind"], **shared)
        self._store_errors = Counter("store_errors", "Uses of the store that failed.", **shared)
        self._first_byte = Histogram(
            "first_byte_seconds", "The wait for an answer to begin.", ["backend"], buckets=_BUCKETS, **shared
        )
        self._next_warnings: dict[str, float] = {}

    def note(self, outcome: Outcome) -> None:
        self._served.labels(outcome.endpoint, outcome.backend, outcome.reason, outcome.status).inc()
        for failure in outcome.failures:
            self._failures.labels(failure.model, failure.kind).inc()
        if outcome.ending == "broken":
            self._failures.labels(outcome.backend, "broken_stream").inc()
        if outcome.first_byte is not None:
            self._first_byte.labels(outcome.backend).observe(outcome.first_byte - outcome.began)
        line: dict[str, object] = {
            "time": datetime.now(UTC),
            "endpoint": outcome.endpoint,
            "status": outcome.status,
            "client": outcome.client,
            "route": outcome.route,
            "session": outcome.session,
            "backend": outcome.backend,
            "reason": outcome.reason,
            "explanation": outcome.explanation,
            "edits": outcome.edits,
            "failures": [{"backend": one.model, "kind": one.kind, "cause": one.summary} for one in outcome.failures],
            "ending": outcome.ending,
            "seconds": round(time.monotonic() - outcome.began, 3),
        }
        if outcome.instead:
            line["apply_would"] = outcome.instead
        self._log_request(msgspec.json.encode(line))

    def note_store_error(self, error: StoreError) -> None:
        self._store_errors.inc()
        self._warn("the store", str(error))

    def note_backend_problem(self, backend: str, problem: str) -> None:
        self._warn(f"the backend {backend}", f"the backend {backend} cannot be asked: {problem}")

    def _warn(self, subject: str, message: str) -> None:
        if (now := time.monotonic()) >= self._next_warnings.get(subject, 0):
            self._next_warnings[subject] = now + _REPEAT_SECONDS
            self.log_problem(os.fsencode(f"routing-harness: {message}"))

    def metrics(self) -> bytes:
        return generate_latest(self._registry)
