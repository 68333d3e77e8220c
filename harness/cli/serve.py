"""`routing-harness serve`."""

import sys

import click

from harness.cli.exits import BROKEN
from harness.cli.options import target_option
from harness.targets import _serve
from harness.targets._schemes import SCHEMES, TargetName


@click.command()
@target_option
def serve(target: TargetName) -> None:
    """Speak the exec: protocol on stdin and stdout, for our policy or a Python target."""
    build = SCHEMES[target.scheme].build
    if build is None:
        raise click.BadParameter(f"{target.scheme}: targets need no serving", param_hint="--target")
    with _serve.claim_stdin() as lines, _serve.claim_stdout() as output:
        if not _serve.serve(lambda: build(target.argument), lines, output):
            sys.exit(BROKEN)
