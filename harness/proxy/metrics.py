"""The metrics for Prometheus. Each label's values come from the proxy's file or its code, and none from a request."""

from collections.abc import Iterable, Mapping
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from harness.policy import Standing
from harness.proxy.call import Outcome

_BUCKETS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300)
_KINDS = ("input", "cached", "output")


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        shared: dict[str, Any] = {"namespace": "routing", "registry": self._registry}
        payer = ["client", "backend"]
        self.open = Gauge("open_requests", "Requests and streams under way.", **shared)
        self.store_errors = Counter("store_errors", "Uses of the store that failed.", **shared)
        self.lost_lines = Counter("lost_log_lines", "Lines that the log's reader was too slow for.", **shared)
        self.reload_failed = Gauge("reload_failed", "1 if the last reload changed nothing.", **shared)
        self._served = Counter("requests", "Ended requests.", ["endpoint", "backend", "reason", "status"], **shared)
        self._failures = Counter("backend_failures", "Attempts that failed.", ["backend", "kind"], **shared)
        self._edits = Counter("edits", "Requests that were changed.", ["backend", "edit"], **shared)
        self._tokens = Counter("tokens", "Tokens as billed. Input includes the cached.", [*payer, "kind"], **shared)
        self._cost = Counter("cost", "What is known of the cost, in the currency of the prices.", payer, **shared)
        self._unpriced = Counter("unknown_cost", "Answers whose cost is not known.", [*payer, "lacks"], **shared)
        self._store_up = Gauge("store_up", "1 if the store worked when it was last used.", **shared)
        self._cooldown = Gauge("backend_cooldown_seconds", "What is left of a cooldown.", ["backend"], **shared)
        self._first_byte = Histogram(
            "first_byte_seconds", "The wait for an answer to begin.", ["backend"], buckets=_BUCKETS, **shared
        )

    def expect(self, clients: Iterable[str], backends: Mapping[str, bool]) -> None:
        """Prometheus misses a counter's first rise unless it has seen a zero. Each backend says if it has prices."""
        for client in clients:
            for backend, has_prices in backends.items():
                for kind in _KINDS:
                    self._tokens.labels(client, backend, kind)
                if has_prices:
                    self._cost.labels(client, backend)

    def count(self, outcome: Outcome) -> None:
        backend = outcome.backend
        self._served.labels(outcome.endpoint, backend, outcome.reason, outcome.status).inc()
        for failure in outcome.failures:
            self._failures.labels(failure.model, failure.kind).inc()
        if outcome.ending == "broken":
            self._failures.labels(backend, "broken_stream").inc()
        for edit in outcome.edits:
            self._edits.labels(backend, edit).inc()
        if outcome.first_byte is not None:
            self._first_byte.labels(backend).observe(outcome.first_byte - outcome.began)
        if bill := outcome.bill:
            for kind, count in (bill.tokens or {}).items():
                self._tokens.labels(outcome.client, backend, kind).inc(count or 0)
            if bill.cost is None:
                self._unpriced.labels(outcome.client, backend, bill.lacks).inc()
            else:
                self._cost.labels(outcome.client, backend).inc(bill.cost)

    def page(self, health: Mapping[str, Standing], *, store_is_up: bool) -> bytes:
        self._store_up.set(store_is_up)
        self._cooldown.clear()  # A reload may have removed a backend.
        for backend, standing in health.items():
            self._cooldown.labels(backend).set(standing.seconds_left)
        return generate_latest(self._registry)
