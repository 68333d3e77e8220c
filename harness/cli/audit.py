"""`routing-harness audit`."""

import sys
from pathlib import Path

import click

from harness.cli.exits import FAILED
from harness.cli.options import PATH, corpus_or_shipped
from harness.cli.output import refuse_overwriting, save, show
from harness.cli.progress import Progress


@click.command()
@corpus_or_shipped
@click.option("--report", "report_path", type=PATH, help="Also write the result as JSON.")
def audit(corpus_path: Path, report_path: Path | None) -> None:
    """Show which seeded faults a corpus catches. Exits 1 if one survives."""
    from harness.audit.audit import audit_corpus, audit_lines
    from harness.audit.faults import FAULTS
    from harness.corpus.load import load_corpus
    from harness.report.model import to_json

    with Progress("Loading") as progress:
        corpus = load_corpus(corpus_path)
        refuse_overwriting([file.path for file in corpus.files], [report_path] if report_path else [])
        progress.begin("Seeding faults", len(FAULTS))
        result = audit_corpus(corpus, on_fault=progress.advance)
    if report_path:
        save(report_path, to_json(result))
    show(audit_lines(result))
    if not result.passed:
        sys.exit(FAILED)
