"""Plain first turns, which show where a gateway is willing to send a request."""

import time
from collections import Counter
from collections.abc import Sequence

from harness.corpus.model import Scenario, World
from harness.corpus.steps.live import LiveStep
from harness.policy import Config
from harness.providers.parts import Api
from harness.replay.trials.trial import Trial, send_round
from harness.report.rows import LiveRow
from harness.targets import TargetError
from harness.targets.gateway.target import Gateway

_PROBES = 24
_PAUSE_SECONDS = 0.2
_LONGEST_WARM_UP_SECONDS = 12
"""A gateway that ran before its backends did may have benched them. nginx does that for 10 seconds."""


class Probes:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._warm_at = time.monotonic() + min(gateway.timeout / 4, _LONGEST_WARM_UP_SECONDS)
        self._usual: dict[Api, set[str]] = {}
        self._objections: dict[Api, tuple[str, Trial] | None] = {}

    def objection(self, api: Api) -> tuple[str, Trial] | None:
        """Why no hold would show anything in this API, if so, with a trial that shows it."""
        if api not in self._objections:
            self._objections[api] = self._control(api)
        return self._objections[api]

    def wait_for_benched(self) -> None:
        """After an outage a gateway may avoid a backend for a while, and that must not be held against it."""
        deadline = time.monotonic() + self._gateway.timeout
        for api, usual in self._usual.items():
            seen = Counter[str]()
            # Each worker of a gateway may keep its own bench, so one sighting is not enough.
            while benched := [name for name in sorted(usual) if seen[name] < 4]:
                if time.monotonic() > deadline:
                    raise TargetError(
                        f"the gateway still avoids {benched[0]} {self._gateway.timeout:g} s after an outage: "
                        "shorten its cool-down, or raise --timeout"
                    )
                seen.update(served := self._send(api)[0])
                time.sleep(_PAUSE_SECONDS if set(benched).isdisjoint(served) else 0)

    def _control(self, api: Api) -> tuple[str, Trial] | None:
        served, trial = self._send(api)
        while len(set(served)) < 2 and time.monotonic() < self._warm_at:
            time.sleep(_PAUSE_SECONDS)
            served, trial = self._send(api)
        if not served:
            return "no backend's answer ever reached the client", trial
        # One that is seldom chosen would take too long to tell from one that is benched.
        self._usual[api] = {name for name, count in Counter(served).items() if count > 1}
        if len(set(served)) > 1:
            return None
        # A gateway with a primary and a backup shows the second only in an outage.
        served, trial = self._send(api, down=served[:1])
        self.wait_for_benched()
        return None if served else ("only one backend was ever reached", trial)

    def _send(self, api: Api, down: Sequence[str] = ()) -> tuple[list[str], Trial]:
        """The backend that served each probe, and one of the probes."""
        scenario = Scenario(
            id="control",
            index=0,
            config=Config(),
            mode="apply",
            steps=(LiveStep(id="control", says="Hello.", down=tuple(down)),),
            world=World(api=api, client="identified", backends=dict(self._gateway.file.backends)),
        )
        trials = [Trial(scenario, self._gateway) for _ in range(_PROBES)]
        send_round(self._gateway, trials)
        rows = [trial.graded[0].row for trial in trials]
        return [row.final_model for row in rows if isinstance(row, LiveRow) and row.final_model], trials[0]
