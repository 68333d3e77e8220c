"""The target of a pytest run: started for the first scenario, and anew after it has failed."""

from contextlib import ExitStack, closing, suppress

import pytest

from harness.corpus.model import Scenario
from harness.replay.grader import Graded
from harness.replay.players import Player, player_for
from harness.report.model import Inconclusive
from harness.support.problems import InvalidInputError
from harness.support.signals import unwinding_on_signals
from harness.support.text import printable
from harness.targets import TargetError
from harness.targets.schemes import BUILT_IN, DEFAULT_TIMEOUT, TargetName, checked_timeout, open_target


class Router:
    def __init__(self, config: pytest.Config) -> None:
        timeout = config.getoption("routing_timeout")
        try:
            self.name = TargetName.parse(config.getoption("routing_target") or BUILT_IN)
            self.name.check()
        except (ValueError, InvalidInputError) as error:
            raise pytest.UsageError(f"the routing target is not valid: {error}") from None
        try:
            self._timeout = checked_timeout(DEFAULT_TIMEOUT if timeout is None else timeout)
        except ValueError as error:
            raise pytest.UsageError(f"--routing-timeout {error}") from None
        self._cleanup = ExitStack()
        self._open: Player | None = None
        self._start_failure: TargetError | None = None

    def unmet_needs(self, scenario: Scenario) -> tuple[str, ...]:
        return self._opened().unmet_needs(scenario)

    def replay(self, scenario: Scenario) -> list[Graded] | Inconclusive:
        player = self._opened()
        try:
            return next(player.play([scenario], lambda: None))
        except TargetError:
            with suppress(TargetError):
                self.close()
            raise

    def close(self) -> None:
        self._open = None
        self._cleanup.close()

    def _opened(self) -> Player:
        if self._start_failure:  # One time-out is enough, however many scenarios there are.
            raise self._start_failure
        if self._open is None:
            if not self.name.is_built_in:
                self._cleanup.enter_context(unwinding_on_signals())
            try:
                target = self._cleanup.enter_context(closing(open_target(self.name, self._timeout)))
            except TargetError as error:
                self._start_failure = error
                raise
            self._open = player_for(target, is_ours=self.name.is_built_in)
        return self._open


def described(error: TargetError) -> str:
    return "\n".join(map(printable, [str(error), *(f"  stderr: {line}" for line in error.stderr)]))
