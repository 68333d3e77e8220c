"""Exit statuses, and the one place where errors become them."""

import io
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import click

from harness.report.annotations import problem_annotations
from harness.support.problems import InvalidInputError
from harness.support.signals import exit_status, unwinding_on_signals
from harness.support.text import printable
from harness.targets import TargetError

FAILED = 1
INVALID = 2
BROKEN = 3


class Program(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with unwinding_on_signals():
                return super().invoke(ctx)
        except InvalidInputError as error:
            click.echo(str(error), err=True)
            if os.environ.get("GITHUB_ACTIONS") and ctx.invoked_subcommand != "serve":
                click.echo("\n".join(problem_annotations(error)))
            sys.exit(INVALID)
        except TargetError as error:
            cause = error.__cause__
            _stop(str(error), exit_status(cause) if isinstance(cause, KeyboardInterrupt) else BROKEN, error.stderr)
        except BrokenPipeError:
            raise
        except OSError as error:
            _stop(f"{error.filename}: {error.strerror}" if error.filename else str(error), BROKEN)
        except MemoryError:
            _stop("out of memory", BROKEN)
        except KeyboardInterrupt as interruption:
            _stop("interrupted", exit_status(interruption), getattr(interruption, "__notes__", ()))


def _stop(message: str, status: int, stderr: Sequence[str] = ()) -> NoReturn:
    click.echo(f"routing-harness: {printable(message)}", err=True)
    for line in stderr:
        click.echo(printable(f"  stderr: {line}"), err=True)
    sys.exit(status)
