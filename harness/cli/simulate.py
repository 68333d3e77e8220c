"""`routing-harness simulate`."""

import shlex
import sys
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from harness.cli.exits import FAILED
from harness.cli.options import PATH, target_option, timeout_option
from harness.cli.output import refuse_overwriting, save, show
from harness.cli.progress import progress
from harness.replay.players import Player, player_for
from harness.support.text import counted, printable
from harness.targets.schemes import TargetName, open_target

if TYPE_CHECKING:
    from harness.simulate.simulation import Simulation

_WIDTH = 118


@click.command()
@click.option("--seed", type=int, default=1, show_default=True, help="One seed gives one result.")
@click.option("--sessions", type=click.IntRange(0), default=100, show_default=True, help="How many to play.")
@click.option(
    "--requests", type=click.IntRange(0), default=10_000, show_default=True, help="How many the fleets send, at least."
)
@click.option(
    "--output", type=PATH, default="reports/simulated.yaml", show_default=True, help="Where a shrunk failure goes."
)
@target_option
@timeout_option
def simulate(seed: int, sessions: int, requests: int, output: Path, target: TargetName, timeout: float) -> None:
    """Play long, untidy sessions, and then fleets of many at once, against emulated providers.

    Exits 1 if one fails, and shrinks it to a corpus file. Only the built-in target plays fleets.
    """
    refuse_overwriting(filter(None, [target.file]), [output])
    if not (sessions or (requests and target.is_built_in)):
        raise click.UsageError(
            "with --sessions 0 nothing is left to play: fleets need --requests and the built-in target"
        )
    played = []
    with closing(open_target(target, timeout)) as router:
        player = player_for(router, is_ours=target.is_built_in)
        if sessions:
            _stop_at_a_failure(_sessions(player, seed, sessions), "session", seed, output, target)
            played.append(counted(sessions, "session"))
        if requests and target.is_built_in:
            result = _fleets(player, seed, requests)
            _stop_at_a_failure(result, "fleet", seed, output, target)
            played.append(counted(result.sessions, "fleet"))
    show([f"PASS: {' and '.join(played)} from the seed {seed}; no failure"])


def _sessions(player: Player, seed: int, sessions: int) -> "Simulation":
    from harness.simulate import simulation  # Its YAML writer is slow to import.
    from harness.simulate.sessions import Repertoire

    repertoire = Repertoire.of(player)
    if not repertoire.apis:
        show(["FAIL: nothing could be simulated, because the target honours no provider's API"])
        sys.exit(FAILED)
    with progress("Simulating", sessions) as tick:
        result = simulation.simulate(player, repertoire, seed, sessions, tick)
    drawn = (*repertoire.apis, *repertoire.features)
    show(_listed("Occurred", (f"{name} {result.occurred[name]}" for name in drawn if result.occurred[name])))
    show(_listed("Never occurred", (name for name in drawn if not result.occurred[name])))
    show(_listed("Left out, because the target cannot play them", repertoire.left_out))
    show(_listed("Largest", (f"{count} {name}" for name, count in result.largest.items())))
    show(_listed("Played", (f"{count} {name}" for name, count in result.outcomes.items())))
    return result


def _fleets(player: Player, seed: int, requests: int) -> "Simulation":
    from harness.simulate import simulation
    from harness.simulate.fleets import FLEET_FEATURES

    with progress("Playing fleets", requests) as tick:
        result = simulation.simulate_fleets(player, seed, requests, tick)
    occurred = result.occurred
    show(_listed("Occurred in fleets", (f"{name} {occurred[name]}" for name in FLEET_FEATURES if occurred[name])))
    show(_listed("Never occurred in a fleet", (name for name in FLEET_FEATURES if not occurred[name])))
    show(_listed("Played in fleets", (f"{result.outcomes[name]} {name}" for name in ("requests", "steps", "errors"))))
    return result


def _stop_at_a_failure(result: "Simulation", noun: str, seed: int, output: Path, target: TargetName) -> None:
    if (found := result.counterexample) is None:
        return
    save(output, found.corpus_file())
    failure = found.failure
    lines = [
        f"FAIL: {failure.detail} ({failure.invariant})" if failure.invariant else f"FAIL: {failure.message}",
        f"  in {noun} {result.sessions} from the seed {seed}, "
        f"shrunk from {counted(found.steps_before, 'step')} to {len(found.scenario.steps)}",
        f"To see it: {shlex.join(['routing-harness', 'run', str(output), *target.options()])}",
    ]
    show(map(printable, lines))
    sys.exit(FAILED)


def _listed(label: str, entries: Iterable[str]) -> Iterator[str]:
    """A line breaks only between entries."""
    if text := ", ".join(entry.replace(" ", "\N{NO-BREAK SPACE}") for entry in entries):
        lines = textwrap.wrap(f"{label}: {text}", _WIDTH, subsequent_indent="  ", break_on_hyphens=False)
        yield from (line.replace("\N{NO-BREAK SPACE}", " ") for line in lines)
