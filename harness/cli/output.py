"""Writing what a command produces."""

from collections.abc import Iterable
from pathlib import Path

import click

from harness.support.files import is_device, write_atomically
from harness.support.problems import InvalidInputError


def show(lines: Iterable[str]) -> None:
    if text := "\n".join(lines):
        click.echo(text)


def refuse_overwriting(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    taken = {path.resolve() for path in inputs}
    for path in outputs:
        if path.resolve() in taken:
            raise InvalidInputError.about(path, "this run already reads or writes that file", "choose another name")
        if not is_device(path):
            taken.add(path.resolve())


def save(path: Path, content: bytes) -> None:
    try:
        write_atomically(path, content)
    except OSError as error:
        raise OSError(error.errno, f"cannot be written: {error.strerror}", str(path)) from None
