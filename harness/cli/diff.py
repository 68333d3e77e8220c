"""`routing-harness diff`."""

import sys
from pathlib import Path

import click

from harness.cli.exits import FAILED
from harness.cli.options import PATH
from harness.cli.output import show
from harness.report.diff import changes, diff_lines
from harness.report.read import read_report


@click.command()
@click.argument("old", metavar="OLD.json", type=PATH)
@click.argument("new", metavar="NEW.json", type=PATH)
def diff(old: Path, new: Path) -> None:
    """Compare two reports.

    A newly failing step, a removed step, a dropped assertion or lost coverage is a regression, and exits 1.
    So does a new report that is incomplete.
    """
    before = read_report(old)
    after = read_report(new)
    found = changes(before, after)
    show(diff_lines(found, after))
    if after.not_judged or any(change.is_regression for change in found):
        sys.exit(FAILED)
