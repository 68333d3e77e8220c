"""A progress bar, on a terminal only. Any other run is spared importing rich."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

import click


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[], None]]:
    """Gives the function that counts one more."""
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)
        yield lambda: bar.advance(task)


@contextmanager
def logged_progress(label: str, total: int, things: str) -> Iterator[Callable[[], None]]:
    """For a run that takes minutes. Without a terminal, its log gets a line for each tenth of it."""
    done = count(1)

    def tell() -> None:
        if (number := next(done)) * 10 // total > (number - 1) * 10 // total:
            click.echo(f"{number} of {total} {things}", err=True)

    with progress(label, total) as tick:
        yield tick if sys.stderr.isatty() else tell
