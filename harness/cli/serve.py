"""`routing-harness serve`."""

import sys

import click

from harness.cli.exits import BROKEN
from harness.cli.options import target_option
from harness.targets import serve as protocol
from harness.targets.schemes import SCHEMES, TargetName


@click.command()
@target_option
def serve(target: TargetName) -> None:
    """Speak the exec: protocol on stdin and stdout, for our policy or a Python target."""
    build = SCHEMES[target.scheme].build
    if build is None:
        raise click.BadParameter(f"{target.scheme}: targets need no serving", param_hint="--target")
    with protocol.claim_stdin() as lines, protocol.claim_stdout() as output:
        if not protocol.serve(lambda: build(target.argument), lines, output):
            sys.exit(BROKEN)
