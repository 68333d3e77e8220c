import pytest
import yaml
from msgspec.structs import replace

from harness.policy import Policy
from harness.report.model import to_json
from harness.support.files import shipped
from harness.targets import CompactAnswer, PolicyTarget
from tests.support import HEADER, cli, replayed, run, write

EXPECTED = "{kept: [ask], dropped: [<b>chat]}"
CORPUS = (
    HEADER
    + """\
scenarios:
  - id: long
    steps:
      - id: fit
        kind: compact
        append_messages:
          - {id: rules, role: system, text: Be brief.}
          - {id: ask, role: user, text: Fix it.}
          - {id: old-call, role: assistant, text: ls, tool_call_id: c1}
          - {id: old-result, role: tool, text: Makefile, tool_call_id: c1}
          - {id: search, role: assistant, text: find tools, tool_call_id: c2}
          - {id: carrier, role: tool, text: grep, tool_call_id: c2, metadata: {openai:tool_search_items: [grep]}}
          - {id: <b>chat, role: assistant, text: There is a lot to say about this build and its many parts.}
          - {id: more, role: user, text: Go on.}
          - {id: call, role: assistant, text: make, tool_call_id: c3}
          - {id: result, role: tool, text: ok, tool_call_id: c3}
        budget_tokens: 16
        expected: {kept: [ask], dropped: [<b>chat]}
"""
)
RIGHT = ["rules", "ask", "search", "carrier", "more", "call", "result"]


class Keeps(PolicyTarget):
    """Answers with these messages, whatever the budget."""

    def __init__(self, names, **edits):
        super().__init__()
        self.names, self.edits = names, edits

    def handle(self, event):
        found = {it.id: (at, replace(it, **self.edits.get(it.id, {}))) for at, it in enumerate(event.messages)}
        return CompactAnswer(view=tuple(found[name] for name in self.names))


def without(*names):
    return Keeps([name for name in RIGHT if name not in names])


def test_the_shipped_scenarios_pass_on_either_store(store):
    target = PolicyTarget(lambda config, clock: Policy(config, store=store, clock=clock))
    assert replayed(shipped("corpus") / "compaction.yaml", target).passed


@pytest.mark.parametrize(
    ("target", "failure", "lost"),
    [
        (Keeps(RIGHT), "", 0),
        *[(without(name), f'the protected message "{name}" is lost', 1) for name in RIGHT],
        (without("ask"), '"ask" is dropped, expected kept', 1),
        (without("search", "carrier", "call", "result"), "disagree on whether a tool loop is open", 4),
        (Keeps(RIGHT, carrier={"metadata": None}), '"carrier" is lost', 1),
        (Keeps(RIGHT, rules={"text": "Be"}), '"rules" must stay word for word', 0),
        (Keeps([*RIGHT[:2], "old-result", *RIGHT[2:]]), '"old-call" is parted from its result "old-result"', 0),
        (Keeps(["ask", "rules", *RIGHT[2:]]), "does not follow the history's order", 0),
        (Keeps([*RIGHT[:4], "<b>chat", *RIGHT[4:]]), '"<b>chat" is intact, expected dropped', 0),
        (Keeps([*RIGHT[:4], "<b>chat", *RIGHT[4:]]), "over the budget, and does not say so", 0),
    ],
)
def test_a_wrong_view_fails_and_moves_the_rate(tmp_path, target, failure, lost):
    report = replayed(write(tmp_path, CORPUS), target)
    metric = report.metrics["protected_message_lost"]
    assert report.passed == (not failure)
    assert failure in "\n".join(report.rows[0].failures)
    assert (metric.count, metric.total) == (lost, len(RIGHT))


def test_a_view_that_did_not_shrink_fails_at_the_id_and_measures_no_loss(tmp_path):
    report = replayed(write(tmp_path, CORPUS.replace("budget_tokens: 16", "budget_tokens: 1000")))
    assert report.rows[0].location == "corpus.yaml:23:43"
    assert report.metrics["protected_message_lost"].rate is None


@pytest.mark.parametrize(
    ("old", "new", "position", "said"),
    [
        (EXPECTED, "{}", "23:9", "asserts nothing"),
        (EXPECTED, "{kept: [], dropped: []}", "23:9", "asserts nothing"),
        ("kept: [ask]", "kept: [aks]", "23:27", 'no message of this history has the id "aks"'),
        ("id: more", "id: ask", "23:27", "several messages"),
        ("[<b>chat]", "[ask]", "23:27", "both kept and dropped"),
        (EXPECTED, "{intact: [ask], shortened: [ask]}", "23:29", "both intact and shortened"),
        ("budget_tokens: 16", "budget_tokens: 0", "22:24", "1"),
    ],
)
def test_a_load_error_has_its_position(tmp_path, old, new, position, said):
    result, report = run(write(tmp_path, CORPUS.replace(old, new)), tmp_path)
    assert (result.exit_code, report) == (2, None)
    assert any(said in line.partition(f"corpus.yaml:{position}")[2] for line in result.stderr.splitlines())


def test_explain_shows_what_went(tmp_path):
    said = cli("explain", write(tmp_path, CORPUS), "long/fit").stdout
    assert "compaction from 24 to 8 tokens, of 16; dropped old-call, old-result, <b>chat" in said


def test_record_adds_assertions_and_diff_misses_them(tmp_path):
    path = write(tmp_path, CORPUS.replace(EXPECTED, "{dropped: [<b>chat]}"))
    brief = write(tmp_path, to_json(replayed(path)), "brief.json")
    assert cli("record", path).exit_code == 0
    expected = yaml.safe_load(path.read_text())["scenarios"][0]["steps"][0]["expected"]
    assert expected == {"dropped": ["<b>chat"], "kept": RIGHT, "over_budget": False}
    full = write(tmp_path, to_json(replayed(path)), "full.json")
    result = cli("diff", full, brief)
    assert (result.exit_code, cli("diff", brief, full).exit_code) == (1, 0)
    assert "kept.carrier" in result.stdout


def test_the_page_shows_the_view_as_text(tmp_path):
    run(write(tmp_path, CORPUS), tmp_path, "--html", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "dropped old-call, old-result, &lt;b&gt;chat" in page
    assert "<b>chat" not in page
