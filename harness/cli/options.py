"""Arguments that several commands take."""

from pathlib import Path

import click

from harness._files import shipped
from harness.targets._open import BUILT_IN, DEFAULT_TIMEOUT, FORMS, TargetName, checked_timeout

# Paths are checked where they are read, so that a missing one gets the same kind of message as a bad one.
PATH = click.Path(path_type=Path, readable=False)

corpus_or_shipped = click.argument("corpus_path", metavar="[CORPUS]", type=PATH, default=lambda: shipped("corpus"))


def _parse_target(_: click.Context, __: click.Parameter, text: str) -> TargetName:
    try:
        name = TargetName.parse(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
    if name.config_file:
        from harness.targets._litellm.config import read_config

        read_config(name.config_file)  # Here it is bad input. In the target's process it would be a crash.
    return name


def _check_timeout(_: click.Context, __: click.Parameter, seconds: float) -> float:
    try:
        return checked_timeout(seconds)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


target_option = click.option(
    "--target", default=BUILT_IN, metavar="TARGET", callback=_parse_target, help=f"The router: {FORMS}."
)
timeout_option = click.option(
    "--timeout",
    default=DEFAULT_TIMEOUT,
    show_default=True,
    metavar="SECONDS",
    callback=_check_timeout,
    help="How long a target may take to start, or to answer one step.",
)
