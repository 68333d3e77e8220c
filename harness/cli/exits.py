"""Exit statuses, and the one place where errors become them."""

import io
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

import click

from harness._collector import collecting_rarely
from harness._problems import InvalidInputError
from harness._text import printable
from harness.targets import TargetError

FAILED = 1
INVALID = 2
BROKEN = 3
INTERRUPTED = 130


class Program(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with collecting_rarely(), _unwinding_on_termination():
                return super().invoke(ctx)
        except InvalidInputError as error:
            click.echo(str(error), err=True)
            sys.exit(INVALID)
        except TargetError as error:
            _stop(str(error), BROKEN, error.stderr)
        except BrokenPipeError:
            raise
        except OSError as error:
            _stop(f"{error.filename}: {error.strerror}" if error.filename else str(error), BROKEN)
        except MemoryError:
            _stop("out of memory", BROKEN)
        except KeyboardInterrupt:
            _stop("interrupted", INTERRUPTED)


@contextmanager
def _unwinding_on_termination() -> Iterator[None]:
    """A cancelled CI job sends SIGTERM, which would otherwise leave a target's process behind."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def _stop(message: str, status: int, stderr: Sequence[str] = ()) -> NoReturn:
    click.echo(f"routing-harness: {printable(message)}", err=True)
    for line in stderr:
        click.echo(printable(f"  stderr: {line}"), err=True)
    sys.exit(status)
