import subprocess
import sys
from pathlib import Path

import pytest

from tests.report import careless
from tests.support import TOOL_LOOP, write
from tests.targets.helpers import all_gone, eventually, unruly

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
from pathlib import Path
def test_imports():
    loaded = {name for name in sys.modules if name.split(".")[0] in ("harness", "yaml", "msgspec", "click")}
    assert loaded == {"harness", "harness.pytest_plugin"}
"""
    write(tmp_path, probe, "test_probe.py")
    assert "= 1 passed in" in run_pytest().stdout


TIMED = TOOL_LOOP.replace("id: loop", "id: timed").replace(
    "- id: result\n", "- id: result\n        advance_seconds: 1\n"
)


def test_what_a_target_leaves_ungraded_is_listed(run_pytest, tmp_path):
    write(tmp_path, TIMED, "scenarios/bad.yaml")
    done = run_pytest("--routing-corpus", "scenarios", "--target", unruly("none"))
    assert done.returncode == 0
    assert "1 passed, 1 skipped" in done.stdout
    assert "routing-harness: unsupported: timed, which needs clock\n" in done.stdout
    assert "routing-harness: unobserved: hard_locked, on 1 step\n" in done.stdout


def test_a_run_that_graded_nothing_fails(run_pytest, tmp_path):
    done = run_pytest("--routing-corpus", write(tmp_path, TIMED), "--routing-target", unruly("none"))
    assert done.returncode == 1
    assert "nothing was graded" in done.stdout


@pytest.mark.parametrize(("fault", "summary"), [("crash", "2 failed"), ("crash-at-end", "2 passed, 1 error")])
def test_a_crash_fails_with_the_target_s_stderr(run_pytest, tmp_path, fault, summary):
    done = run_pytest("--routing-corpus", "scenarios", "--routing-target", unruly(fault))
    assert f"= {summary} in" in done.stdout
    assert "it exited with status 7\n  stderr: last words\n" in done.stdout
    assert "harness/" not in done.stdout
    assert eventually(lambda: all_gone(tmp_path))


@pytest.mark.parametrize(
    ("listing", "status", "summary"),
    [("broken/result", 0, "1 passed, 1 xfailed"), ("loop/result", 1, "loop/result passes now")],
)
def test_known_failures_must_fail(run_pytest, tmp_path, listing, status, summary):
    done = run_pytest("--routing-corpus=scenarios", f"--routing-known-failures={write(tmp_path, listing, 'known')}")
    assert done.returncode == status
    assert summary in done.stdout


@pytest.mark.parametrize(
    ("more", "options", "status", "words"),
    [
        ("", [], 1, "cause: drops-field top_p"),
        ("cause: drops-field", [], 0, "4 xfailed"),
        ("cause: drops-field\ncause: hides-error", ["-n", "2"], 1, "The cause hides-error no longer occurs"),
        ("cause: drops-field\ncause: hides-error", ["-k", "gemini"], 0, "1 xfailed"),
    ],
)
def test_known_causes_must_occur(run_pytest, tmp_path, monkeypatch, more, options, status, words):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent.parent))
    known = write(tmp_path, f"cause: moves-tool-loop\n{more}", "known")
    corpus = f"--routing-corpus={write(tmp_path, careless.CORPUS)}"
    done = run_pytest(corpus, f"--routing-target={careless.TARGET}", f"--routing-known-failures={known}", *options)
    assert done.returncode == status
    assert words in done.stdout


@pytest.mark.parametrize(
    ("kind", "status", "words"),
    [
        ("not judged", 1, "routing-harness: The run is INCOMPLETE. Not judged, since it is so."),
        ("not exercised", 0, "routing-harness: not exercised: broken, since it is so"),
    ],
)
def test_a_scenario_without_a_verdict(run_pytest, tmp_path, kind, status, words):
    stand_in = f"""
from harness.pytest_plugin.router import Inconclusive, Router
real = Router.replay
apart = Inconclusive(scenario="broken", kind="{kind}", reason="it is so")
Router.replay = lambda self, scenario: apart if scenario.id == "broken" else real(self, scenario)
"""
    write(tmp_path, stand_in, "conftest.py")
    done = run_pytest("--routing-corpus=scenarios")
    assert done.returncode == status
    assert words in done.stdout


def test_a_terminated_run_ends_its_target(tmp_path):
    options = [f"--routing-corpus={write(tmp_path, TOOL_LOOP)}", f"--routing-target={unruly('hang-with-child')}"]
    with subprocess.Popen([sys.executable, "-m", "pytest", "-p", "no:hypothesispytest", *options], cwd=tmp_path) as run:
        assert eventually((tmp_path / "hanging").exists)
        run.terminate()
    assert run.returncode == pytest.ExitCode.INTERRUPTED
    assert eventually(lambda: all_gone(tmp_path))
