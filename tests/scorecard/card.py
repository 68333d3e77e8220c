"""Runs an example gateway on free ports, and holds its report against its row of the manual's scorecard."""

import json
import re
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from harness.corpus.load import load_corpus
from harness.report.causes import split_cause
from tests.support import on_free_ports, write

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "docs/examples/gateways"
PAGE = (ROOT / "docs/reference/scorecard.md").read_text()
LIVE = ROOT / "corpus/live"
COLUMNS = {
    "Sessions": ("sessions.yaml",),
    "Fields": ("fields-*.yaml",),
    "Tool loops": ("loops.yaml",),
    "Sub-agents": ("threads.yaml",),
    "Stored state": ("held-state.yaml", "simulated.yaml"),
    "Outages": ("failures.yaml",),
    "Errors": ("provider-errors.yaml", "retries.yaml"),
}
"""The files of each column's scenarios."""
LEFT_OUT = "varies"
"""The cell of a column in which two replays differ."""


class Cell(NamedTuple):
    passed: int
    failed: int
    without_a_verdict: int
    causes: set[str]

    def __str__(self):
        score = f"{self.passed}/{self.passed + self.failed}" if self.passed or self.failed else ""
        return f"{score} ({self.without_a_verdict})".strip() if self.without_a_verdict else score or "-"


def copy(examples, folder, edit=str):
    paths = [path for path in examples.rglob("*") if path.suffix in (".yaml", ".py", ".conf", ".json", ".cjs")]
    for path, text in zip(paths, on_free_ports(*(path.read_text() for path in paths)), strict=True):
        (place := folder / path.parent.relative_to(examples)).mkdir(parents=True, exist_ok=True)
        write(place, edit(text).replace("../../../", f"{ROOT}/"), path.name)


def gate(name, folder, *options, edit=str, examples=EXAMPLES, is_steady=True, **more):
    """The report of the manual's command."""
    copy(examples, folder, edit)
    command = [sys.executable, "-m", "harness", "run", "--target", f"gateway:{name}.yaml", *options]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, **more)
    assert done.returncode in (0, 1), done.stderr
    assert not (folder / "refused.log").exists()
    report = json.loads((folder / "reports/report.json").read_text())
    assert report["unsupported"] == []
    assert report["deterministic"] or not is_steady, done.stderr
    return report


def files_of(column):
    return [path for glob in COLUMNS[column] for path in sorted(LIVE.glob(glob))]


def measured(report):
    """By column."""
    columns = {one.id: name for name in COLUMNS for path in files_of(name) for one in load_corpus(path).scenarios()}
    cells = {}
    assert {one["scenario"] for one in (*report["rows"], *report.get("inconclusive", ()))} <= columns.keys()
    for name in COLUMNS:
        rows = [row for row in report["rows"] if columns[row["scenario"]] == name]
        failed = {row["scenario"] for row in rows if row["failures"]}
        cells[name] = Cell(
            passed=len({row["scenario"] for row in rows} - failed),
            failed=len(failed),
            without_a_verdict=sum(columns[one["scenario"]] == name for one in report.get("inconclusive", ())),
            causes={split_cause(cause)[0] for row in rows for cause in row.get("causes", ())},
        )
    return cells


def stated_cells(name):
    (cells,) = re.findall(rf"^\| \[{name}\]\(.*?\) \| (.*) \|$", PAGE, re.MULTILINE)
    return dict(zip(COLUMNS, cells.split(" | "), strict=True))


def stated_causes(name):
    """Each line of the tables of causes begins with the globs of the rows that it is about."""
    lines = re.findall(r"(?m)^\| (`.*?) \| (.*?) \|", PAGE)
    quoted = re.compile(r"`(.*?)`").findall
    return {one for rows, causes in lines for glob in quoted(rows) if fnmatch(name, glob) for one in quoted(causes)}


def check_row(name, report):
    """A cause that the page names may come from a cell that it leaves out."""
    cells, stated = measured(report), stated_cells(name)
    steady = {column: cell for column, cell in cells.items() if stated[column] != LEFT_OUT}
    assert {column: str(cell) for column, cell in steady.items()} == {column: stated[column] for column in steady}
    needed, found = ({cause for cell in some.values() for cause in cell.causes} for some in (steady, cells))
    assert needed <= stated_causes(name) <= found
    assert report["deterministic"] or len(steady) < len(cells)
