"""The invariants of a live request, judged from the providers' journal and from what the agent sent and got.

Each module judges one thing. `routing` asks where the request went, `refusals` whether backends took it, `history` and
`request` whether all of it arrived, `answer` what came back, and `errors` what the client saw of a failure. `memory`
knows what a router has had the chance to know, which is all that can be demanded of it.
"""

from collections.abc import Callable

from harness.policy import Config
from harness.replay.failures import Failure, Invariant
from harness.replay.live.environment import Environment
from harness.replay.live.judge import answer, errors, refusals, request
from harness.replay.live.judge.history import HistoryJudge
from harness.replay.live.judge.memory import RouterMemory
from harness.replay.live.judge.routing import RoutingJudge
from harness.replay.live.judge.trip import RoundTrip

__all__ = ["Judge", "RoundTrip", "losses"]


class Judge:
    def __init__(self, environment: Environment, config: Config) -> None:
        self.memory = RouterMemory(environment.providers, config)
        self.routing = RoutingJudge(environment, config, self.memory)
        self._history = HistoryJudge(environment.providers, self.memory, self.routing)

    def failures(self, trip: RoundTrip, could_serve: Callable[[str], bool]) -> list[Failure]:
        """The failures after which the conversation cannot go on.

        `could_serve` says whether a backend would take the turn without other boundaries' reasoning.
        """
        found = list(self.routing.failures(trip))
        found += refusals.failures(trip, self.memory, found)
        found += self._history.failures(trip)
        if trip.step.judges_failures:
            found += errors.failures(trip, self.memory)
        self.routing.note(trip)
        # A request that was refused is not served either, and one cause is enough.
        if not (trip.has_left or any(failure.invariant == Invariant.ACCEPTED for failure in found)):
            found += answer.failures(trip, self.memory, lambda: self.routing.able_to_serve(trip, could_serve))
        self.memory.note(trip)
        return list(dict.fromkeys(found))


def losses(trip: RoundTrip) -> list[Failure]:
    """The failures after which the conversation can still go on."""
    return [*request.losses(trip), *answer.losses(trip), *errors.losses(trip)]
