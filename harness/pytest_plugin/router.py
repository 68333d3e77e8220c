"""The target of a pytest run: started for the first scenario, and anew after it has failed."""

from contextlib import ExitStack, closing, suppress

import pytest

from harness._signals import unwinding_on_signals
from harness._text import printable
from harness.corpus.model import Scenario
from harness.replay.controls import Controls
from harness.replay.grader import grade
from harness.replay.grading import Graded
from harness.replay.runner import play
from harness.targets import Capabilities, Target, TargetError
from harness.targets._open import BUILT_IN, DEFAULT_TIMEOUT, TargetName, checked_timeout, open_target


class Router:
    def __init__(self, config: pytest.Config) -> None:
        timeout = config.getoption("routing_timeout")
        try:
            self._name = TargetName.parse(config.getoption("routing_target") or BUILT_IN)
        except ValueError as error:
            raise pytest.UsageError(f"the routing target is not valid: {error}") from None
        try:
            self._timeout = checked_timeout(DEFAULT_TIMEOUT if timeout is None else timeout)
        except ValueError as error:
            raise pytest.UsageError(f"--routing-timeout {error}") from None
        self._cleanup = ExitStack()
        self._open: tuple[Target, Controls] | None = None
        self._start_failure: TargetError | None = None

    @property
    def capabilities(self) -> Capabilities:
        return self._opened()[0].capabilities

    def replay(self, scenario: Scenario) -> list[Graded]:
        target, controls = self._opened()
        try:
            graded = list(grade(scenario, play(scenario, target), target.capabilities.reports))
            return graded if self._name.is_built_in else list(controls.checked(scenario, graded))
        except TargetError:
            with suppress(TargetError):
                self.close()
            raise

    def close(self) -> None:
        self._open = None
        self._cleanup.close()

    def _opened(self) -> tuple[Target, Controls]:
        if self._start_failure:  # One time-out is enough, however many scenarios there are.
            raise self._start_failure
        if self._open is None:
            if not self._name.is_built_in:
                self._cleanup.enter_context(unwinding_on_signals())
            try:
                target = self._cleanup.enter_context(closing(open_target(self._name, self._timeout)))
            except TargetError as error:
                self._start_failure = error
                raise
            self._open = target, Controls(target)
        return self._open


def described(error: TargetError) -> str:
    return "\n".join(map(printable, [str(error), *(f"  stderr: {line}" for line in error.stderr)]))
