"""The README's examples give what it shows. Its router runs in test_docs.py, and its measure in tests/measure."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from harness.report.read import read_report
from harness.report.terminal import summary_lines
from tests.support import cli, code_blocks, on_free_ports, require_tool, write
from tests.test_task_pages import check_session

ROOT = Path(__file__).parent.parent
GATEWAY, PROXY = code_blocks("README.md", "console")


def test_the_gate_prints_those_lines(shipped_report):
    """Without their figures, so that whoever adds a scenario need not edit the README."""
    shown, real = code_blocks("README.md", "text")[0].splitlines()[:-1], summary_lines(read_report(shipped_report))
    assert len({re.sub(r"[0-9a-f]{64}|\d+", "", "\n".join(lines)) for lines in (shown, real)}) == 1


def test_the_gateway_fails_as_shown(tmp_path):
    require_tool("nginx")
    files = sorted((ROOT / "docs/examples/gateways").glob("nginx-round-robin.*"))
    for path, text in zip(files, on_free_ports(*map(Path.read_text, files)), strict=True):
        write(tmp_path, text, path.relative_to(ROOT))
    check_session(GATEWAY, tmp_path)


def test_the_proxy_starts_as_shown(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli(*shlex.split(PROXY.splitlines()[0])[2:]).exit_code == 0
    (file,) = tmp_path.glob("*/proxy.yaml")
    session, text = on_free_ports(PROXY, file.read_text())
    file.write_text(text)
    keys, arguments, ready = re.search(r"^\$ (.*) routing-harness (.*) &\n(.*\n)", session, re.MULTILINE).groups()
    command = ["env", *keys.split(), sys.executable, "-m", "harness", *arguments.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as proxy:
        try:
            assert proxy.stdout.readline() == ready
        finally:
            proxy.terminate()


def test_the_headline_is_the_scorecard_s():
    scorecard = (ROOT / "docs/reference/scorecard.md").read_text()
    rows = [line.split(" | ")[1:] for line in scorecard.splitlines() if line.startswith("| [")]
    headline = re.findall(r"\| (\d+/\d+) \| (\d+/\d+) \| (\d+/\d+) \|", (ROOT / "README.md").read_text())
    assert len(headline) == 4
    assert set(headline) <= {(row[0], row[2], row[5]) for row in rows}
