import subprocess
import sys

import pytest

from tests.support import TOOL_LOOP, write

BROKEN = TOOL_LOOP.replace("id: loop", "id: broken").replace("hard_locked: true", "hard_locked: false")


@pytest.fixture
def run_pytest(tmp_path):
    write(tmp_path, TOOL_LOOP, "scenarios/good.yaml")
    write(tmp_path, BROKEN, "scenarios/bad.yaml")

    def run(*arguments):
        command = [sys.executable, "-m", "pytest", "-p", "no:hypothesispytest", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("options", [[], ["-n", "2"]], ids=["alone", "xdist"])
def test_each_scenario_is_a_test_with_a_readable_failure(run_pytest, options):
    done = run_pytest("--routing-corpus", "scenarios", *options)
    assert "1 failed, 1 passed" in done.stdout
    assert "\nscenarios/bad.yaml:19:66: broken/result: hard_locked is true, expected false\n" in done.stdout
    assert "FAILED scenarios/bad.yaml::broken" in done.stdout
    assert "collection.py" not in done.stdout


@pytest.mark.parametrize(
    ("options", "summary"),
    [(["-k", "loop"], "= 1 passed, 1 deselected"), (["scenarios/bad.yaml::broken"], "= 1 failed in")],
)
def test_scenarios_can_be_selected(run_pytest, options, summary):
    assert summary in run_pytest("--routing-corpus", "scenarios", *options).stdout


def test_an_invalid_corpus_is_a_usage_error(run_pytest, tmp_path):
    write(tmp_path, "", "scenarios/empty.yaml")
    done = run_pytest("--routing-corpus", "scenarios")
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert "scenarios/empty.yaml:1:1: the file is empty" in done.stderr


def test_without_the_option_it_collects_and_imports_nothing(run_pytest, tmp_path):
    probe = """
import sys
def test_imports():
    loaded = {name for name in sys.modules if name.split(".")[0] in ("harness", "yaml", "msgspec", "click")}
    assert loaded == {"harness", "harness.pytest_plugin"}
"""
    write(tmp_path, probe, "test_probe.py")
    assert "= 1 passed in" in run_pytest().stdout
