"""Writing what a command produces."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import click

from harness.support.files import is_device, write_atomically
from harness.support.problems import InvalidInputError

_OF_A_RUN = re.compile(
    r'\{\s*"schema_version": "routing-harness-(report|evidence|measure-report|cost-report)\.'
    r'|<\?xml [^>]*>\s*<testsuites name="routing-harness"'
    r"|<!doctype html>.*?<title>((PASS|FAIL|INCONCLUSIVE) after \d+ session|Cost: (not measured|[\d.]+ times))"
    r"|(## . |<!doctype html>.*?<title>)(PASS|FAIL|INCOMPLETE): \d+/\d+ ",
    re.DOTALL,
)
_OPENING_BYTES = 4096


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


def remove_old_outputs(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    """Only a file that a run wrote, since a slip on the command line may name any other."""
    read = {os.path.realpath(path) for path in inputs}
    for path in outputs:
        if os.path.realpath(path) not in read and _is_of_a_run(path):
            path.resolve().unlink(missing_ok=True)


def _is_of_a_run(path: Path) -> bool:
    with suppress(OSError):
        if not is_device(path):
            with path.open("rb") as file:
                return bool(_OF_A_RUN.match(file.read(_OPENING_BYTES).decode(errors="replace")))
    return False


def save(path: Path, content: bytes) -> None:
    try:
        write_atomically(path, content)
    except OSError as error:
        raise OSError(error.errno, f"cannot be written: {error.strerror}", str(path)) from None
