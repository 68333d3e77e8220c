"""`routing-harness run`."""

import os
import sys
from importlib import import_module
from pathlib import Path

import click

from harness._text import printable
from harness.cli.exits import FAILED
from harness.cli.options import PATH, corpus_or_shipped
from harness.cli.output import refuse_overwriting, save, show
from harness.cli.progress import Progress
from harness.replay.second import SecondReplay
from harness.targets._open import BUILT_IN


@click.command()
@corpus_or_shipped
@click.option(
    "--report", "report_path", type=PATH, default="reports/report.json", show_default=True, help="The JSON report."
)
@click.option("--only", multiple=True, metavar="GLOB", help="Replay only the scenarios whose id matches. Repeatable.")
@click.option("--junit", type=PATH, help="Also write JUnit XML, one case for each scenario.")
@click.option("--markdown", type=PATH, help="Also write Markdown, for a job summary.")
@click.option("--html", type=PATH, help="Also write one HTML page, with a timeline of each scenario.")
def run(
    corpus_path: Path,
    report_path: Path,
    only: tuple[str, ...],
    junit: Path | None,
    markdown: Path | None,
    html: Path | None,
) -> None:
    """Replay a corpus twice, grade it, and write the report."""
    # Each is named after its module in harness.report, which a plain run does not spend time importing.
    renderings = {name: path for name, path in (("junit", junit), ("markdown", markdown), ("html", html)) if path}
    with SecondReplay(BUILT_IN) as second, Progress("Loading") as progress:
        from harness.corpus.load import load_corpus
        from harness.replay.gate import run_gate
        from harness.report import terminal
        from harness.report.model import to_json
        from harness.report.phrases import Origin

        corpus = load_corpus(corpus_path)
        if only:
            corpus = corpus.narrowed(only)
        refuse_overwriting([file.path for file in corpus.files], [report_path, *renderings.values()])
        progress.begin("Replaying", corpus.step_count)
        report = run_gate(corpus, second, on_step=progress.advance)
    origin = Origin(corpus.path, corpus.is_folder)
    del corpus
    save(report_path, to_json(report))
    for name, path in renderings.items():
        save(path, import_module(f"harness.report.{name}").render(report).encode())
    for row in report.rows:
        if row.failures:
            click.echo("\n".join(terminal.failure_lines(row, origin)), err=True)
    if not report.passed and os.environ.get("GITHUB_ACTIONS"):
        from harness.report.annotations import annotations

        show(annotations(report, origin))
    show([*terminal.summary_lines(report), printable(f"Report: {report_path}")])
    if not report.passed:
        sys.exit(FAILED)
