"""Exit statuses, and the one place where errors become them."""

import io
import sys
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
            with collecting_rarely():
                return super().invoke(ctx)
        except InvalidInputError as error:
            click.echo(str(error), err=True)
            sys.exit(INVALID)
        except TargetError as error:
            _stop(str(error), BROKEN)
        except BrokenPipeError:
            raise
        except OSError as error:
            _stop(f"{error.filename}: {error.strerror}" if error.filename else str(error), BROKEN)
        except MemoryError:
            _stop("out of memory", BROKEN)
        except KeyboardInterrupt:
            _stop("interrupted", INTERRUPTED)


def _stop(message: str, status: int) -> NoReturn:
    click.echo(f"routing-harness: {printable(message)}", err=True)
    sys.exit(status)
