"""Plays each scenario on every lane of a proxy's file that can play it. It fails if it does on any."""

from collections.abc import Callable, Iterator, Sequence

from msgspec import UNSET
from msgspec.structs import replace

from harness.corpus.model import Scenario
from harness.replay.failures import Failure, causes_of
from harness.replay.grader import Graded
from harness.replay.trials.fit import needs_of
from harness.replay.trials.player import GatewayPlayer, Result
from harness.report.causes import in_order
from harness.report.model import Inconclusive
from harness.targets import TargetError
from harness.targets.proxy.plan import Lane
from harness.targets.proxy.target import Proxy

_OBSERVES = "the file has `mode: observe`, in which the proxy protects no conversation. Gate it with `mode: apply`"


class ProxyPlayer:
    def __init__(self, proxy: Proxy) -> None:
        self._proxy = proxy
        self._lanes = proxy.plan.lanes
        self.capabilities = proxy.capabilities
        self.place = "the proxy"
        self.obstacle = _OBSERVES if proxy.plan.only_observes else ""
        self._running: tuple[Lane, GatewayPlayer] | None = None
        self._unreached: list[str] = []

    def unmet_needs(self, scenario: Scenario) -> tuple[str, ...]:
        return needs_of(scenario, *self._lanes)

    def play(self, scenarios: Sequence[Scenario], on_step: Callable[[], object]) -> Iterator[Result]:
        if self._proxy.plan.only_observes:
            yield from (Inconclusive(scenario=one.id, kind="not judged", reason=_OBSERVES) for one in scenarios)
            return
        shares = [(lane, [one for one in scenarios if not needs_of(one, lane)]) for lane in self._lanes]
        tick = _scaled(on_step, _steps_in(scenarios), sum(_steps_in(share) for _, share in shares))
        results: dict[str, list[tuple[Lane, Result]]] = {scenario.id: [] for scenario in scenarios}
        try:
            for lane, share in shares:
                for result in self._play(lane, share, tick) if share else ():
                    name = result.scenario if isinstance(result, Inconclusive) else result[0].row.scenario
                    results[name].append((lane, result))
        except (TargetError, KeyboardInterrupt):
            # A scenario that has lanes to go has not passed yet.
            for scenario in scenarios:
                done = results[scenario.id]
                if _failed(done) or len(done) == sum(scenario in share for _, share in shares):
                    yield _joined(done)
            raise
        yield from map(_joined, results.values())

    def unreached(self) -> tuple[str, ...]:
        self._note_unreached()
        return tuple(dict.fromkeys(self._unreached))

    def output(self) -> tuple[str, ...]:
        return self._running[1].output() if self._running else ()

    def _play(self, lane: Lane, scenarios: list[Scenario], on_step: Callable[[], object]) -> Iterator[Result]:
        if not self._running or self._running[0] is not lane:
            self._note_unreached()
            self._running = None
            self._running = lane, GatewayPlayer(self._proxy.start(lane))
        player = self._running[1]
        yield from player.play(scenarios, on_step)
        self.obstacle = self.obstacle or player.obstacle

    def _note_unreached(self) -> None:
        self._unreached += self._running[1].unreached() if self._running else ()


def _steps_in(scenarios: Sequence[Scenario]) -> int:
    return sum(len(scenario.steps) for scenario in scenarios)


def _scaled(on_step: Callable[[], object], counted: int, played: int) -> Callable[[], object]:
    """Progress counts a step once, however many lanes play it."""
    is_due = ((number + 1) * counted // played > number * counted // played for number in range(played))
    return lambda: next(is_due, False) and on_step()


def _failed(results: list[tuple[Lane, Result]]) -> list[tuple[Lane, list[Graded]]]:
    return [(lane, steps) for lane, steps in results if isinstance(steps, list) and steps[-1].failures]


def _joined(results: list[tuple[Lane, Result]]) -> Result:
    """The earliest step that fails gets every lane's causes, so that a known failure of one hides none of another."""
    failed = sorted(_failed(results), key=lambda one: len(one[1]))
    if not failed:
        return min((result for _, result in results), key=_weight)
    *passed, last = failed[0][1]
    firsts: dict[object, Failure] = {}
    for failure in (failure for _, steps in failed for failure in steps[-1].failures):
        firsts.setdefault((failure.cause, failure.message), failure)
    failures = sorted(firsts.values(), key=lambda failure: in_order(failure.cause))
    row = replace(
        last.row,
        failures=tuple(failure.message for failure in failures),
        causes=causes_of(failures) or UNSET,
        explanation="it fails on " + ", and on ".join(dict.fromkeys(lane.label for lane, _ in failed)),
    )
    return [*passed, Graded(row, failures)]


def _weight(result: Result) -> int:
    """A lane that was not judged outweighs a pass. One that has nothing to show, as with one backend, does not."""
    return 1 if isinstance(result, list) else 0 if result.kind == "not judged" else 2
