from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

from harness.report.junit import render
from tests.report.hostile import FAILING, TEXTS, corpus_of, report_of, with_failed_steps
from tests.support import TOOL_LOOP


def suite_of(report):
    (suite,) = ElementTree.fromstring(render(report).encode())
    return suite


def totals(suite):
    return [int(suite.get(name)) for name in ("tests", "failures", "errors")]


def test_each_scenario_is_a_case(tmp_path):
    passing = TOOL_LOOP.split("scenarios:\n")[1].replace("id: loop", "id: sound")
    suite = suite_of(report_of(tmp_path, FAILING + passing))
    assert totals(suite) == [2, 1, 0]
    assert [(case.get("name"), len(case)) for case in suite] == [("loop", 1), ("sound", 0)]
    failure = suite.find("testcase/failure")
    assert failure.get("message") == 'result: model is "small", expected "large"'
    assert failure.text.startswith("at corpus.yaml:19:27: loop/result\n")
    assert "decided by rule" in failure.text


def test_a_case_lists_all_its_failed_steps(tmp_path):
    suite = suite_of(with_failed_steps(report_of(tmp_path, FAILING), 3))
    assert totals(suite) == [1, 1, 0]
    assert suite.findtext("testcase/failure").count("loop/step-") == 3


def test_replays_that_differ_do_not_read_as_a_pass(tmp_path):
    report = report_of(tmp_path, TOOL_LOOP)
    assert totals(suite_of(report)) == [1, 0, 0]
    suite = suite_of(replace(report, deterministic=False, passed=False))
    assert totals(suite) == [2, 0, 1]
    assert "replays differ" in suite.find("testcase/error").get("message")


@pytest.mark.parametrize(("text", "shown"), [*TEXTS.items(), ("##[error]a", "##[error]a")], ids=ascii)
def test_text_stays_text(tmp_path, text, shown):
    suite = suite_of(report_of(tmp_path, corpus_of(text)))
    assert [element.tag for element in suite.iter()] == ["testsuite", "testcase", "failure"]
    assert suite[0].get("name") == shown
    assert f"{shown}/{shown}\n" in suite.findtext("testcase/failure")
