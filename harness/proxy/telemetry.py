"""What the proxy tells its operator: one JSON line for each request, problems, and the metrics."""

import time
import traceback
from collections.abc import Callable
from datetime import UTC, datetime

import msgspec

from harness.policy import StoreError
from harness.proxy.call import Outcome
from harness.proxy.metrics import Metrics

_REPEAT_SECONDS = 10


class Telemetry:
    def __init__(self, log_request: Callable[[bytes], bool], log_problem: Callable[[bytes], object]) -> None:
        """`log_request` returns whether it has taken the line."""
        self._log_request = log_request
        self._log_problem = log_problem
        self.metrics = Metrics()
        self._next_warnings: dict[str, float] = {}

    def note(self, outcome: Outcome) -> None:
        self.metrics.count(outcome)
        if not self._log_request(msgspec.json.encode(_line_of(outcome))):
            self.metrics.lost_lines.inc()

    def note_store_error(self, error: StoreError) -> None:
        self.metrics.store_errors.inc()
        self._warn("the store", str(error))

    def note_backend_problem(self, backend: str, problem: str) -> None:
        self._warn(f"the backend {backend}", f"the backend {backend} cannot be asked: {problem}")

    def tell(self, message: str) -> None:
        self._log_problem(f"routing-harness: {message}".encode(errors="replace"))

    def _warn(self, subject: str, message: str) -> None:
        if (now := time.monotonic()) >= self._next_warnings.get(subject, 0):
            self._next_warnings[subject] = now + _REPEAT_SECONDS
            self.tell(message)


def crash_report(error: Exception, place: str = "") -> str:
    """The error's message is left out, since that may quote a request or a key."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    return f"internal {type(error).__name__}{place and f' in {place}'}\n{frames}".rstrip()


def _line_of(outcome: Outcome) -> dict[str, object]:
    line: dict[str, object] = {
        "time": datetime.now(UTC),
        "id": outcome.id,
        "endpoint": outcome.endpoint,
        "status": outcome.status,
        "client": outcome.client,
        "route": outcome.route,
        "model": outcome.model,
        "session": outcome.session,
        "conversation": outcome.receipt.conversation,
        "backend": outcome.backend,
        "reason": outcome.reason,
        "explanation": outcome.explanation,
        "edits": outcome.edits,
        "failures": [{"backend": one.model, "kind": one.kind, "cause": one.summary} for one in outcome.failures],
        "ending": outcome.ending,
        "seconds": round(time.monotonic() - outcome.began, 3),
        "usage": outcome.bill and outcome.bill.tokens,
        "cost": outcome.bill and outcome.bill.cost,
    }
    if outcome.traceparent:
        line["traceparent"] = outcome.traceparent
    if outcome.instead:
        line["apply_would"] = outcome.instead
    return line
