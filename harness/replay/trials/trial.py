"""One play of a scenario through a gateway, which waits for each answer without holding a thread."""

import random
from collections.abc import Generator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from harness.corpus.model import Scenario, World
from harness.corpus.steps.live import LiveStep
from harness.providers.emulator import Providers
from harness.providers.limits import output_tokens
from harness.providers.parts import Api, Json
from harness.replay.grader import Graded
from harness.replay.live.environment import Environment
from harness.replay.loop import Replay
from harness.report.causes import split_cause
from harness.targets import Turn, TurnAnswer
from harness.targets.gateway.client import GatewayCall
from harness.targets.gateway.target import Gateway

_AT_ONCE = 8
_AT_ONCE_IN_AN_OUTAGE = 48
"""Most of those only wait, for a back-off or a rate limit."""
_AT_ONCE_WHILE_STALLED = 24
"""Those wait too, but a gateway that is too busy would seem to hold a stream back."""
_MAX_PATIENCE_SECONDS = 5
_WITHOUT_AN_ERROR_TO_PASS_ON = ("silence", "hang", "error_after_output", "cut", "unfinished")
_OF_LOST_PINS = (
    *("moves-tool-loop", "moves-loop-after-failover", "fails-over-in-a-loop", "moves-stored-state"),
    *("sends-foreign-reasoning", "loses-reasoning", "drops-stored-state", "loses-prompt-cache"),
    *("rejects-valid-request", "misses-expectation"),
)


class Outage(NamedTuple):
    failures: tuple[tuple[str, str], ...] = ()
    """The backends that fail a request, each with how it does."""
    retry_after: int = 0


class _BehindAGateway(Environment):
    """It takes no proposals, finds an outage by itself, and need not tell one boundary's backends apart."""

    unobservable = ("follows", "asks_proposal")

    def __init__(self, gateway: Gateway, world: World) -> None:
        self._gateway = gateway
        self._api = world.api
        self.providers, self.mark = gateway.host(lambda seed: Providers(world.backends, seed))

    def offered(self, healthy: Sequence[str]) -> tuple[str, ...]:
        return tuple(self.providers.backends)

    def as_sent(self, body: Json, step: LiveStep) -> Json:
        """Messages needs a limit that Chat may leave out. Only side calls do, so that one slip hides no other."""
        named = (
            {"model": self._gateway.file.model_in(self._api, is_side_call=step.side_call)} if "model" in body else {}
        )
        limit = {"max_tokens": 4096}
        needs_a_limit = self._api == "openai-chat" and not (step.side_call or output_tokens(body))
        return body | named | (limit if needs_a_limit else {})

    def backend_urls(self) -> dict[str, str]:
        return {}

    def is_same_model(self, one: str, other: str) -> bool:
        return self.providers.context(one).boundary == self.providers.context(other).boundary

    def cleaned(self, text: str) -> str:
        return self._gateway.redact(text).replace(self.mark, "")


class Trial:
    def __init__(self, scenario: Scenario, gateway: Gateway) -> None:
        assert scenario.world
        self._scenario = scenario
        self._world = scenario.world
        environment = self._environment = _BehindAGateway(gateway, self._world)
        self._providers = environment.providers
        self._exchanges = self._play(Replay(scenario, gateway, environment))
        self._patience_seconds = min(_MAX_PATIENCE_SECONDS, gateway.timeout / 2)
        self.has_been_answered = False
        self.has_met_a_restart = False
        """Whether the gateway was started again after that."""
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
    def backend_apis(self) -> set[Api]:
        return {api for _, api in self._providers.asked}

    @property
    def step(self) -> LiveStep:
        """The one that it is playing."""
        step = self._scenario.steps[len(self.graded)]
        assert isinstance(step, LiveStep)
        return step

    @property
    def outage(self) -> Outage:
        script = self._providers.script
        return Outage(tuple(sorted(script.failures.items())), script.retry_after) if script.failures else Outage()

    @property
    def place(self) -> str:
        return f"{self._scenario.id}/{self.step.id}"

    @property
    def needs_a_lead(self) -> bool:
        """Whether an open circuit breaker could change its verdict, by failing over or by wording the error."""
        failures = self._providers.script.failures
        is_partial = 0 < len(failures) < len(self._providers.backends)
        has_an_error = any(way not in _WITHOUT_AN_ERROR_TO_PASS_ON for way in failures.values())
        return is_partial or (self.step.judges_failures and has_an_error)

    def call(self, *, is_alone: bool) -> GatewayCall:
        assert self.turn
        self._environment.may_have_opened_a_breaker = not is_alone
        script = self._providers.script
        script.pacing.patience_seconds = self._patience_seconds
        return GatewayCall(
            place=self.place,
            turn=self.turn,
            sends_ids=self._world.client == "identified",
            is_side_call=self.step.side_call,
            has_arrived=lambda: self._providers.journal,
            on_answer=self._receive,
            pacing=script.pacing if self.step.stalls else None,
            leaves_a_hang="hang" in script.failures.values(),
        )

    def _receive(self, answer: TurnAnswer) -> None:
        self.has_been_answered |= any(entry.is_served for entry in self._providers.journal)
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
    shuffled = random.sample(trials, len(trials))
    is_alone = len(trials) == 1
    stalling = [trial.call(is_alone=is_alone) for trial in shuffled if trial.step.stalls]
    others = [trial for trial in shuffled if not trial.step.stalls]
    only_wait = bool(trials[0].outage.failures) or any(trial.step.takes_seconds for trial in others)
    gateway.send_all(
        [trial.call(is_alone=is_alone) for trial in others], _AT_ONCE_IN_AN_OUTAGE if only_wait else _AT_ONCE
    )
    gateway.send_all(stalling, _AT_ONCE_WHILE_STALLED)


def may_follow_from_a_restart(cause: str) -> bool:
    return split_cause(cause)[0] in _OF_LOST_PINS
