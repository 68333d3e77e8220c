"""One play of a scenario through a gateway, which waits for each answer without holding a thread."""

import random
from collections.abc import Generator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from harness.corpus.model import Scenario, World
from harness.corpus.steps.live import LiveStep
from harness.providers.emulator import Providers
from harness.providers.parts import Json
from harness.replay.grader import Graded
from harness.replay.live.venue import Venue
from harness.replay.loop import Replay
from harness.targets import Turn, TurnAnswer
from harness.targets.gateway.client import Call
from harness.targets.gateway.target import Gateway

_AT_ONCE = 8
_AT_ONCE_IN_AN_OUTAGE = 48
"""Most of those only wait, for a back-off or a rate limit."""


class Outage(NamedTuple):
    failures: tuple[tuple[str, str], ...] = ()
    """The backends that fail a request, each with how it does."""
    retry_after: int = 0


class _BehindAGateway(Venue):
    """It takes no proposals, finds an outage by itself, and need not tell one boundary's backends apart."""

    unobservable = ("follows", "asks_proposal")

    def __init__(self, gateway: Gateway, world: World) -> None:
        self._gateway, self._api = gateway, world.api
        self.providers, self.mark = gateway.host(lambda seed: Providers(world.backends, seed))

    def offered(self, healthy: Sequence[str]) -> tuple[str, ...]:
        return tuple(self.providers.backends)

    def as_sent(self, body: Json, step: LiveStep) -> Json:
        """Messages needs a limit that Chat may leave out. Only side calls do, so that one slip hides no other."""
        named = (
            {"model": self._gateway.file.model_in(self._api, is_side_call=step.side_call)} if "model" in body else {}
        )
        limit = {"max_tokens": step.max_output_tokens or 4096}
        return body | named | (limit if self._api == "openai-chat" and not step.side_call else {})

    def backend_urls(self) -> dict[str, str]:
        return {}

    def is_same_model(self, one: str, other: str) -> bool:
        return self.providers.desk(one).boundary == self.providers.desk(other).boundary

    def cleaned(self, text: str) -> str:
        return self._gateway.redact(text).replace(self.mark, "")


class Trial:
    def __init__(self, scenario: Scenario, gateway: Gateway) -> None:
        assert scenario.world
        self._scenario, self._world = scenario, scenario.world
        venue = _BehindAGateway(gateway, self._world)
        self._providers, self._exchanges = venue.providers, self._play(Replay(scenario, gateway, venue))
        self.graded: list[Graded] = []
        self.turn: Turn | None = next(self._exchanges)
        """The request that it has ready. None once it is over."""

    @property
    def has_failed(self) -> bool:
        return bool(self.graded and self.graded[-1].failures)

    @property
    def asked(self) -> set[str]:
        """The backends that the gateway has sent it to."""
        return {backend for backend, _ in self._providers.asked}

    @property
    def is_translated(self) -> bool:
        return any(api != self._world.api for _, api in self._providers.asked)

    @property
    def outage(self) -> Outage:
        cue = self._providers.cue
        return Outage(tuple(sorted(cue.failures.items())), cue.retry_after) if cue.failures else Outage()

    def call(self) -> Call:
        assert self.turn
        step = self._scenario.steps[len(self.graded)]
        assert isinstance(step, LiveStep)
        place, sends_ids = f"{self._scenario.id}/{step.id}", self._world.client == "identified"
        return Call(place, self.turn, sends_ids, step.side_call, lambda: self._providers.journal, self._hear)

    def _hear(self, answer: TurnAnswer) -> None:
        self.turn = None
        with suppress(StopIteration):
            self.turn = self._exchanges.send(answer)

    def _play(self, replay: Replay) -> Generator[Any, TurnAnswer, None]:
        for step in self._scenario.steps:
            self.graded.append((yield from replay.exchanges(step)).graded)
            if self.has_failed:
                return


def send_round(gateway: Gateway, trials: Sequence[Trial]) -> None:
    """One request of each. The order is new each time, so that a round-robin cannot keep a trial in place by parity."""
    calls = [trial.call() for trial in trials]
    random.shuffle(calls)
    gateway.send_all(calls, _AT_ONCE_IN_AN_OUTAGE if trials[0].outage.failures else _AT_ONCE)
