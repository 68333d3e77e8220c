"""`routing-harness providers`."""

import threading
from contextlib import suppress
from pathlib import Path

import click

from harness.cli.options import PATH
from harness.cli.output import show
from harness.providers.emulator import Providers
from harness.support.text import printable
from harness.targets.gateway.backends import listening
from harness.targets.gateway.file import read_gateway


@click.command()
@click.argument("path", metavar="GATEWAY.yaml", type=PATH)
def providers(path: Path) -> None:
    """Serve a gateway file's emulated backends until stopped."""
    file = read_gateway(path)
    emulators = Providers(file.backends, journal=0)
    with listening(file, lambda _: emulators) as server, suppress(KeyboardInterrupt):
        show([printable("Ready: " + ", ".join(f"{name} at {server.url(name)}" for name in file.backends))])
        threading.Event().wait()
