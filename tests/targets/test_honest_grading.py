from xml.etree import ElementTree

import pytest

from harness.corpus.load import load_corpus
from harness.replay.controls import Controls
from harness.replay.loop import replay
from harness.replay.needs import unmet_needs
from harness.targets import INPUTS, Capabilities, PolicyTarget, TurnAnswer
from tests.support import HEADER, TOOL_LOOP, cli, run, write
from tests.targets.helpers import unruly, variant

LATER = """\
  - id: later
    steps:
      - id: start
        advance_seconds: 5
        append_messages: [{role: user, text: Hi.}]
        scores: {small: 0.9, large: 0.1}
        expected: {model: small, category: baseline}
"""


def test_what_is_not_graded_is_listed_everywhere_and_counted_nowhere(corpus, tmp_path):
    write(tmp_path, TOOL_LOOP + LATER)
    run(corpus, tmp_path / "ours")
    outputs = ["--junit", "r.xml", "--markdown", "r.md", "--html", "r.html"]
    result, report = run(corpus, tmp_path, "--target", unruly("none"), *outputs)
    assert result.exit_code == 0
    assert report["unsupported"] == [{"scenario": "later", "steps": 1, "needs": ["clock"]}]
    assert report["unobserved"] == {"hard_locked": 1}
    assert (report["rows"][1]["unobserved"], report["rows"][1]["hard_locked"]) == (["hard_locked"], None)
    names = ("contract_pass", "fully_asserted", "replay_explainability", "unsafe_sampling_violation")
    assert [report["metrics"][name]["total"] for name in names] == [3, 2, 0, 0]

    unchanged = cli("diff", "report.json", "report.json")
    assert unchanged.exit_code == 0
    pages = [result.stdout, (tmp_path / "r.md").read_text(), (tmp_path / "r.html").read_text()]
    assert all("3/3 steps passed in 1 scenario; 1 scenario unsupported; 1 assertion unobserved" in p for p in pages)
    for text in [*pages, unchanged.stdout]:
        assert "Unsupported: later, which needs clock" in text
        assert "Unobserved: hard_locked, on 1 step" in text
    suite = ElementTree.parse("r.xml").find("testsuite")
    cases = {case.get("name"): [child.tag for child in case] for case in suite}
    assert cases == {"loop": [], "later": ["skipped"], "(unobserved: hard_locked)": ["skipped"]}
    assert suite.get("skipped") == "2"

    narrowed = cli("diff", "ours/report.json", "report.json")
    assert narrowed.exit_code == 1
    assert "Steps removed (regression):\n  - later/start (unsupported now)\n" in narrowed.stdout
    assert "Assertions dropped (regression):\n  - loop/result: hard_locked\n" in narrowed.stdout


def test_a_run_that_graded_nothing_fails(corpus, tmp_path):
    write(tmp_path, HEADER + "scenarios:\n" + LATER)
    write(tmp_path, "", "known.txt")
    result, report = run(corpus, tmp_path, "--target", unruly("none"), "--junit=r.xml", "--known-failures=known.txt")
    assert (result.exit_code, report["passed"]) == (1, False)
    assert "Nothing was graded" in result.stdout
    assert ElementTree.parse("r.xml").getroot().get("errors") == "1"
    assert cli("diff", "report.json", "report.json").exit_code == 1


def test_a_target_that_always_picks_one_model_passes_no_hold(corpus, tmp_path):
    target = variant(tmp_path, "def handle(self, turn): return TurnAnswer(model='small')")
    result, report = run(corpus, tmp_path, "--target", target)
    assert result.exit_code == 1
    assert report["rows"][1]["failures"] == [
        'this hold shows nothing: offered "large" on a first turn, the target chose "small"'
    ]


class RejectsLarge(PolicyTarget):
    def handle(self, event):
        return TurnAnswer(model="" if event.proposal == "large" else event.proposal)


