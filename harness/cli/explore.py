"""`routing-harness explore`."""

import sys
from contextlib import closing
from pathlib import Path

import click

from harness.audit import explorer
from harness.cli.exits import FAILED
from harness.cli.options import PATH, target_option, timeout_option
from harness.cli.output import save, show
from harness.cli.progress import progress
from harness.support.text import counted, printable
from harness.targets.schemes import TargetName, open_target

_READ_BY_INVARIANTS = ("previous_model", "owner", "sampling_allowed")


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
@target_option
@timeout_option
def explore(depth: int, output: Path, target: TargetName, timeout: float) -> None:
    """Search every short sequence of events for a broken invariant. Exits 1 if it finds one."""
    with closing(open_target(target, timeout)) as router:
        space = explorer.Space.supported_by(router.capabilities)
        with progress("Exploring", space.size(depth)) as tick:
            tried, found = explorer.explore(router, depth, space, on_sequence=tick)
    if space.left_out:
        show([f"Left out, because the target does not honour them: {', '.join(space.left_out)}"])
    if unseen := [name for name in _READ_BY_INVARIANTS if name not in router.capabilities.reports]:
        show([f"Unobserved, because the target does not report them: {', '.join(unseen)}"])
    if not tried:
        show(["FAIL: nothing could be explored"])
        sys.exit(FAILED)
    if found is None:
        show([f"PASS: tried {counted(tried, 'sequence')} of up to {counted(depth, 'event')}; no counterexample"])
        return
    from harness.audit.counterexample import corpus_file  # Its YAML writer is slow to import.

    save(output, corpus_file(found))
    lines = [
        f"FAIL: {found.failure.message}",
        f"  in {found.scenario.config.scope} scope, after: {', '.join(move.name for move in found.moves)}",
        f"  tried {counted(tried, 'sequence')}",
        f"Counterexample: {output}",
    ]
    show(map(printable, lines))
    sys.exit(FAILED)
