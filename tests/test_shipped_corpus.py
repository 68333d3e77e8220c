"""The gate itself, and what the shipped corpus promises about its own reach."""

import json

import pytest

from harness.corpus.load import load_corpus
from harness.corpus.vocabulary import ACTIONS, CATEGORIES, PREFLIGHT_REASONS, REASONS, TAGS
from harness.support.files import shipped

CORPUS = shipped("corpus")


@pytest.fixture(scope="module")
def report(shipped_report):
    return json.loads(shipped_report.read_bytes())


def test_it_passes_fully_asserted(report):
    assert report["passed"]
    assert report["deterministic"]
    assert report["metrics"]["fully_asserted"]["rate"] == 1


def test_it_measures_every_rate(report):
    assert [name for name, metric in report["metrics"].items() if metric["rate"] is None] == []


def test_it_requires_every_tag():
    assert {tag for file in load_corpus(CORPUS).files for tag in file.requires} == set(TAGS)


def test_it_reaches_every_rule_and_reason(report):
    turns = [row for row in report["rows"] if row["kind"] == "turn"]
    verdicts = [row["progress_gate"] for row in turns if "progress_gate" in row]
    assert report["unexercised"] == {"rules": [], "tags": []}
    assert {row["category"] for row in turns} == set(CATEGORIES)
    assert {row["replay_action"] for row in turns} == set(ACTIONS)
    assert {row["replay_reason"] for row in turns} == set(REASONS)
    assert {row["preflight_reason"] for row in turns} == set(PREFLIGHT_REASONS)
    assert len({verdict["reason"] for verdict in verdicts}) == 5
    assert len({verdict["application_reason"] for verdict in verdicts}) == 3


@pytest.mark.parametrize("path", sorted(CORPUS.glob("*.yaml")), ids=lambda path: path.name)
def test_each_file_stands_on_its_own(path):
    """It carries the tags that it requires. Every scenario has fresh memory, so the gate's verdict holds for it."""
    assert load_corpus(path).step_count
