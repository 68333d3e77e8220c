"""`routing-harness init`."""

import os
import shlex
from pathlib import Path

import click

from harness._problems import InvalidInputError, Position, Problem
from harness._text import printable
from harness.cli.options import PATH
from harness.cli.output import show
from harness.starter import starter_files


@click.command()
@click.argument("folder", metavar="DIR", type=PATH)
def init(folder: Path) -> None:
    """Write a starter corpus, its schema and a pull-request workflow. Overwrites nothing."""
    files = {folder / name: content for name, content in starter_files().items()}
    obstacles = [path for path in files if os.path.lexists(path)]
    obstacles += [up for path in files for up in path.parents if os.path.lexists(up) and not up.is_dir()]
    if obstacles:
        problem = Problem(Position(), "already exists, so nothing was written", "move it, or choose another folder")
        raise InvalidInputError({str(path): [problem] for path in obstacles})
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(content)
    next_step = f"Next: routing-harness run {shlex.quote(str(folder / 'corpus'))}"
    show(map(printable, [*(f"Wrote {path}" for path in files), next_step]))
