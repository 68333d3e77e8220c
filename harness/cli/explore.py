"""`routing-harness explore`."""

import sys
from contextlib import closing
from pathlib import Path

import click

from harness._text import counted, printable
from harness.cli.exits import FAILED
from harness.cli.options import PATH
from harness.cli.output import save, show
from harness.cli.progress import Progress
from harness.targets import PolicyTarget


@click.command()
@click.option(
    "--depth",
    type=click.IntRange(1, 8),
    default=3,
    show_default=True,
    help="The most events in a sequence. Each one more takes about 15 times as long.",
)
@click.option(
    "--output", type=PATH, default="reports/counterexample.yaml", show_default=True, help="Where a counterexample goes."
)
def explore(depth: int, output: Path) -> None:
    """Search every short sequence of events for a broken invariant. Exits 1 if it finds one."""
    from harness.audit import explorer

    with closing(PolicyTarget()) as target, Progress("Exploring") as progress:
        progress.begin("Exploring", explorer.sequence_count(depth))
        tried, found = explorer.explore(target, depth, on_sequence=progress.advance)
    if found is None:
        show([f"PASS: tried {counted(tried, 'sequence')} of up to {counted(depth, 'event')}; no counterexample"])
        return
    from harness.audit.counterexample import corpus_file

    save(output, corpus_file(found))
    lines = [
        f"FAIL: {found.violation.failure.message}",
        f"  in {found.scenario.config.scope} scope, after: {', '.join(move.name for move in found.moves)}",
        f"  tried {counted(tried, 'sequence')}",
        f"Counterexample: {output}",
    ]
    show(map(printable, lines))
    sys.exit(FAILED)
