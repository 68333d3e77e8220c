"""Arguments that several commands take."""

from pathlib import Path
from typing import NamedTuple

import click

from harness.corpus.load import load_corpus
from harness.corpus.model import Corpus
from harness.replay.trials.fit import playable
from harness.support.files import portable_corpus, shipped
from harness.targets.schemes import BUILT_IN, DEFAULT_TIMEOUT, FORMS, TargetName, checked_timeout

# Paths are checked where they are read, so that a missing one gets the same kind of message as a bad one.
PATH = click.Path(path_type=Path, readable=False)

corpus_or_shipped = click.argument("corpus_path", metavar="[CORPUS]", type=PATH, required=False)


portable_option = click.option("--portable", is_flag=True, help="Use the shipped corpus that is meant for any router.")
live_option = click.option("--live", is_flag=True, help="Use the shipped live scenarios. The default for a gateway.")


class Choice(NamedTuple):
    """A corpus and a target, as the command line chose them."""

    whole: Corpus
    corpus: Corpus
    """Less the shipped scenarios that are not meant for this target."""
    options: tuple[str, ...]
    """Those that choose the same again."""


def choose(path: Path | None, target: TargetName, *, portable: bool, live: bool, draft: bool = False) -> Choice:
    if (path is not None) + portable + live > 1:
        raise click.UsageError("give one of CORPUS, --portable and --live")
    live |= target.is_gateway and not (path or portable)
    whole = load_corpus(
        path or (portable_corpus() if portable else shipped("corpus/live" if live else "corpus")), draft=draft
    )
    corpus = playable(whole, *target.gateway_files()) if live and target.is_gateway else whole
    return Choice(whole, corpus, (*target.options(), *(["--portable"] if portable else ["--live"] if live else [])))


def _parse_target(_: click.Context, __: click.Parameter, text: str) -> TargetName:
    try:
        name = TargetName.parse(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
    name.check()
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
