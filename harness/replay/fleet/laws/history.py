"""All that the laws consult about one fleet."""

from harness.corpus.model import Scenario
from harness.providers.emulator import Providers
from harness.replay.fleet.journal import ClientCall
from harness.replay.fleet.laws.health import ObservedHealth
from harness.replay.fleet.laws.memory import Memory


class FleetHistory:
    def __init__(self, scenario: Scenario, providers: Providers, journal: list[ClientCall]) -> None:
        assert scenario.world
        assert scenario.world.fleet
        self.api = scenario.world.api
        self.fleet = scenario.world.fleet
        self.config = scenario.config
        self.providers = providers
        self.memory = Memory(self.fleet, self.config, journal)
        self.health = ObservedHealth(self.memory, journal)

    def are_twins(self, one: str, other: str) -> bool:
        return self.config.boundary(one) == self.config.boundary(other)

    def run_the_same_model(self, one: str, other: str) -> bool:
        return self.config.model(one).model == self.config.model(other).model != ""

    def homes(self, call: ClientCall) -> list[str]:
        """The backends of its route that can read the last answer's state."""
        return [name for name in call.route.backends if self.are_twins(name, call.last_answer.backend)]

    def is_up(self, backend: str, call: ClientCall) -> bool:
        """Whether it had no outage for as long as the request lasted."""
        return not any(
            outage.backend == backend and outage.at <= call.ended and call.began <= outage.at + outage.seconds
            for outage in self.fleet.outages
            if outage.fails != "cut_after_end"
        )
