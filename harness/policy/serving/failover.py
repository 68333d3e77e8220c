"""What follows a failed attempt: another model, the same one after a wait, or nothing.

Each failure is added to the request's `attempts`, and the request is decided again from the same snapshot.
"""

import random
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from harness.policy.identity import trimmed, trimmed_ids
from harness.policy.rules.decision import Decision
from harness.policy.rules.request import Cause, FailedAttempt, Request
from harness.policy.serving.commands import Sleep, Steps
from harness.policy.serving.failures import MAX_WAIT_SECONDS, Failure
from harness.policy.serving.unserved import backend_error

MAX_BOUNDARIES_ASKED = 3
"""How far the search for an unknown issuer goes."""
_FIRST_BACK_OFF_SECONDS = 0.5


class Failover:
    def __init__(
        self,
        request: Request,
        decide: Callable[[Request], Steps[Decision]],
        body_for: Callable[[Decision], dict[str, Any]],
        clock: Callable[[], float],
        *,
        retries: int,
        has_spoken_since_unserved: bool,
    ) -> None:
        self._request = request
        self._decide = decide
        self._body_for = body_for
        self._clock = clock
        self._retries = retries
        self._has_spoken_since_unserved = has_spoken_since_unserved
        self._waits = 0
        self._has_timed_out = False
        self.failures: dict[str, Failure] = {}
        """The latest of each model."""
        self._decisions: dict[str, Decision] = {}
        """The decision that led to each of those."""

    def after(self, failure: Failure, failed: Decision) -> Steps[Decision | None]:
        """The next attempt, or None if nothing is left. Raises `UnservedError` if no other attempt could help."""
        self.failures[failure.model] = failure
        self._decisions[failure.model] = failed
        if failure.kind == "request" and not failure.refusal:
            raise backend_error(failure)
        # An attempt that timed out may have been billed, so only one follows it.
        if self._has_timed_out:
            return None
        self._has_timed_out = failure.kind == "timed_out"
        if failure.refusal:
            return (yield from self._after_refusal(failure, failed))
        return (yield from self._after_outage(failure))

    def wait_out(self, model: str, seconds: float) -> Steps[None]:
        """Waits for the end of a cooldown that an earlier request began, if that is near."""
        if model not in self.failures and 0 < seconds <= MAX_WAIT_SECONDS and self._waits < self._retries:
            yield from self._wait(seconds)

    def _after_outage(self, failure: Failure) -> Steps[Decision | None]:
        self._note(failure.model, "timed_out" if failure.kind == "timed_out" else "failed")
        if another := (yield from self._another_model()):
            return another
        is_short_limit = failure.kind == "limited" and failure.wait is not None and failure.wait <= MAX_WAIT_SECONDS
        if self._has_spoken_since_unserved and not is_short_limit:
            self._request = replace(self._request, is_stuck=True)
            if another := (yield from self._another_model()):
                return another
        return (yield from self._same_model_later())

    def _after_refusal(self, failure: Failure, refused: Decision) -> Steps[Decision | None]:
        """Asks another boundary where the issuer was a guess, and at last goes without the reasoning."""
        if self._request.drops_reasoning or self._request.mode != "apply":
            raise backend_error(failure)
        self._note(failure.model, "refused")
        if refused.situation.is_guess:
            if self._may_search() and (another := (yield from self._another_model())):
                return another
            # A model that could not be asked may be the issuer.
            if self._request.failed_models:
                return (yield from self._same_model_later())
        if failure.refusal == "reasoning":
            self._request = replace(self._request, drops_reasoning=True)
            without = yield from self._another_model()
            if without and self._body_for(without) != self._body_for(refused):
                return without
        raise backend_error(failure)

    def _may_search(self) -> bool:
        request = self._request
        # A stored id that this tenant was not issued may be another's.
        may_be_anothers = request.provider_bound and trimmed(request.identity.tenant)
        return not may_be_anothers and len(request.refused_by) < MAX_BOUNDARIES_ASKED

    def _another_model(self) -> Steps[Decision | None]:
        decision = yield from self._decide(self._request)
        is_out = decision.rejected or decision.model in self._request.failed_models + self._request.refused_by
        return None if is_out else decision

    def _same_model_later(self) -> Steps[Decision | None]:
        now = self._clock()
        hopeful = [failure for failure in self.failures.values() if _may_be_repeated(failure, now)]
        if not hopeful or self._waits >= self._retries:
            return None
        back_off = self._back_off(now)
        waits = {failure.model: back_off if failure.wait is None else failure.ready_at - now for failure in hopeful}
        soonest = min(waits, key=waits.__getitem__)
        yield from self._wait(max(waits[soonest], 0))
        return self._decisions[soonest]

    def _back_off(self, now: float) -> float:
        # The jitter is seeded, so that a replay waits alike, while requests that failed together return apart.
        jitter = random.Random(f"{now} {trimmed_ids(self._request.identity)}").uniform(0.5, 1)
        doubled: float = _FIRST_BACK_OFF_SECONDS * 2 ** min(self._waits, 8)
        return min(doubled, MAX_WAIT_SECONDS) * jitter

    def _wait(self, seconds: float) -> Steps[None]:
        self._waits += 1
        yield Sleep(seconds)

    def _note(self, model: str, cause: Cause) -> None:
        self._request = replace(self._request, attempts=(*self._request.attempts, FailedAttempt(model, cause)))


def _may_be_repeated(failure: Failure, now: float) -> bool:
    is_forbidden = failure.headers.get("x-should-retry", "").lower() == "false"
    return failure.may_pass and not is_forbidden and failure.ready_at - now <= MAX_WAIT_SECONDS
