"""`routing-harness record`."""

import sys
from pathlib import Path

import click

from harness.cli.exits import FAILED
from harness.cli.options import PATH
from harness.cli.output import save, show
from harness.cli.progress import progress
from harness.corpus.edit import bytes_as_loaded
from harness.corpus.load import load_corpus
from harness.replay.record import record_corpus
from harness.report import terminal
from harness.report.phrases import CorpusLocation
from harness.support.text import counted, printable


@click.command()
@click.argument("corpus_path", metavar="CORPUS", type=PATH)
def record(corpus_path: Path) -> None:
    """Fill in the expectations that steps leave out.

    The values are what the policy did, so review them. A written value never changes. A failing step is left alone,
    and so is the rest of its scenario.
    """
    corpus = load_corpus(corpus_path, draft=True)
    with progress("Recording", corpus.step_count) as tick:
        recordings = record_corpus(corpus, on_step=tick)
    for recording in recordings:
        if recording.content:
            bytes_as_loaded(recording.file)
    for file, content, filled_steps, _, _ in recordings:
        if content:
            save(file.path, content)
            show([printable(f"{file.path}: filled in {counted(filled_steps, 'step')}")])
    failed = [row for recording in recordings for row in recording.failed]
    if not failed:
        show([] if any(recording.content for recording in recordings) else ["Nothing to fill in"])
        return
    for row in failed:
        click.echo("\n".join(terminal.failure_lines(row, CorpusLocation(corpus.path, corpus.is_folder))), err=True)
    show([f"FAIL: left {counted(len(failed), 'failing step')} alone"])
    show(
        printable(f"Also left alone: {counted(count, 'step')} after the failure in {scenario}")
        for recording in recordings
        for scenario, count in recording.held_back.items()
    )
    sys.exit(FAILED)
