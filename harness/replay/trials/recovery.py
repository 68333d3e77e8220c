"""Gets a gateway to use all its backends again after an outage, since its circuit breaker may stay open for long.

Waiting changes nothing, but is slow. A restart is quick, but a gateway may lose its pins with it, and must not be
blamed for what follows.
"""

from collections.abc import Sequence
from functools import cache

from harness.providers.parts import Api
from harness.replay.trials.probes import Probes
from harness.replay.trials.trial import Trial
from harness.targets.gateway.target import Gateway

_MIN_WAIT_SECONDS = 3
_SECONDS_FOR_A_LOOK = 0.5


class Recovery:
    def __init__(self, gateway: Gateway, probes: Probes) -> None:
        self._gateway = gateway
        self._probes = probes
        self._outlasts_the_timeout = False
        self.obstacle = ""
        """Why nothing more can be judged, and what to change."""
        self.forgets = cache(self._forgets)
        self.has_a_spare = cache(self._has_a_spare)

    def after_outage(self, apis: Sequence[Api], under_way: Sequence[Trial]) -> None:
        timeout = self._gateway.timeout
        if not self._gateway.file.start:
            if not self._probes.wait_for_ejected(apis, timeout):
                self.obstacle = (
                    f"the gateway still avoids a backend {timeout:g} s after an outage. Give its file a `start`, so "
                    "that the harness can restart it, or shorten its circuit breaker, or raise --timeout"
                )
            return
        answered = [trial for trial in under_way if trial.has_been_answered]
        is_worth_waiting = bool(answered) and not self._outlasts_the_timeout
        if self._probes.wait_for_ejected(apis, timeout if is_worth_waiting else self._short_wait()):
            return
        self._outlasts_the_timeout |= is_worth_waiting
        for trial in answered:
            trial.has_met_a_restart = True
        self._restart(apis)

    def _short_wait(self) -> float:
        """About as long as a restart would take. A breaker that is known to stay open is only looked at."""
        least = _SECONDS_FOR_A_LOOK if self._outlasts_the_timeout else _MIN_WAIT_SECONDS
        return min(max(self._gateway.start_seconds, least), self._gateway.timeout)

    def _restart(self, apis: Sequence[Api]) -> None:
        self._gateway.restart()
        if not self._probes.wait_for_ejected(apis, self._gateway.timeout):
            self.obstacle = (
                f"the gateway still avoids a backend {self._gateway.timeout:g} s after an outage and a restart. "
                "Shorten its circuit breaker, or raise --timeout"
            )

    def _has_a_spare(self, api: Api, usual: str) -> bool:
        """Whether another backend takes the model's requests while the usual one is down, as a backup does."""
        if self.obstacle or len(self._gateway.file.backends) == 1:
            return False
        has_a_spare = self._probes.reaches_another(api, usual)
        self.after_outage([api], [])
        return has_a_spare

    def _forgets(self, api: Api) -> bool:
        """Whether it keeps tool loops in place, but not across a restart."""
        if self.obstacle:
            return True
        if not self._probes.loops_hold(api, meanwhile=lambda: None):
            return False
        return not self._probes.loops_hold(api, meanwhile=lambda: self._restart([api]))
