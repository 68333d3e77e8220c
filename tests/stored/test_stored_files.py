"""Files as users have stored them must open, whole, in every later release."""

import json
from pathlib import Path

from harness.corpus.load import load_corpus
from harness.report.known_failures import read_known_failures
from harness.report.model import to_json
from harness.report.read import read_report
from tests.stored.values import contains
from tests.support import cli, run

HERE = Path(__file__).parent


def test_a_stored_report_opens_whole():
    stored = HERE / "report.v1.json"
    assert contains(json.loads(to_json(read_report(stored))), json.loads(stored.read_bytes()))


def test_a_stored_corpus_still_passes_with_no_regression_from_its_report(tmp_path):
    assert run(HERE / "corpus.v1.yaml", tmp_path)[0].exit_code == 0
    assert cli("diff", HERE / "report.v1.json", tmp_path / "report.json").exit_code == 0


def test_stored_known_failures_still_name_their_steps():
    corpus = load_corpus(HERE / "corpus.v1.yaml")
    listing = read_known_failures(HERE / "known-failures.txt", corpus)
    assert list(listing.steps) == ["every-kind/switch", "every-kind/title"]
