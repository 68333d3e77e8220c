"""Report steps, from loading to the commands that read them."""

import pytest
import yaml

from harness.report.model import to_json
from tests.support import HEADER, cli, replayed, write

RECORDED = "{result: recorded, outcome: no_progress, session: shop}"
CORPUS = (
    HEADER
    + f"""\
scenarios:
- id: s
  steps:
  - {{id: early, kind: report, command: pytest, exit_code: 1, expected: {{result: refused}}}}
  - id: start
    session: shop
    append_messages: [{{role: user, text: Fix it.}}]
    scores: {{small: 0.9, large: 0.1}}
    expected: {{model: small, category: baseline}}
  - {{id: listing, kind: report, command: ls, exit_code: 0, expected: {{result: ignored}}}}
  - id: tests
    kind: report
    command: pytest
    exit_code: 1
    expected: {RECORDED}
"""
)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (RECORDED, "{}", ":20:"),
        (RECORDED, "{result: recorded}", ":20:5: a recorded report must also expect outcome and session"),
        (RECORDED, "{result: refused, session: shop}", ":20:33: only a recorded report has session"),
        ("    exit_code: 1", "    exit_code: one", ":19:16: "),
        ("    command: pytest", '    command: ""', ":18:14: "),
    ],
)
def test_a_load_error_has_its_position(tmp_path, old, new, said):
    result = cli("run", write(tmp_path, CORPUS.replace(old, new)), "--report", tmp_path / "report.json")
    assert result.exit_code == 2
    assert said in result.stderr


@pytest.mark.parametrize(
    ("expected", "passed", "misattributed"),
    [
        (RECORDED, True, 0),
        (RECORDED.replace("no_progress", "progress"), False, 0),
        (RECORDED.replace("shop", "blog"), False, 1),
        (RECORDED.replace("shop", "shop, agent: tester"), False, 1),
        ("{result: refused}", False, 1),
    ],
)
def test_the_rates_fire_and_leave_out_ignored_reports(tmp_path, expected, passed, misattributed):
    report = replayed(write(tmp_path, CORPUS.replace(RECORDED, expected)))
    rates = [report.metrics[name] for name in ("misattributed_report", "refused_report")]
    assert report.passed == passed
    assert [(rate.count, rate.total) for rate in rates] == [(misattributed, 1), (1, 2)]


def test_explain_shows_the_refusal_and_the_taker_s_memory(tmp_path):
    text = cli("explain", write(tmp_path, CORPUS), "s").stdout
    assert "report refused: nobody_active" in text
    assert "report recorded: no_progress for shop/main" in text
    assert text.count("newest outcomes no_progress") == 1


def test_record_fills_in_the_outcome_the_taker_and_the_reason(tmp_path):
    path = write(tmp_path, CORPUS.replace(RECORDED, "{result: recorded}"))
    assert cli("record", path).exit_code == 0
    early, *_, tests = (step["expected"] for step in yaml.safe_load(path.read_text())["scenarios"][0]["steps"])
    assert early == {"result": "refused", "reason": "nobody_active"}
    assert tests == {**yaml.safe_load(RECORDED), "conversation": "main"}


def test_diff_sees_a_report_go_elsewhere(tmp_path):
    old, new = (
        write(tmp_path, to_json(replayed(write(tmp_path, text))), name)
        for name, text in [("old.json", CORPUS), ("new.json", CORPUS.replace("    session: shop", "    session: blog"))]
    )
    result = cli("diff", old, new)
    assert (result.exit_code, cli("diff", old, old).exit_code) == (1, 0)
    assert 's/tests: session is "blog", expected "shop"' in result.stdout
