"""`run`'s other outputs: the files, and what a GitHub job makes of its lines."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.report.hostile import FAILING, TEXTS, corpus_of
from tests.support import TOOL_LOOP, cli, run, write

OPENINGS = {"junit": "<?xml", "markdown": "## ", "html": "<!doctype html>"}
ON_GITHUB = {"GITHUB_ACTIONS": "true"}


def options(folder):
    return [part for name in OPENINGS for part in (f"--{name}", folder / name)]


def commands(text):
    """The lines that GitHub's runner would obey."""
    return [line for line in text.splitlines() if line.lstrip().startswith("::") or "##[" in line]


def spawn(folder, *arguments, **env):
    environment = {**os.environ, "GITHUB_ACTIONS": "", "PYTHONPATH": str(Path(__file__).parents[2]), **env}
    return subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(("corpus", "status"), [(TOOL_LOOP, 0), (FAILING, 1)], ids=["pass", "fail"])
def test_each_file_is_written_whatever_the_verdict(tmp_path, corpus, status):
    result, _ = run(write(tmp_path, corpus), tmp_path, *options(tmp_path / "new"))
    assert result.exit_code == status
    for name, opening in OPENINGS.items():
        assert (tmp_path / "new" / name).read_text("utf-8").startswith(opening)


def test_the_files_are_the_same_from_any_folder_and_hash_seed(tmp_path):
    for seed in "12":
        folder = tmp_path / seed
        spawn(tmp_path, "-m", "harness", "run", write(folder, FAILING), *options(folder), PYTHONHASHSEED=seed)
    for name in OPENINGS:
        assert (tmp_path / "1" / name).read_bytes() == (tmp_path / "2" / name).read_bytes()


@pytest.mark.parametrize("name", OPENINGS)
@pytest.mark.parametrize("taken", ["corpus.yaml", "report.json"])
def test_no_file_of_the_run_is_overwritten(tmp_path, name, taken):
    corpus = write(tmp_path, TOOL_LOOP)
    result, report = run(corpus, tmp_path, f"--{name}", tmp_path / taken)
    assert (result.exit_code, report, corpus.read_text()) == (2, None, TOOL_LOOP)
    assert "already reads or writes" in result.stderr


def test_a_file_that_cannot_be_written_leaves_the_report(tmp_path):
    corpus = write(tmp_path, FAILING)
    result, report = run(corpus, tmp_path, "--html", corpus / "page.html")
    assert (result.exit_code, report["passed"]) == (3, False)
    assert "page.html: cannot be written" in result.stderr


@pytest.mark.parametrize(("env", "count"), [(ON_GITHUB, 1), ({}, 0)])
def test_annotations_appear_only_on_github(tmp_path, monkeypatch, env, count):
    monkeypatch.chdir(tmp_path)
    lines = commands(cli("run", write(tmp_path, FAILING), env=env).stdout)
    assert [line.split(",")[0] for line in lines] == ["::error file=corpus.yaml"] * count


@pytest.mark.parametrize("text", ["a ##[error]b ###[[", "::error::a", " \xa0::error::a", "".join(TEXTS)], ids=ascii)
def test_no_author_s_text_becomes_a_command(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    result = cli("run", write(tmp_path, corpus_of(text)), *options(tmp_path), env=ON_GITHUB)
    assert result.exit_code == 1
    (ours,) = commands(result.output)
    assert ours.startswith("::error file=corpus.yaml,")
    assert "##[" not in ours
    assert "\x1b" not in result.output
    assert [line for name in OPENINGS for line in commands((tmp_path / name).read_text("utf-8"))] == []


@pytest.mark.parametrize("name", ["::error::a.yaml", " \xa0::error::a.yaml", "##[error]a.yaml"], ids=ascii)
@pytest.mark.parametrize(("corpus", "status"), [(FAILING, 1), ("[", 2)], ids=["failed", "invalid"])
def test_no_file_s_name_becomes_a_command(tmp_path, monkeypatch, name, corpus, status):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, corpus, name)
    result = cli("run", ".")
    assert result.exit_code == status
    assert "a.yaml:" in result.stderr
    assert commands(result.output) == []
