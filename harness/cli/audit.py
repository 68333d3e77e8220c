"""`routing-harness audit`."""

import sys
from contextlib import closing
from pathlib import Path

import click

from harness.audit.audit import audit_corpus, audit_lines
from harness.audit.faults import FAULTS
from harness.cli.exits import FAILED
from harness.cli.options import (
    PATH,
    choose,
    corpus_or_shipped,
    live_option,
    portable_option,
    target_option,
    timeout_option,
)
from harness.cli.output import refuse_overwriting, save, show
from harness.cli.progress import progress
from harness.report.model import to_json
from harness.targets.schemes import TargetName, open_target


@click.command()
@corpus_or_shipped
@click.option("--report", "report_path", type=PATH, help="Also write the result as JSON.")
@target_option
@timeout_option
@portable_option
@live_option
def audit(
    corpus_path: Path | None, report_path: Path | None, target: TargetName, timeout: float, portable: bool, live: bool
) -> None:
    """Show which seeded faults a corpus catches. Exits 1 if one survives.

    The faults are in our policy. With --target, only the scenarios and the fields that this router's gate grades count.
    """
    if target.is_gateway:
        raise click.BadParameter("a fault cannot be seeded into a gateway", param_hint="--target")
    corpus = choose(corpus_path, target, portable=portable, live=live).corpus
    with closing(open_target(target, timeout)) as router:
        graded = router.capabilities
    refuse_overwriting([file.path for file in corpus.files], [report_path] if report_path else [])
    with progress("Seeding faults", len(FAULTS)) as tick:
        result = audit_corpus(corpus, graded=graded, on_fault=tick)
    if report_path:
        save(report_path, to_json(result))
    show(audit_lines(result))
    if not result.passed:
        sys.exit(FAILED)
