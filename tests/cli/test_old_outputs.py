"""No file of an earlier run stands for a run that ended without a verdict."""

import os
import signal
import subprocess
import sys

import pytest

from tests.support import TOOL_LOOP, cli, heed_signals, write

NAMES = ("report", "junit", "markdown", "html")


@pytest.fixture
def outputs(tmp_path):
    """The options of a run that has just passed."""
    options = [part for name in NAMES for part in (f"--{name}", tmp_path / name)]
    assert cli("run", write(tmp_path, TOOL_LOOP), *options).exit_code == 0
    assert left(tmp_path) == list(NAMES)
    return options


def left(folder):
    return [name for name in NAMES if (folder / name).exists()]


@pytest.mark.parametrize(
    "arguments",
    [
        ["missing.yaml"],
        ["corpus.yaml", "--only", "nothing"],
        ["corpus.yaml", "--portable"],
        ["--target", "nonsense"],
        ["--target", "gateway:missing.yaml"],
        ["--timeout", "soon"],
        ["--no-such-option"],
    ],
    ids=" ".join,
)
def test_bad_usage_or_input_leaves_no_old_verdict(arguments, outputs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert (cli("run", *arguments, *outputs).exit_code, left(tmp_path)) == (2, [])


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_signal_while_the_corpus_loads_leaves_no_old_verdict(number, status, outputs, tmp_path):
    os.mkfifo(pipe := tmp_path / "slow.yaml")
    command = [sys.executable, "-m", "harness", "run", pipe, *outputs]
    with subprocess.Popen(command, preexec_fn=heed_signals) as process, pipe.open("wb"):
        process.send_signal(number)
        assert process.wait(60) == status
    assert left(tmp_path) == []


def test_the_default_report_and_its_evidence_go_too(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("run", write(tmp_path, TOOL_LOOP)).exit_code == 0
    write(tmp_path, '{\n  "schema_version": "routing-harness-evidence.v1"\n}', "reports/report.evidence.json")
    assert (cli("run", "missing.yaml").exit_code, list((tmp_path / "reports").iterdir())) == (2, [])


def test_other_files_stay(outputs, tmp_path):
    texts = ("{}", '<?xml version="1.0"?><testsuites name="pytest"/>', "## PASS", "<!doctype html><p>PASS")
    for name, text in zip(NAMES, texts, strict=True):
        write(tmp_path, text, name)
    assert (cli("run", tmp_path / "missing.yaml", *outputs).exit_code, left(tmp_path)) == (2, list(NAMES))


def test_a_report_that_is_named_as_the_corpus_stays(outputs, tmp_path):
    assert (cli("run", tmp_path / "report", *outputs).exit_code, left(tmp_path)) == (2, ["report"])


def test_asking_for_help_removes_nothing(outputs, tmp_path):
    assert (cli("run", *outputs, "--help").exit_code, left(tmp_path)) == (0, list(NAMES))


def test_a_link_still_leads_to_the_new_file(outputs, tmp_path):
    (link := tmp_path / "link").symlink_to("junit")
    assert cli("run", tmp_path / "corpus.yaml", *outputs, "--junit", link).exit_code == 0
    assert (link.is_symlink(), left(tmp_path)) == (True, list(NAMES))
