from pathlib import Path
from urllib.parse import unquote

import pytest
from msgspec.structs import replace

from harness.report.annotations import annotations
from harness.report.phrases import CorpusLocation
from tests.report.hostile import FAILING, TEXTS, corpus_of, report_of
from tests.support import TOOL_LOOP, replayed, write

HERE = CorpusLocation(Path("corpus.yaml"), is_folder=False)


def parsed(line):
    """The properties and the message, split as GitHub's runner splits them."""
    assert line.isprintable()
    assert line.startswith("::error ")
    properties, message = line.removeprefix("::error ").split("::", 1)
    pairs = (pair.split("=", 1) for pair in properties.split(","))
    return {name: unquote(value) for name, value in pairs}, unquote(message)


@pytest.mark.parametrize("is_folder", [True, False])
def test_a_failure_is_placed_from_the_working_directory(tmp_path, monkeypatch, is_folder):
    monkeypatch.chdir(tmp_path)
    file = write(tmp_path, FAILING, "contracts/a,b%2C/loop.yaml")
    corpus = tmp_path / "contracts" if is_folder else file
    (line,) = annotations(replayed(corpus), CorpusLocation(corpus, is_folder))
    properties, message = parsed(line)
    assert properties == {"file": "contracts/a,b%2C/loop.yaml", "line": "19", "col": "27", "title": "loop/result"}
    assert message.startswith('model is "small", expected "large"\nthe expectation is unsafe')


def test_replays_that_differ_get_an_annotation(tmp_path):
    report = report_of(tmp_path, TOOL_LOOP)
    assert list(annotations(report, HERE)) == []
    (line,) = annotations(replace(report, deterministic=False, passed=False), HERE)
    assert "replays differ" in parsed(line)[1]


@pytest.mark.parametrize(("text", "shown"), TEXTS.items(), ids=ascii)
def test_text_stays_text(tmp_path, text, shown):
    report = report_of(tmp_path, corpus_of(text))
    report = replace(report, rows=(replace(report.rows[0], warnings=(text,)),))
    (line,) = annotations(report, HERE)
    properties, message = parsed(line)
    assert list(properties) == ["file", "line", "col", "title"]
    assert properties["title"] == f"{shown}/{shown}"
    assert message.split("\n")[2:] == [f"warning: {shown}"]
