"""Keeps a run within its plan's `max_requests` and `max_cost`."""

from collections.abc import Iterable

from harness.measure.outcomes import MeteredRequest, Outcomes, cost_of
from harness.measure.plan import Plan


class CappedError(Exception):
    """The run has reached one of its plan's caps."""


class Caps:
    def __init__(self, plan: Plan, earlier: Outcomes) -> None:
        self._plan = plan
        finished = [request for outcome in earlier for request in outcome.exchanges]
        unfinished = earlier.header.unfinished
        self._requests = len(finished) + len(unfinished)
        # One of unknown cost may be why the run stopped. It is played again, perhaps through a mended arm.
        self._spent: float | None = sum(cost_of([request], plan) or 0 for request in unfinished)
        self.add_cost(finished)

    def check(self) -> None:
        """Raises `CappedError` unless one more request may be made."""
        plan = self._plan
        if plan.max_requests is not None and self._requests >= plan.max_requests:
            raise CappedError(f"it has made the {plan.max_requests} requests that max_requests allows")
        if plan.max_cost is not None and self._spent is None:
            raise CappedError("an answer has no usage or no price, so max_cost cannot be kept")
        if plan.max_cost is not None and (self._spent or 0) >= plan.max_cost:
            raise CappedError(f"it has reached the max_cost of {plan.max_cost:g}")

    def count_request(self) -> None:
        self.check()
        self._requests += 1

    def add_cost(self, exchanges: Iterable[MeteredRequest]) -> None:
        cost = cost_of(exchanges, self._plan)
        self._spent = None if cost is None or self._spent is None else self._spent + cost
