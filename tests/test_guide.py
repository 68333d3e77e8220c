"""Follows the guide as written: its commands, their output, its file and its edit."""

import os
import re
import subprocess
import sysconfig
from pathlib import Path

GUIDE = (Path(__file__).parent.parent / "docs/guide.md").read_text()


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
        assert re.fullmatch(pattern, done.stdout), f"$ {command}\n{done.stdout}"
        assert done.returncode == ("FAIL:" in shown), command


def test_the_guide_works_as_written(tmp_path):
    scenario = tmp_path / re.search(r"this as `(.*?)`", GUIDE)[1]
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```$", GUIDE, re.MULTILINE | re.DOTALL):
        if language == "console":
            check_session(block, tmp_path)
        elif language == "yaml":
            scenario.write_text(block)
        else:
            removed, added = (line[1:] for line in block.splitlines())
            scenario.write_text(scenario.read_text().replace(removed, added))
    assert "tool_or_protocol_state" in scenario.read_text()
