import hashlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

import harness.cli
from harness.support.files import shipped
from tests.support import TOOL_LOOP, cli, run, write

FAILING = TOOL_LOOP.replace("{model: small, category: blocked", "{model: large, category: blocked")


def test_a_pass_prints_the_missing_coverage_and_never_zero_for_unmeasured(tmp_path):
    corpus = write(tmp_path, TOOL_LOOP)
    result, report = run(corpus, tmp_path, "--verbose")
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout.startswith("PASS: 3/3 steps passed in 1 scenario; both replays agree\n")
    assert "  - No model is called.\n" in result.stdout
    assert ["progress_gate_contract_pass", "not", "measured"] in [line.split() for line in result.stdout.splitlines()]
    assert report["metrics"]["progress_gate_contract_pass"] == {"count": 0, "total": 0, "rate": None}
    assert report["corpus_sha256"] == hashlib.sha256(corpus.read_bytes()).hexdigest()
    assert "bound_lock" not in report["unexercised"]["rules"]
    assert "rescue" in report["unexercised"]["rules"]


def test_a_failure_starts_with_its_position_and_still_writes_a_valid_report(tmp_path):
    write(tmp_path, FAILING, "scenarios/deep/loop.yaml")
    result, report = run(tmp_path / "scenarios", tmp_path)
    assert result.exit_code == 1
    assert result.stderr.splitlines()[:4] == [
        f'{tmp_path}/scenarios/deep/loop.yaml:19:27: loop/result: model is "small", expected "large"',
        "  also: the expectation is unsafe: under it, a tool loop moves from small to large "
        "(invariant tool_loop_stays)",
        "  decided by rule bound_lock: a tool loop ties the request to small",
        f"  see: routing-harness explain {tmp_path}/scenarios/deep/loop.yaml loop/result",
    ]
    assert [row.get("location") for row in report["rows"]] == [None, "deep/loop.yaml:19:27", None]
    assert (report["passed"], report["deterministic"]) == (False, True)
    jsonschema.validate(report, json.loads((shipped("schemas") / "report.schema.json").read_bytes()))


def test_the_report_is_the_same_from_any_folder_and_hash_seed(tmp_path):
    reports = []
    for seed in ("1", "77"):
        write(tmp_path / seed, FAILING)
        # A folder called harness in the working directory must not be imported by the second replay.
        write(tmp_path / seed, "raise SystemExit(9)", "harness/__init__.py")
        environment = os.environ | {"PYTHONHASHSEED": seed, "PYTHONPATH": str(shipped("corpus").parent)}
        command = [sys.executable, "-P", "-m", "harness", "run", tmp_path / seed / "corpus.yaml"]
        assert subprocess.run(command, cwd=tmp_path / seed, env=environment, capture_output=True).returncode == 1
        reports.append((tmp_path / seed / "reports/report.json").read_bytes())
    assert reports[0] == reports[1]


def test_only_narrows_the_run_and_says_so(tmp_path):
    result, report = run(shipped("corpus"), tmp_path, "--only", "locks-outlast-*")
    assert result.exit_code == 0
    assert (report["only"], report["scenarios"]) == (["locks-outlast-*"], 1)
    assert "Narrowed by --only to: locks-outlast-*" in result.stdout


@pytest.mark.parametrize(
    ("text", "options", "problem"),
    [
        (TOOL_LOOP.replace("coverage: [tool-result]", "coverge: []"), [], ':18:9: unknown field "coverge"'),
        ("", [], ":1:1: the file is empty"),
        (TOOL_LOOP, ["--only", "lop"], ':1:1: no scenario matches "lop" (did you mean "loop"?)'),
    ],
)
def test_bad_input_leaves_the_old_report_alone(tmp_path, text, options, problem):
    write(tmp_path, '{"old": true}', "report.json")
    corpus = write(tmp_path, text)
    result, report = run(corpus, tmp_path, *options)
    assert (result.exit_code, result.stdout, report) == (2, "", {"old": True})
    assert result.stderr.startswith(f"{corpus}{problem}")


def test_the_report_may_not_replace_the_corpus(tmp_path):
    corpus = write(tmp_path, TOOL_LOOP)
    assert cli("run", corpus, "--report", corpus).exit_code == 2
    assert corpus.read_text() == TOOL_LOOP


def test_an_unwritable_report_is_the_machine_s_failure(tmp_path):
    corpus = write(tmp_path, TOOL_LOOP)
    result = cli("run", corpus, "--report", corpus / "report.json")
    assert result.exit_code == 3
    assert f"{corpus}/report.json: cannot be written" in result.stderr


def test_check_validates_without_replaying(tmp_path):
    result = cli("check", write(tmp_path, FAILING))
    assert (result.exit_code, result.stdout) == (0, "Valid: 1 file, 1 scenario, 3 steps\n")


def test_text_cannot_drive_the_terminal(tmp_path):
    text = FAILING.replace("id: loop", r'id: "\e[2J\n::error::x"').replace("No model is called.", r'"a\u202Eb\n::x"')
    result, report = run(write(tmp_path, text), tmp_path, "--verbose")
    assert r"\x1b[2J\n::error::x/result" in result.stderr
    assert r"a\u202eb\n::x" in result.stdout
    assert report["rows"][0]["scenario"] == "\x1b[2J\n::error::x"


def test_a_pass_takes_ten_lines_and_verbose_has_the_rest(tmp_path):
    brief, verbose = (run(write(tmp_path, TOOL_LOOP), tmp_path, *options)[0].stdout for options in ([], ["--verbose"]))
    assert (len(brief.splitlines()) <= 10, "Bound turns that moved" in brief, "No model is called." in brief) == (
        True,
        True,
        False,
    )
    assert [words in verbose for words in ("No model is called.", "foreign_side_call", "Tags that no step")] == [
        True
    ] * 3


def test_help_lists_every_command_under_a_task():
    modules = {
        path.stem.rstrip("_")
        for path in Path(harness.cli.__file__).parent.glob("*.py")
        if "@click.command" in path.read_text()
    }
    assert set(re.findall(r"^  (\w+)  ", cli("--help").stdout, re.MULTILINE)) == modules
    assert "'measure'" in cli("mesure").stderr
