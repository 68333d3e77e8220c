"""`routing-harness simulate`."""

import shlex
import sys
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import click

from harness.cli.exits import FAILED
from harness.cli.options import PATH, target_option, timeout_option
from harness.cli.output import refuse_overwriting, save, show
from harness.cli.progress import progress
from harness.replay.players import player_for
from harness.support.text import counted, printable
from harness.targets.schemes import TargetName, open_target

_WIDTH = 118


@click.command()
@click.option("--seed", type=int, default=1, show_default=True, help="One seed gives one result.")
@click.option("--sessions", type=click.IntRange(1), default=100, show_default=True, help="How many to play.")
@click.option(
    "--output", type=PATH, default="reports/simulated.yaml", show_default=True, help="Where a shrunk failure goes."
)
@target_option
@timeout_option
def simulate(seed: int, sessions: int, output: Path, target: TargetName, timeout: float) -> None:
    """Play long, untidy sessions against emulated providers. Exits 1 if one fails, and shrinks it to a corpus file."""
    from harness.simulate import simulation  # Its YAML writer is slow to import.
    from harness.simulate.sessions import Repertoire

    refuse_overwriting(filter(None, [target.file]), [output])
    with closing(open_target(target, timeout)) as router:
        player = player_for(router, is_ours=target.is_built_in)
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
    if (found := result.counterexample) is None:
        show([f"PASS: {counted(sessions, 'session')} from the seed {seed}; no failure"])
        return
    save(output, found.corpus_file())
    lines = [
        f"FAIL: {found.failure.message}",
        f"  in session {result.sessions} from the seed {seed}, "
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
