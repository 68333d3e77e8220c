"""The portable corpus on real LiteLLM gives the scorecard in the manual."""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.support import code_blocks

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "docs/examples/litellm"
PAGE = (ROOT / "docs/litellm.md").read_text()
CONFIGS = ("default", "affinity", "session-affinity", "protected")


def gate(config, report):
    options = ["--portable", "--target", f"litellm:{EXAMPLES / config}.yaml", "--report", report]
    result = subprocess.run([sys.executable, "-m", "harness", "run", *options], capture_output=True, text=True)
    assert result.returncode == (0 if config == "protected" else 1), result.stderr
    return report.read_bytes()


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The bytes of two reports for each config."""
    folder = tmp_path_factory.mktemp("reports")
    with ThreadPoolExecutor(2) as pool:
        started = {name: [pool.submit(gate, name, folder / f"{name}-{n}.json") for n in (1, 2)] for name in CONFIGS}
    return {name: [run.result() for run in pair] for name, pair in started.items()}


def verdict(rows):
    failed = [row for row in rows if row["failures"]]
    text = " ".join(failure for row in failed for failure in row["failures"])
    if "reasoning_stays" in text or "provider_state_stays" in text:
        return "**leaks**"
    if "tool_loop_stays" in text or "failover_is_orderly" in text:
        return "**moves**"
    if failed and all(row["final_model"] == "small" != row["proposed_model"] for row in failed):
        return "stays"
    return "**fails**" if failed else "passes"


@pytest.mark.parametrize("config", CONFIGS)
def test_two_runs_give_the_same_bytes_and_grade_everything(runs, config):
    first, second = runs[config]
    report = json.loads(first)
    assert first == second
    assert (report["deterministic"], report["unsupported"], report["unobserved"]) == (True, [], {})


def test_our_callback_keeps_every_contract(runs):
    assert json.loads(runs["protected"][0])["passed"]


def test_the_scorecard_is_what_was_measured(runs):
    reports = [json.loads(runs[config][0])["rows"] for config in CONFIGS]
    measured = {
        scenario: " | ".join(verdict([row for row in rows if row["scenario"] == scenario]) for rows in reports)
        for scenario in dict.fromkeys(row["scenario"] for row in reports[0])
    }
    scorecard = PAGE.split("## Scorecard")[1].split("\n## ")[0]
    assert dict(re.findall(r"^\| `([\w-]+)` \| (.*) \|$", scorecard, re.MULTILINE)) == measured
    assert f"LiteLLM {version('litellm')}" in scorecard


def test_the_manual_shows_the_callback_that_was_measured():
    assert code_blocks("docs/litellm.md", "python")[0] == (EXAMPLES / "protection.py").read_text()
    assert code_blocks("docs/litellm.md", "yaml")[0] in (EXAMPLES / "protected.yaml").read_text()
