"""Follows the manual's walk-throughs as written: their commands and output, their files and their edits."""

import os
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest

from tests.scorecard.card import copy
from tests.support import cli, code_blocks, require_tool, write

DOCS = Path(__file__).parent.parent / "docs"


def check_session(session, folder):
    environment = {name: value for name, value in os.environ.items() if name != "GITHUB_ACTIONS"}
    environment["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.MULTILINE):
        done = subprocess.run(
            command,
            shell=True,
            cwd=folder,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        pattern = "".join(r"(.*\n)*" if line == "..." else re.escape(line + "\n") for line in shown.splitlines())
        if "gateway:" in command:
            # Trials run side by side, so which backend a balancer gives the first request is a race.
            swapped = re.sub(r"\b(east|west)\b", lambda name: "west" if name[0] == "east" else "east", pattern)
            pattern = f"{pattern}|{swapped}"
        assert re.fullmatch(pattern, done.stdout), f"$ {command}\n{done.stdout}"
        assert done.returncode == ("FAIL:" in shown), command


def follow(page, folder):
    """A file is saved, and edited, under the name that the text has given last."""
    blocks = re.findall(r"(.*?)^```(\w+)\n(.*?)^```$", (DOCS / page).read_text(), re.MULTILINE | re.DOTALL)
    assert "console" in [language for _, language, _ in blocks]
    for text, language, block in blocks:
        if named := re.search(r"(?:Save\s+this\s+as|Open)\s+`(.*?)`", text):
            file = folder / named[1]
        if language == "console":
            check_session(block, folder)
        elif language == "diff":
            removed, added = (line[1:] for line in block.splitlines())
            assert removed in file.read_text()
            file.write_text(file.read_text().replace(removed, added))
        else:
            file.write_text(block)


def test_writing_a_scenario(tmp_path):
    follow("scenario.md", tmp_path)
    assert "tool_or_protocol_state" in (tmp_path / "corpus/stored-response.yaml").read_text()


def test_gating_a_pull_request(tmp_path):
    follow("pull-requests.md", tmp_path)
    assert (tmp_path / ".github/workflows/routing-gate.yml").exists()


def test_turning_an_incident_into_a_test(tmp_path):
    follow("incident.md", tmp_path)
    assert not re.search("Refund|name: refund|1041|secret", (tmp_path / "corpus/refund.yaml").read_text())


@pytest.mark.long
def test_pricing_a_gateway(tmp_path):
    require_tool("nginx")
    copy(DOCS / "examples/cost", examples := tmp_path / "docs/examples/cost")
    check_session(*code_blocks("docs/cost.md", "console"), tmp_path)
    assert (tmp_path / "reports/cost.html").exists()
    trace = write(tmp_path, *code_blocks("docs/cost.md", "json"), "trace.json")
    assert "Tool loops cut: 0 of 1," in cli("cost", trace, "--report", tmp_path / "cost.json").stdout
    gateway = (examples / "nginx-four-accounts.yaml").read_text().partition("backends:")[0]
    assert cli("check", write(tmp_path, gateway + code_blocks("docs/cost.md", "yaml")[0], "g.yaml")).exit_code == 0
