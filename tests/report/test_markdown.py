import re

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

from harness.report.markdown import render
from tests.report.hostile import FAILING, TEXTS, corpus_of, report_of, with_failed_steps
from tests.support import TOOL_LOOP


def tokens(report):
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(render(report))
    return [token for block in blocks for token in block.children or [block]]


def contents(report, kind):
    return [token.content for token in tokens(report) if token.type == kind]


def test_the_verdict_and_the_failures_come_first(tmp_path):
    report = report_of(tmp_path, FAILING)
    assert re.findall("^#+ (.*)", render(report), re.MULTILINE) == [
        "❌ FAIL: 2/3 steps passed in 1 scenario; both replays agree",
        "Failures",
        "Rates",
        "Missing coverage",
    ]
    failure = ["loop/result", "corpus.yaml:19:27", 'model is "small", expected "large"']
    assert contents(report, "code_inline")[:3] == failure
    assert "2/3 (66.7%)" in contents(report, "text")
    assert "left out" not in render(report)


def test_a_narrowed_pass_says_that_it_was_narrowed(tmp_path):
    text = render(replace(report_of(tmp_path, TOOL_LOOP), only=("lo*",)))
    assert text.startswith("## ✅ PASS")
    assert "`--only` to ` lo* `" in text
    assert "Failures" not in text


@pytest.mark.parametrize("name", ["step", "🙂" * 5000, "`" * 5000], ids=["short", "wide", "backticks"])
def test_it_fits_a_job_summary_and_counts_what_is_left_out(tmp_path, name):
    report = with_failed_steps(report_of(tmp_path, FAILING), 10_000, name)
    text = render(replace(report, missing_coverage=("gap " * 500,) * 2000, only=("*" * 2**20,)))
    assert len(text.encode()) < 2**20
    listed = text.count("\n- **")
    assert listed > 10
    assert f"\n\n{10_000 - listed} failed steps left out." in text
    assert "gaps left out." in text
    assert "| `contract_pass` |" in text


@pytest.mark.parametrize(("text", "shown"), TEXTS.items(), ids=ascii)
def test_text_stays_text(tmp_path, text, shown):
    report, plain = (report_of(tmp_path, corpus_of(name)) for name in (text, "plain"))
    assert [token.type for token in tokens(report)] == [token.type for token in tokens(plain)]
    # GitHub finds mentions and bare links in any text outside code.
    assert contents(report, "text") == contents(plain, "text")
    assert {shown, f"{shown}/{shown}"} <= set(contents(report, "code_inline"))
