"""Plain first turns, which show where a gateway is willing to send a request."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

from harness.corpus.model import Scenario, World
from harness.corpus.steps.live import LiveStep
from harness.policy import Config
from harness.providers.parts import Api, Reply
from harness.replay.trials.trial import Trial, may_follow_from_a_restart, send_round
from harness.targets.gateway.target import Gateway

_PROBES = 24
_PAUSE_SECONDS = 0.2
_MAX_WARM_UP_SECONDS = 12
"""A gateway that ran before its backends did may have ejected them. nginx does that for 10 seconds."""


class Probes:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        file = gateway.file
        self._warm_at = time.monotonic() + (0 if file.start else min(gateway.timeout / 4, _MAX_WARM_UP_SECONDS))
        self._usual: dict[Api, set[str]] = {}
        self.asked: set[str] = set()
        self.backend_apis: defaultdict[Api, set[Api]] = defaultdict(set)
        """By the client's API: those in which the gateway asks its backends."""

    def warm_up(self, api: Api) -> None:
        """Learns which backends the gateway uses while all is well."""
        while api not in self._usual:
            asked = self._send(api)
            if len(asked) == len(self._gateway.file.backends) or time.monotonic() > self._warm_at:
                # One that is seldom chosen would take too long to tell from one that is ejected.
                self._usual[api] = {name for name, count in asked.items() if count > 1}
            else:
                time.sleep(_PAUSE_SECONDS)

    def wait_for_ejected(self, apis: Iterable[Api], seconds: float) -> bool:
        """After an outage a gateway may avoid a backend for a while. Returns whether it uses them all again in time."""
        deadline = time.monotonic() + seconds
        for api in apis:
            seen = Counter[str]()
            # Each worker of a gateway may keep its own list of ejections, so one sighting is not enough.
            while ejected := [name for name in self._usual[api] if seen[name] < 4]:
                if time.monotonic() > deadline:
                    return False
                seen.update(asked := self._send(api))
                time.sleep(_PAUSE_SECONDS if asked.keys().isdisjoint(ejected) else 0)
        return True

    def look_for_another(self, only: str) -> None:
        """A gateway may keep its second backend for another model's name, or for an outage."""
        for api in self._usual:
            self._send(api, side_call=True)
        for api in self._usual if len(self.asked) < 2 else ():
            self._send(api, down=[only])

    def reaches_another(self, api: Api, down: str) -> bool:
        return bool(self._send(api, down=[down]).keys() - {down})

    def loops_hold(self, api: Api, *, meanwhile: Callable[[], object]) -> bool:
        """Whether tool loops go on well after that has happened in their middle."""
        call = LiveStep(id="call", says="Hello.", reply=Reply(reasons=True, calls=1))
        trials = self._trials(api, call, LiveStep(id="result"))
        send_round(self._gateway, trials)
        meanwhile()
        if going_on := [trial for trial in trials if trial.turn]:
            send_round(self._gateway, going_on)
        causes = {failure.cause for trial in trials for failure in trial.graded[-1].failures}
        return not any(map(may_follow_from_a_restart, causes))

    def _trials(self, api: Api, *steps: LiveStep) -> list[Trial]:
        world = World(api=api, client="identified", backends=dict(self._gateway.file.backends))
        scenario = Scenario(id="control", index=0, config=Config(), mode="apply", steps=steps, world=world)
        return [Trial(scenario, self._gateway) for _ in range(_PROBES)]

    def _send(self, api: Api, *, side_call: bool = False, down: Sequence[str] = ()) -> Counter[str]:
        """How many of the probes each backend was asked."""
        trials = self._trials(api, LiveStep(id="control", says="Hello.", side_call=side_call, down=tuple(down)))
        send_round(self._gateway, trials)
        asked = Counter(backend for trial in trials for backend in trial.asked)
        self.asked.update(asked)
        self.backend_apis[api].update(*(trial.backend_apis for trial in trials))
        return asked
