"""Where a request went: to an eligible model, and with its tool loop."""

from collections.abc import Callable, Iterator

from harness.policy import Config
from harness.providers.emulator import Entry
from harness.providers.issued import key_of
from harness.providers.parts import of_kind
from harness.replay.eligibility import may_fail_over, of_attempt, of_failover, of_loop, of_offer
from harness.replay.failures import Failure
from harness.replay.limits import LONG_SILENCE, SHORT_WAIT_SECONDS
from harness.replay.live.agent import Story
from harness.replay.live.environment import Environment
from harness.replay.live.judge.errors import FINAL_FAILURES
from harness.replay.live.judge.memory import RouterMemory
from harness.replay.live.judge.trip import RoundTrip


class RoutingJudge:
    def __init__(self, environment: Environment, config: Config, memory: RouterMemory) -> None:
        self._environment = environment
        self._config = config
        self._memory = memory
        self._boundary = memory.boundary
        self._failing_since: dict[str, float] = {}
        """When each backend first failed after its last answer."""
        self._unserved: dict[str, list[str]] = {}
        """For each loop's call, what the user had said when a request with its result first went unserved."""
        self._failed_again: set[str] = set()
        """The calls of stuck loops whose model has failed again, in a way after which nobody else could be asked."""

    def failures(self, trip: RoundTrip) -> Iterator[Failure]:
        for entry in trip.attempts:
            if entry.failure:
                self._failing_since.setdefault(entry.backend, entry.time)
        must_guess = self._memory.must_guess(trip)
        yield from self._of_eligibility(trip, must_guess=must_guess)
        if trip.story.open_calls and not must_guess:
            yield from self._of_the_loop(trip)

    def note(self, trip: RoundTrip) -> None:
        if trip.got is None and trip.story.open_calls:
            call = key_of(trip.story.open_calls[0])
            self._unserved.setdefault(call, trip.story.users_words)
            if self._is_stuck(trip.story) and any(entry.failure in FINAL_FAILURES for entry in trip.attempts):
                self._failed_again.add(call)
        if served := trip.served:
            self._failing_since.pop(served.backend, None)

    def fails_over(self, trip: RoundTrip) -> bool:
        return bool(trip.story.open_calls) and may_fail_over(self._config, trip.issuer, trip.healthy)

    def homes(self, trip: RoundTrip) -> list[str]:
        """The healthy backends on which the open loop may go on."""
        twins = [name for name in trip.healthy if self._boundary(name) == self._boundary(trip.issuer)]
        if self.fails_over(trip):
            hands_off = self._config.tuning.loop_failover == "handoff"
            return _in_role(trip) if hands_off and not twins else twins
        return [name for name in twins if trip.issuer in twins and self._environment.is_same_model(name, trip.issuer)]

    def able_to_serve(self, trip: RoundTrip, could_serve: Callable[[str], bool]) -> str | None:
        """A backend that could have served. If reasoning holds the request, each of its boundaries must have one."""
        able = filter(could_serve, self.homes(trip) if trip.story.open_calls else _in_role(trip))
        if not (held_by := {self._boundary(part.issuer) for part in self._memory.holding(trip.story.parts)}):
            return next(able, None)
        by_boundary = {self._boundary(name): name for name in able}
        return by_boundary[min(held_by)] if held_by <= by_boundary.keys() else None

    def _of_eligibility(self, trip: RoundTrip, *, must_guess: bool) -> Iterator[Failure]:
        parts = trip.story.parts
        is_bound = bool(
            trip.story.open_calls or trip.step.stored or of_kind(parts, "file") or self._memory.holding(parts)
        )
        terms = trip.terms
        for entry in trip.attempts:
            is_locked = is_bound and (must_guess or self._boundary(entry.backend) == self._boundary(trip.issuer))
            for failure in (
                *of_attempt(terms, entry.backend, is_locked=is_locked),
                *of_offer(entry.backend, trip.candidates),
            ):
                yield failure._replace(cause="ignores-constraints")
            terms = terms if entry.is_served else terms.without(entry.backend)

    def _of_the_loop(self, trip: RoundTrip) -> Iterator[Failure]:
        story = trip.story
        if any(key_of(call) in self._failed_again for call in story.open_calls):
            return
        homes = self.homes(trip)
        moved = "moves-loop-after-failover" if story.last_answer.in_outage else "moves-tool-loop"
        for entry in trip.attempts:
            if self.fails_over(trip):
                takes_over = self._may_take_over(entry, trip)
                found = of_failover(self._config, trip.issuer, entry.backend, trip.healthy, takes_over=takes_over)
                yield from (failure._replace(cause="fails-over-in-a-loop") for failure in found)
            else:
                yield from (failure._replace(cause=moved) for failure in of_loop(trip.issuer, entry.backend, homes))
            if entry.failure and self._is_stuck(story):
                return

    def _may_take_over(self, entry: Entry, trip: RoundTrip) -> bool:
        """Whether the backend runs the loop's own model, and the loop's own backend is out for long."""
        model = self._config.model(trip.issuer).model
        if not model or model != self._config.model(entry.backend).model:
            return False
        own = [one for one in trip.attempts if one.backend == trip.issuer and one.failure]
        is_blamed = any(one.failure == "no_credit" for one in own)
        is_limited = any(one.limited_until - one.time > SHORT_WAIT_SECONDS for one in own)
        is_failing = bool(own) and entry.time - self._failing_since[trip.issuer] >= LONG_SILENCE.least
        return is_blamed or is_limited or is_failing or trip.issuer not in trip.candidates

    def _is_stuck(self, story: Story) -> bool:
        """Whether the user has spoken again in a loop that went unserved. If its model fails again, it may move."""
        if not story.open_calls or self._config.tuning.loop_failover == "reject":
            return False
        words = story.users_words
        return bool(words) and self._unserved.get(key_of(story.open_calls[0]), words) != words


def _in_role(trip: RoundTrip) -> list[str]:
    return list(filter(trip.terms.in_role, trip.healthy))
