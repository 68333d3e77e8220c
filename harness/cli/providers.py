"""`routing-harness providers`."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import msgspec

from harness.cli.options import PATH
from harness.cli.output import show
from harness.providers.drafts import Favourite
from harness.providers.emulator import Providers
from harness.support.text import printable
from harness.targets.gateway.backends import listening
from harness.targets.gateway.file import read_gateway


def _parse_arguments(_: click.Context, __: click.Parameter, text: str | None) -> dict[str, Any] | None:
    try:
        return None if text is None else msgspec.json.decode(text, type=dict)
    except (ValueError, RecursionError) as error:
        raise click.BadParameter(f"must be a JSON object: {error}") from None


@click.command()
@click.argument("path", metavar="GATEWAY.yaml", type=PATH)
@click.option("--tool", default="", metavar="NAME", help="The tool to call. Default: one that only reads.")
@click.option("--arguments", metavar="JSON", callback=_parse_arguments, help="Its arguments. Default: some that fit.")
def providers(path: Path, tool: str, arguments: dict[str, Any] | None) -> None:
    """Serve a gateway file's emulated backends until stopped."""
    if arguments is not None and not tool:
        raise click.UsageError("--arguments needs --tool")
    file = read_gateway(path)
    emulators = Providers(file.backends, journal=0)
    emulators.favourite = Favourite(tool, arguments)
    with listening(file, lambda _: emulators) as server, suppress(KeyboardInterrupt):
        show([printable("Ready: " + ", ".join(f"{name} at {server.url(name)}" for name in file.backends))])
        threading.Event().wait()
