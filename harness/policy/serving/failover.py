"""What follows a failed attempt: another backend, the same one with less state or after a wait, or nothing.

Each failure is added to the request's `attempts`, and the request is decided again from the same snapshot.

A request is sent once to each backend. Beyond that it has one send without state that was refused, and `retries` more.
"""

import random
from collections.abc import Callable, Container
from typing import Any

from msgspec.structs import replace

from harness.policy.config import Config
from harness.policy.identity import trimmed, trimmed_ids
from harness.policy.rules.decision import Decision
from harness.policy.rules.request import Cause, FailedAttempt, Request, run_the_same_model
from harness.policy.rules.snapshot import Snapshot
from harness.policy.serving.commands import Sleep, Steps
from harness.policy.serving.failures import MAX_WAIT_SECONDS, Failure
from harness.policy.serving.unserved import backend_error

_FIRST_BACK_OFF_SECONDS = 0.5
_MAX_TIME_OUTS = 2
"""An attempt that timed out may have been billed."""


class Failover:
    def __init__(
        self,
        config: Config,
        request: Request,
        snapshot: Snapshot,
        decide: Callable[[Request], Steps[Decision]],
        body_for: Callable[[Decision], dict[str, Any]],
        must_await_the_store: Callable[[Decision], Steps[bool]],
        clock: Callable[[], float],
        *,
        retries: int,
        take_the_clients_key: Container[str],
    ) -> None:
        self._config = config
        self._request = request
        self._snapshot = snapshot
        self._decide = decide
        self._body_for = body_for
        self._must_await_the_store = must_await_the_store
        self._clock = clock
        self._retries_left = retries
        self._take_the_clients_key = take_the_clients_key
        self._waits = 0
        self._time_outs = 0
        self._has_dropped_state = False
        self.awaits_the_store = False
        """Whether a loop has kept its reasoning only because the store fails."""
        self.failures: dict[str, Failure] = {}
        """The latest of each model."""
        self._decisions: dict[str, Decision] = {}
        """The decision that led to each of those."""
        self._out_for_long: set[str] = set()
        self._stuck: set[str] = set()
        """The models that have failed it although the user has spoken since the loop went unserved."""

    def after(self, failure: Failure, failed: Decision, *, has_failed_for_long: bool) -> Steps[Decision | None]:
        """The next attempt, or None if nothing is left. Raises `UnservedError` if the client must see this failure."""
        if self._would_hide_an_outage(failure):
            return None
        self.failures[failure.model] = failure
        self._decisions[failure.model] = failed
        if is_the_clients_fault(failure, self._take_the_clients_key):
            raise backend_error(failure)
        if failure.kind == "unexplained" and not failure.refusal:
            return (yield from self._after_unexplained(failure, failed))
        self._time_outs += failure.kind == "timed_out"
        if self._time_outs >= _MAX_TIME_OUTS:
            return None
        if failure.refusal:
            return (yield from self._after_refusal(failure, failed))
        return (yield from self._after_outage(failure, failed, has_failed_for_long))

    def wait_out(self, model: str, seconds: float) -> Steps[None]:
        """Waits for the end of a cooldown that an earlier request began, if that is near."""
        if model not in self.failures and 0 < seconds <= MAX_WAIT_SECONDS and self._retries_left > 0:
            yield from self._wait(seconds)

    def _would_hide_an_outage(self, failure: Failure) -> bool:
        """A last resort was expected to refuse. Its error would make the client give up, where a retry may succeed."""
        is_expected = failure.model in self._request.unsuited and failure.kind in ("request", "unexplained")
        suited = [earlier for model, earlier in self.failures.items() if model not in self._request.unsuited]
        return is_expected and not failure.refusal and any(earlier.is_transient for earlier in suited)

    def _after_outage(self, failure: Failure, failed: Decision, has_failed_for_long: bool) -> Steps[Decision | None]:
        self._note(failure.model, "timed_out" if failure.kind == "timed_out" else "failed")
        if self._request.mode == "observe":
            return (yield from self._again_later())  # Nothing would bring a conversation back, or hold its loop.
        self._note_how_long(failure, has_failed_for_long)
        another = yield from self._another_model()
        if not another and failed.situation.tool_loop and (self._out_for_long or self._stuck):
            self._request = replace(
                self._request,
                is_out_for_long=self._request.is_out_for_long or bool(self._out_for_long),
                is_stuck=self._request.is_stuck or bool(self._stuck),
            )
            another = yield from self._another_model()
        if another and self._may_end_the_request(another.model, failure.model):
            # A retry has the better chance, so it comes first.
            return (yield from self._again_later()) or another
        # The search for an issuer has ended here, and one that refused may take the request with less.
        if not another and self._request.refused_by:
            another = yield from self._with_less_reasoning(self.failures[self._request.refused_by[0]])
        return another or (yield from self._again_later())

    def _may_end_the_request(self, model: str, failed: str) -> bool:
        is_a_step_down = model in self._request.unsuited and failed not in self._request.unsuited
        return is_a_step_down or model in self._snapshot.health.giving_unexplained_errors(self._clock())

    def _note_how_long(self, failure: Failure, has_failed_for_long: bool) -> None:
        is_short_limit = failure.wait is not None and failure.wait <= MAX_WAIT_SECONDS and failure.kind == "limited"
        is_long = has_failed_for_long or failure.kind == "account" or (failure.wait or 0) > MAX_WAIT_SECONDS
        # A short limit is waited out where that is possible, since a hand-off loses the loop's reasoning and its cache.
        if is_long and not (is_short_limit and self._retries_left > 0):
            self._out_for_long.add(failure.model)
        if self._snapshot.has_spoken_since_unserved and not is_short_limit:
            self._stuck.add(failure.model)

    def _after_unexplained(self, failure: Failure, failed: Decision) -> Steps[Decision]:
        """It may be a safety block, so it goes nowhere else. It may also be a refusal in words that nobody listed."""
        if failure.reported is None and self._request.mode == "apply" and self._may_drop_state:
            lighter = replace(self._request, drops_unknown_reasoning=True)
            if (without := (yield from self._if_it_differs(lighter, failed))) and without.model == failed.model:
                return self._going_without(lighter, without)
        raise backend_error(failure)

    def _after_refusal(self, failure: Failure, refused: Decision) -> Steps[Decision | None]:
        """Asks each boundary where the issuer was a guess. Then finished turns' reasoning goes, and last all of it."""
        if self._request.drops_reasoning or self._request.mode != "apply":
            raise backend_error(failure)
        self._note(failure.model, "refused")
        is_guess = refused.situation.is_guess
        if is_guess and self._may_search() and (another := (yield from self._another_model())):
            return another
        if lighter := (yield from self._with_less_reasoning(failure)):
            return lighter
        if self.awaits_the_store or (is_guess and self._request.failed_models):
            return (yield from self._again_later())
        raise backend_error(failure)

    def _with_less_reasoning(self, refusal: Failure) -> Steps[Decision | None]:
        if refusal.refusal != "reasoning" or not self._may_drop_state:
            return None
        refused = self._decisions[refusal.model]
        lighter = replace(self._request, drops_unknown_reasoning=True)
        bare = replace(self._request, drops_reasoning=True)
        without_unknown = yield from self._if_it_differs(lighter, refused)
        without_any = yield from self._if_it_differs(bare, without_unknown or refused)
        if without_any and refused.situation.is_guess and self._awaits_the_issuer(without_any.model):
            without_any = None
        if without_any and (yield from self._must_await_the_store(without_any)):
            self.awaits_the_store = True
            without_any = None
        # With only one send left, it must be the one that cannot be refused.
        has_two_sends = self._retries_left >= (2 if self._has_dropped_state else 1)
        if without_unknown and (has_two_sends or not without_any):
            return self._going_without(lighter, without_unknown)
        return without_any and self._going_without(bare, without_any)

    def _awaits_the_issuer(self, successor: str) -> bool:
        """A model that has failed may be the issuer. Its loop waits for it, unless it would be handed off anyway."""
        same = {model for model in self._out_for_long if run_the_same_model(self._config, successor, model)}
        given_up = set() if self._config.tuning.loop_failover == "reject" else same | self._stuck
        return not given_up.issuperset(self._request.failed_models)

    def _may_search(self) -> bool:
        request = self._request
        # A stored id that this tenant was not issued may be another's.
        may_be_anothers = request.provider_bound and trimmed(request.identity.tenant)
        return not (may_be_anothers or request.drops_unknown_reasoning)

    @property
    def _may_drop_state(self) -> bool:
        return not self._has_dropped_state or self._retries_left > 0

    def _if_it_differs(self, request: Request, earlier: Decision) -> Steps[Decision | None]:
        """The decision for that request, unless its model would get the same body as it does without the change."""
        decision = yield from self._decide(request)
        if decision.rejected or decision.model in request.failed_models:
            return None
        if earlier.model != decision.model:
            earlier = self._decisions.get(decision.model, earlier)
        return None if self._body_for(decision) == self._body_for(earlier) else decision

    def _going_without(self, request: Request, decision: Decision) -> Decision:
        self._request = request
        if self._has_dropped_state:
            self._retries_left -= 1
        self._has_dropped_state = True
        return decision

    def _another_model(self) -> Steps[Decision | None]:
        """One that has refused an earlier form of the request is asked again only at the price of a retry."""
        decision = yield from self._decide(self._request)
        if decision.rejected or decision.model in self._request.failed_models + self._request.refused_by:
            return None
        if decision.model in self.failures:
            if self._retries_left <= 0:
                return None
            self._retries_left -= 1
        return decision

    def _again_later(self) -> Steps[Decision | None]:
        now = self._clock()
        hopeful = [failure for failure in self.failures.values() if _may_be_repeated(failure, now)]
        if not hopeful or self._retries_left <= 0:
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
        self._retries_left -= 1
        yield Sleep(seconds)

    def _note(self, model: str, cause: Cause) -> None:
        self._request = replace(self._request, attempts=(*self._request.attempts, FailedAttempt(model, cause)))


def is_the_clients_fault(failure: Failure, take_the_clients_key: Container[str]) -> bool:
    """No other backend is then asked, and none is blamed."""
    must_log_in = failure.refuses_the_key and failure.model in take_the_clients_key
    return must_log_in or (failure.kind == "request" and not failure.refusal)


def _may_be_repeated(failure: Failure, now: float) -> bool:
    is_forbidden = failure.answer is not None and failure.answer.headers.get("x-should-retry", "").lower() == "false"
    return failure.is_transient and not is_forbidden and failure.ready_at - now <= MAX_WAIT_SECONDS
