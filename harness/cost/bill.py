"""The providers' rule for their caches, and what one session costs by it: as it was routed, and on one backend."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from harness.cost.sessions import CACHE_SECONDS, TracedSession
from harness.support.prices import Prices

DEFAULT_PRICES = Prices(prompt=1.25, cached_input=0.1, output=5)


class Place(NamedTuple):
    """Each has a cache of its own."""

    backend: str
    model: str


_ONE_BACKEND = Place("", "")


@dataclass
class Tally:
    """Of one session, or of all. A cost is in units, which are tokens times their price."""

    counts: Counter[str] = field(default_factory=Counter)
    routed: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    """By the fields of a `Breakdown`."""
    baseline: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    served_by: Counter[str] = field(default_factory=Counter)

    def add(self, other: "Tally") -> None:
        self.counts.update(other.counts)
        self.served_by.update(other.served_by)
        for ours, theirs in ((self.routed, other.routed), (self.baseline, other.baseline)):
            for name, units in theirs.items():
                ours[name] += units


class Bill:
    def __init__(self, session: TracedSession, prices_at: Callable[[Place], Prices], baseline_prices: Prices) -> None:
        self._session = session
        self._prices_at = prices_at
        self._baseline_prices = baseline_prices
        self._seen: defaultdict[tuple[Place, str], list[int]] = defaultdict(list)
        """The requests that each cache has had. A client that changes its model meets another cache too."""
        self._last_models: dict[int, str] = {}
        self.tally = Tally()

    def cached(self, number: int, place: Place) -> int:
        """The tokens that the request would find in that cache."""
        requests = self._session.requests
        request = requests[number]
        found = 0
        for earlier in reversed(self._seen[place, request.model]):
            if found >= request.shared or request.time - requests[earlier].time > CACHE_SECONDS:
                break
            if earlier != number:
                found = max(found, self._session.shared(number, earlier, above=found))
        return found

    def add(self, number: int, served: Place, repeated: Sequence[Place]) -> None:
        """A request that was served. It was also answered at the `repeated` places, for nobody."""
        request = self._session.requests[number]
        at_best = self.cached(number, _ONE_BACKEND)
        cached = self.cached(number, served)
        starts_cold = self._last_models.get(request.thread) != request.model
        self._last_models[request.thread] = request.model

        def charge(costs: defaultdict[str, float], prices: Prices, cached: int) -> None:
            written = prices.prompt if prices.cache_write is None else prices.cache_write
            costs["output"] += request.output * prices.output
            costs["cached_input"] += cached * (prices.cached_input or 0)
            costs["moves"] += (at_best - cached) * written
            costs["cold_starts" if starts_cold else "pauses"] += (request.shared - at_best) * written
            costs["cold_starts" if starts_cold else "new_input"] += (request.input - request.shared) * written

        tally = self.tally
        charge(tally.routed, self._prices_at(served), cached)
        charge(tally.baseline, self._baseline_prices, at_best)
        for place in repeated:
            wasted: defaultdict[str, float] = defaultdict(float)
            charge(wasted, self._prices_at(place), self.cached(number, place))
            tally.routed["repeats"] += sum(wasted.values())
        for place in {_ONE_BACKEND, served, *repeated}:
            self._seen[place, request.model].append(number)
        tally.counts.update(input_tokens=request.input, cached_tokens=cached, cached_at_best=at_best)
        tally.served_by[served.backend] += 1
