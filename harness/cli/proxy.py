"""`routing-harness proxy`."""

import signal
import sys
from pathlib import Path

import click

from harness.cli.options import PATH
from harness.cli.output import show
from harness.policy import PolicyError, StoreError
from harness.proxy.needless import read_runnable
from harness.support.problems import InvalidInputError


@click.command()
@click.argument("path", metavar="PROXY.yaml", type=PATH)
def proxy(path: Path) -> None:
    """Serve the policy as a proxy in front of your backends, until stopped. SIGHUP reloads the file."""
    if sys.platform != "win32":
        # A reload that comes during the start must wait for its handler.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
        click.get_current_context().call_on_close(lambda: signal.pthread_sigmask(signal.SIG_SETMASK, mask))
    file, warnings = read_runnable(path)
    if warnings:
        click.echo(warnings, err=True)
    from harness.proxy.server import run_proxy

    try:
        run_proxy(file, path, lambda url: show([f"Ready: {url}, in front of {', '.join(file.backends)}"]))
    except PolicyError as error:
        raise InvalidInputError.about(path, f"the store {error.problem}") from None
    except (StoreError, ImportError) as error:
        raise OSError(str(error)) from None
