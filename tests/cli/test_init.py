import json
import os
import subprocess
import sysconfig
from pathlib import Path

import jsonschema
import pytest
import yaml

from tests.support import cli, on_free_ports, run, write


def test_the_starter_passes_and_fits_the_schema_that_it_points_at(tmp_path):
    assert cli("init", tmp_path / "new").exit_code == 0
    assert run(tmp_path / "new", tmp_path)[0].exit_code == 0
    (corpus,) = (tmp_path / "new/corpus").glob("*.yaml")
    schema = corpus.parent / corpus.read_text().splitlines()[0].split("$schema=")[1]
    jsonschema.validate(yaml.safe_load(corpus.read_text()), json.loads(schema.read_text()))


@pytest.mark.parametrize("obstacle", [".github/workflows/routing-gate.yml", "schemas"])
def test_it_writes_nothing_when_anything_is_in_the_way(tmp_path, obstacle):
    mine = write(tmp_path, "mine", obstacle)
    result = cli("init", tmp_path)
    assert result.exit_code == 2
    assert result.stderr.startswith(f"{mine}:1:1: already exists")
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [mine]
    assert mine.read_text() == "mine"


@pytest.mark.parametrize(("old", "new", "passes"), [("List", "Name", True), ("id: hold", "id: other", False)])
def test_the_workflow_s_commands_catch_a_step_that_the_base_branch_had(tmp_path, old, new, passes):
    project = tmp_path / "project"
    cli("init", project)
    commit = "git add . && git -c user.name=test -c user.email=test@example.invalid commit --quiet -m change"
    steps = yaml.safe_load((project / ".github/workflows/routing-gate.yml").read_text())["jobs"]["gate"]["steps"]
    gate = [step["run"] for step in steps if "routing-harness run" in step.get("run", "")]
    script = [f"git init --quiet && {commit}", f"sed -i.bak 's/{old}/{new}/' corpus/*.yaml && {commit}", *gate]
    environment = os.environ | {
        "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
    }
    done = subprocess.run(["bash", "-ec", "\n".join(script)], cwd=project, env=environment, capture_output=True)
    assert done.returncode == (0 if passes else 1), done.stderr
    assert (b"tool-loop/hold" in done.stdout) != passes
    assert "PASS" in (tmp_path / "summary").read_text()


def follow(result):
    """Runs the command that init ends with."""
    command = result.stdout.splitlines()[-1].removeprefix("Next: ")
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    only = " --only tool-loop@gemini" if "gateway" in command.split("&&")[-1] else ""
    return subprocess.run(command + only, shell=True, env=os.environ | {"PATH": path}, capture_output=True, text=True)


@pytest.mark.parametrize("target", ["python", "python:mine:Mine", "exec", "gateway", "gateway:ci/my gateway.yaml"])
def test_a_target_s_start_works_and_is_in_both_of_the_workflow_s_runs(tmp_path, target):
    result = cli("init", tmp_path, "--target", target)
    assert "runs a stand-in" in result.stderr
    for path in tmp_path.rglob("*gateway.yaml"):
        paths = [path, path.with_name("stand_in_proxy.yaml")]
        for one, text in zip(paths, on_free_ports(*map(Path.read_text, paths)), strict=True):
            one.write_text(text)
        assert (path.parent / path.read_text().splitlines()[0].split("$schema=")[1]).exists()
    done = follow(result)
    assert (done.returncode, done.stdout[:4]) == (0, "PASS"), done.stderr
    assert "policy" not in json.loads((tmp_path / "reports/report.json").read_text())["evidence"]
    command = result.stdout.split("&& ")[-1].strip()
    assert "--target" in command
    assert (tmp_path / ".github/workflows/routing-gate.yml").read_text().count(command) == 2


def test_a_router_that_exists_is_gated_and_left_alone(tmp_path):
    mine = write(tmp_path, "raise SystemExit('mine')", "mine.py")
    result = cli("init", tmp_path, "--target", "python:mine:Router")
    assert (result.exit_code, result.stderr, mine.read_text()) == (0, "", "raise SystemExit('mine')")
    assert follow(result).returncode == 3


def test_it_warns_of_a_gate_that_would_test_nothing(tmp_path):
    (tmp_path / ".git").mkdir()
    assert "not your router" in (at_the_top := cli("init", tmp_path).stderr)
    assert "GitHub" not in at_the_top
    assert "GitHub reads workflows only at the top" in cli("init", tmp_path / "sub").stderr


@pytest.mark.parametrize("target", ["exec:a\nb", "exec:echo ${{ secrets.KEY }}", "http"])
def test_a_target_that_no_workflow_can_hold_is_refused(tmp_path, target):
    assert (cli("init", tmp_path, "--target", target).exit_code, list(tmp_path.iterdir())) == (2, [])
