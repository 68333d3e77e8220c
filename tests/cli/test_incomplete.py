"""A run with a scenario that was not judged."""

import pytest
from msgspec.structs import replace

from harness.replay.twice import Run
from harness.report.model import Inconclusive
from tests.cli.test_known_failures import FAILING
from tests.support import TOOL_LOOP, cli, replayed, run, write

REASON = "it avoids a backend. Raise --timeout"
OTHER = TOOL_LOOP.partition("scenarios:\n")[2].replace("id: loop", "id: other")
FILES = ("junit", "markdown", "html")


@pytest.fixture
def gate(tmp_path, monkeypatch):
    def gated(corpus, *options, not_judged=("other",)):
        path = write(tmp_path, corpus + OTHER)
        whole = replayed(path)
        rows = tuple(row for row in whole.rows if row.scenario not in not_judged)
        apart = tuple(Inconclusive(scenario=name, kind="not judged", reason=REASON) for name in not_judged)
        report = replace(whole, rows=rows, turns=len(rows), passed=False, inconclusive=apart)
        monkeypatch.setattr("harness.cli.run.run_twice", lambda *_: Run(report, None, {}, ()))
        return cli("run", path, *(f"--{name}={name}" for name in FILES), *options, env={"GITHUB_ACTIONS": "1"})

    monkeypatch.chdir(tmp_path)
    return gated


@pytest.mark.parametrize(("options", "not_judged"), [([], ["other"]), (["--strict"], ["loop", "other"])])
def test_every_output_says_so_and_what_to_change(gate, tmp_path, options, not_judged):
    result = gate(TOOL_LOOP, *options, not_judged=not_judged)
    assert (result.exit_code, result.stdout.count("\nINCOMPLETE: ")) == (1, 1)
    annotation, _, summary = result.stdout.partition("\nINCOMPLETE: ")
    for text in (annotation, summary, *((tmp_path / name).read_text() for name in FILES)):
        assert f"The run is INCOMPLETE. Not judged, since {REASON}." in text
        assert "FAIL" not in text


def test_a_failed_step_makes_it_a_failure_that_is_also_incomplete(gate):
    result = gate(FAILING)
    assert "\nFAIL: " in result.stdout
    assert "\nThe run is also INCOMPLETE. " in result.stdout


def test_known_failures_neither_excuse_it_nor_go_stale_in_it(gate, tmp_path):
    known = write(tmp_path, "loop/release\nother/release\ncause: never-fails-over", "known")
    result = gate(FAILING, "--known-failures", known)
    assert (result.exit_code, "\nINCOMPLETE: " in result.stdout, "remove it" in result.stdout) == (1, True, False)


def test_the_next_run_removes_its_outputs(gate, tmp_path):
    gate(TOOL_LOOP)
    assert "INCOMPLETE: " in (tmp_path / "markdown").read_text()
    assert gate(TOOL_LOOP, "--timeout=0").exit_code == 2
    assert [name for name in FILES if (tmp_path / name).exists()] == []


@pytest.mark.parametrize(("corpus", "verdict"), [(TOOL_LOOP, "INCOMPLETE: no regression"), (FAILING, "FAIL: ")])
def test_diff_does_not_pass_it(gate, tmp_path, corpus, verdict):
    run(write(tmp_path, TOOL_LOOP + OTHER), tmp_path)
    gate(corpus)
    result = cli("diff", "report.json", "reports/report.json")
    assert result.exit_code == 1
    assert result.stdout.splitlines()[-2].startswith(verdict)
    assert REASON in result.stdout.splitlines()[-1]
    assert "Steps removed" not in result.stdout
