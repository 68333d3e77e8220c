"""`routing-harness serve`."""

import sys

import click

from harness.cli.exits import BROKEN
from harness.cli.options import target_option
from harness.targets._open import TargetName, build_here


@click.command()
@target_option
def serve(target: TargetName) -> None:
    """Speak the exec: protocol on stdin and stdout, for our policy or a Python target."""
    from harness.targets import _serve

    if target.scheme == "exec":
        raise click.BadParameter("an exec: target speaks the protocol already", param_hint="--target")
    with _serve.claim_stdin() as lines, _serve.claim_stdout() as output:
        if not _serve.serve(lambda: build_here(target), lines, output):
            sys.exit(BROKEN)
