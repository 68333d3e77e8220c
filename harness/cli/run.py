"""`routing-harness run`."""

import os
import sys
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from harness._files import portable_corpus
from harness._text import printable
from harness.cli.exits import FAILED
from harness.cli.options import PATH, corpus_or_shipped, target_option, timeout_option
from harness.cli.output import refuse_overwriting, save, show
from harness.cli.progress import Progress
from harness.replay.second import SecondReplay
from harness.targets._open import TargetName

if TYPE_CHECKING:
    from harness.report.model import Report
    from harness.report.phrases import Origin


@click.command()
@corpus_or_shipped
@click.option(
    "--report", "report_path", type=PATH, default="reports/report.json", show_default=True, help="The JSON report."
)
@click.option("--only", multiple=True, metavar="GLOB", help="Replay only the scenarios whose id matches. Repeatable.")
@target_option
@timeout_option
@click.option("--portable", is_flag=True, help="Replay the shipped corpus that is meant for any router.")
@click.option("--known-failures", type=PATH, help="Steps that must fail for now, one SCENARIO/STEP a line.")
@click.option("--junit", type=PATH, help="Also write JUnit XML, one case for each scenario.")
@click.option("--markdown", type=PATH, help="Also write Markdown, for a job summary.")
@click.option("--html", type=PATH, help="Also write one HTML page, with a timeline of each scenario.")
def run(
    corpus_path: Path,
    report_path: Path,
    only: tuple[str, ...],
    target: TargetName,
    timeout: float,
    portable: bool,
    known_failures: Path | None,
    **outputs: Path | None,
) -> None:
    """Replay a corpus twice, grade it, and write the report."""
    if portable and click.get_current_context().get_parameter_source("corpus_path") is not ParameterSource.DEFAULT:
        raise click.UsageError("give CORPUS or --portable, not both")
    # Each is named after its module in harness.report, which a plain run does not spend time importing.
    renderings = {name: path for name, path in sorted(outputs.items()) if path}
    with SecondReplay() if target.is_built_in else nullcontext() as second, Progress("Loading") as progress:
        from harness.corpus.load import load_corpus
        from harness.replay.gate import gate_policy, gate_target
        from harness.report.known_failures import read_known_failures, with_known_failures
        from harness.report.model import to_json
        from harness.report.phrases import Origin

        corpus = load_corpus(portable_corpus() if portable else corpus_path)
        known = read_known_failures(known_failures, corpus) if known_failures else None
        corpus = corpus.narrowed(only) if only else corpus
        inputs = [*(file.path for file in corpus.files), *filter(None, [known_failures, target.config_file])]
        refuse_overwriting(inputs, [report_path, *renderings.values()])
        progress.begin("Replaying", corpus.step_count * (1 if second else 2))
        if second:
            report, error = gate_policy(corpus, second, progress.advance)
        else:
            report, error = gate_target(corpus, target, timeout, progress.advance)
    origin = Origin(corpus.path, corpus.is_folder)
    report = report if known is None else with_known_failures(report, known)
    save(report_path, to_json(report))
    for name, path in renderings.items():
        save(path, import_module(f"harness.report.{name}").render(report).encode())
    _print(report, origin, report_path)
    if error:
        raise error
    if not report.accepted:
        sys.exit(FAILED)


def _print(report: "Report", origin: "Origin", report_path: Path) -> None:
    from harness.report import terminal

    for row in report.rows:
        if row.failures and not row.known_failure:
            click.echo("\n".join(terminal.failure_lines(row, origin)), err=True)
    if not report.accepted and os.environ.get("GITHUB_ACTIONS"):
        from harness.report.annotations import annotations

        show(annotations(report, origin))
    show([*terminal.summary_lines(report), printable(f"Report: {report_path}")])