@pytest.mark.parametrize(("target", "passes"), [(PolicyTarget, True), (RejectsLarge, False)])
def test_a_rejection_needs_a_control_too(tmp_path, target, passes):
    rejection = "candidates: [large]\n        expected: {rejected: true, category: blocked}"
    text = TOOL_LOOP.replace("expected: {model: small, category: blocked, hard_locked: true}", rejection)
    (scenario,), router = load_corpus(write(tmp_path, text)).scenarios(), target()
    router.capabilities = Capabilities(evidence="")
    graded = [played.graded for played in replay(scenario, router)]
    assert graded[1].row.failures == ()
    assert (list(Controls(router).checked(scenario, graded))[1].row.failures == ()) is passes


def test_claims_in_undeclared_fields_are_ignored(corpus, tmp_path):
    request = "request: {api: openai-chat, body: {messages: [{role: user, content: Hi.}]}}"
    wire = LATER.replace("advance_seconds: 5\n        append_messages: [{role: user, text: Hi.}]", request)
    write(tmp_path, TOOL_LOOP + wire)
    source = """capabilities = Capabilities(evidence="", honours=("messages", "openai-chat"))
    def handle(self, turn):
        claims = {"owner": "x", "previous_model": "x", "sampling_allowed": True, "reason": "x", "hard_locked": True}
        return TurnAnswer(model=super().handle(turn).model, body={"messages": 3}, **claims)"""
    result, report = run(corpus, tmp_path, "--target", variant(tmp_path, source))
    assert result.exit_code == 0, result.stderr
    assert report["unobserved"] == {"hard_locked": 1}
    held = report["rows"][1]
    assert (held["previous_model"], held["sampling_allowed"], held["replay_reason"]) == ("small", None, None)


def needs(tmp_path, *edits, honours=("messages",)):
    text = TOOL_LOOP
    for old, new in edits:
        assert old in text
        text = text.replace(old, new, 1)
    (scenario,) = load_corpus(write(tmp_path, text)).scenarios()
    return list(unmet_needs(scenario, Capabilities(evidence="", honours=honours)))


@pytest.mark.parametrize(
    ("line", "needed"),
    [
        ("advance_seconds: 0", []),
        ("advance_seconds: 1", ["clock"]),
        ("agent: coder", ["agent"]),
        ("missing_identity: true", ["missing_identity"]),
        ("conversation: ' '", ["missing_identity"]),
        ("conversation: other", []),
        ("previous_response_id: r1", ["previous_response_id"]),
        ("candidates: [small]", ["candidates"]),
        ("candidates: [large, small]", []),
        ("proposal: large", ["scores"]),
        ("dispatch: failed", ["failed_dispatch"]),
        ("dispatch: cancelled", ["cancelled_dispatch"]),
        ("mode: observe", ["mode"]),
        ("store_down: true", ["store_down"]),
        ("cache_warmth: 0.5", ["cache_warmth"]),
        ("context_tokens: 9", ["tokens"]),
        ("turn_index: 0", ["turn_index"]),
        ("decision: code", ["decision"]),
        ("system: Be brief.", ["prompt"]),
    ],
    ids=str,
)
def test_what_a_step_needs(tmp_path, line, needed):
    edit = ("- id: start\n", f"- id: start\n        {line}\n")
    assert needs(tmp_path, edit) == needed
    assert needs(tmp_path, edit, honours=INPUTS) == []


@pytest.mark.parametrize(
    ("line", "needed"),
    [
        ("scope: session", ["session_scope"]),
        ("tuning: {switch_margin: 0.9}", ["tuning"]),
        ("tuning: {switch_margin: 0}", []),
    ],
    ids=str,
)
def test_what_a_setting_needs(tmp_path, line, needed):
    assert needs(tmp_path, ("- id: loop\n", f"- id: loop\n    {line}\n")) == needed


@pytest.mark.parametrize(
    ("boundary", "needed"), [("east", ["boundary", "loop_failover"]), ("west", [])], ids=["shared", "apart"]
)
def test_only_a_shared_boundary_is_needed(tmp_path, boundary, needed):
    assert needs(tmp_path, ("quality: 0.2", "boundary: east"), ("quality: 0.9", f"boundary: {boundary}")) == needed


@pytest.mark.parametrize(("score", "needed"), [("0.4", []), ("0.41", ["scores"])], ids=["clear", "close"])
def test_scores_are_needed_below_a_clear_lead(tmp_path, score, needed):
    assert needs(tmp_path, ("large: 0.1", f"large: {score}")) == needed
