"""`routing-harness check`."""

from pathlib import Path

import click

from harness.cli.options import corpus_or_shipped
from harness.corpus.load import load_corpus
from harness.support.files import shipped
from harness.support.text import counted


@click.command()
@corpus_or_shipped
def check(corpus_path: Path | None) -> None:
    """Validate a corpus without replaying it."""
    corpus = load_corpus(corpus_path or shipped("corpus"))
    scenarios = counted(sum(1 for _ in corpus.scenarios()), "scenario")
    click.echo(f"Valid: {counted(len(corpus.files), 'file')}, {scenarios}, {counted(corpus.step_count, 'step')}")
