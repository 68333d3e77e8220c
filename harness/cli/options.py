"""Arguments that several commands take."""

from pathlib import Path

import click

from harness._files import shipped

# Paths are checked where they are read, so that a missing one gets the same kind of message as a bad one.
PATH = click.Path(path_type=Path, readable=False)

corpus_or_shipped = click.argument("corpus_path", metavar="[CORPUS]", type=PATH, default=lambda: shipped("corpus"))
