import json
import shlex

import pytest

from harness.support.files import shipped
from tests.support import cli, code_blocks, require_tool, run, write
from tests.targets.helpers import ROOT, validator


@pytest.fixture
def node_router():
    require_tool("node")
    return "exec:" + shlex.join(["node", str(ROOT / "docs/examples/router.mjs")])


def test_the_python_example_runs_as_written(corpus, tmp_path):
    write(tmp_path, code_blocks("docs/reference/targets.md", "python")[0], "my_router.py")
    result = cli(*shlex.split(code_blocks("docs/reference/targets.md", "sh")[0])[1:])
    assert result.exit_code == 0, result.stderr
    rows = json.loads((tmp_path / "reports/report.json").read_bytes())["rows"]
    assert {"tool-result", "tool-release"} <= {tag for row in rows for tag in row["coverage"]}


def test_the_manual_s_exchange_fits_the_schema():
    lines = code_blocks("docs/reference/targets.md", "text")[0].splitlines()
    assert [validator("target-protocol").is_valid(json.loads(line[2:])) for line in lines] == [True] * 6


def test_the_node_example_holds_and_releases(node_router, tmp_path):
    result, report = run(shipped("corpus"), tmp_path, "--target", node_router)
    assert result.exit_code == 0, result.stderr
    tags = {tag for row in report["rows"] for tag in row["coverage"]}
    assert {"tool-result", "tool-followup", "tool-release", "provider-bound", "provider-release"} <= tags


def test_the_node_example_survives_exploring(node_router, corpus):
    result = cli("explore", "--depth", 2, "--target", node_router)
    assert result.exit_code == 0
    assert result.stdout.splitlines()[:2] == [
        "Left out, because the target does not honour them: idle-gap, session-scope",
        "Unobserved, because the target does not report them: sampling_allowed",
    ]
