"""`routing-harness check`."""

from pathlib import Path

import click

from harness._text import counted
from harness.cli.options import corpus_or_shipped
from harness.cli.progress import Progress


@click.command()
@corpus_or_shipped
def check(corpus_path: Path) -> None:
    """Validate a corpus without replaying it."""
    from harness.corpus.load import load_corpus

    with Progress("Loading"):
        corpus = load_corpus(corpus_path)
    scenarios = counted(sum(1 for _ in corpus.scenarios()), "scenario")
    click.echo(f"Valid: {counted(len(corpus.files), 'file')}, {scenarios}, {counted(corpus.step_count, 'step')}")
