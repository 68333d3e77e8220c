"""Runs an example gateway on free ports, and words its report as a row of the manual's scorecard."""

import json
import re
import subprocess
import sys
from pathlib import Path

from harness.corpus.load import load_corpus
from tests.support import on_free_ports, write

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "docs/examples/gateways"
PAGE = (ROOT / "docs/reference/scorecard.md").read_text()
COLUMNS = ("sessions.yaml", "loops.yaml", "threads.yaml", "held-state.yaml", "failures.yaml", "provider-errors.yaml")
WORDS = {
    "tool_loop_stays": "moves",
    "accepted": "refused",
    "history_intact": "loses",
    "served": "unserved",
    "fails_cleanly": "hides",
    "limit_is_respected": "hammers",
    "bad_request_stops": "hammers",
    "error_is_passed_on": "hides",
    "broken_stream_shows": "hides",
}


def copy(examples, folder, edit=str):
    paths = [path for path in examples.rglob("*") if path.suffix in (".yaml", ".py", ".conf", ".json", ".cjs")]
    for path, text in zip(paths, on_free_ports(*(path.read_text() for path in paths)), strict=True):
        (place := folder / path.parent.relative_to(examples)).mkdir(exist_ok=True)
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


def measured(report):
    cells = []
    for column in COLUMNS:
        names = {scenario.id for scenario in load_corpus(ROOT / "corpus/live" / column).scenarios()}
        rows = [row for row in report["rows"] if row["scenario"] in names]
        played, failed = {row["scenario"] for row in rows}, [row["failures"][0] for row in rows if row["failures"]]
        words = {next((word for name, word in WORDS.items() if f" {name} " in text), "fails") for text in failed}
        apart = sum(entry["scenario"] in names for entry in report.get("inconclusive", ()))
        score = f"{len(played) - len(failed)}/{len(played)} {', '.join(sorted(words))}" if played else ""
        cells.append(f"{score.strip()} {f'({apart})' if apart else ''}".strip() or "-")
    return " | ".join(cells)


def stated(name):
    return dict(re.findall(r"^\| \[([\w-]+)\]\(.*?\) \| (.*) \|$", PAGE, re.MULTILINE)).get(name)
