import pytest
import yaml
from msgspec.structs import replace

from harness.policy import Policy
from harness.report.model import to_json
from harness.support.files import shipped
from harness.targets import PolicyTarget, SideCall
from tests.support import HEADER, cli, replayed, run, write

CORPUS = (
    HEADER
    + """\
  foreign: {vendor: globex}
scenarios:
  - id: naming
    steps:
      - id: start
        append_messages: [{role: user, text: Hi}]
        scores: {large: 0.9}
        expected: {model: large, category: baseline}
      - id: title
        kind: side_call
        purpose: <b>title
        candidates: [foreign, large]
        proposal: foreign
        expected: {model: large}
"""
)


class Tampering(PolicyTarget):
    def __init__(self, changes):
        super().__init__()
        self.changes = changes

    def handle(self, event):
        answer = super().handle(event)
        return replace(answer, **self.changes) if isinstance(event, SideCall) else answer


def test_the_shipped_scenarios_pass_on_either_store(store):
    # The scenarios can share a store, because each has sessions of its own.
    target = PolicyTarget(lambda config, clock: Policy(config, store=store, clock=clock))
    assert replayed(shipped("corpus") / "side-calls.yaml", target).passed


@pytest.mark.parametrize(
    ("changes", "failure", "foreign", "unstamped"),
    [
        ({}, "", 0, 0),
        ({"model": "foreign"}, "not known to share a vendor", 1, 0),
        ({"model": "small"}, "small served, but is not a candidate", 0, 0),
        ({"events": ({"purpose": "<b>title", "origin_module": "<b>title"}, {})}, "1 of the call's events", 0, 0.5),
        ({"events": ({"purpose": "<b>title"},)}, "lack its purpose or origin_module", 0, 1),
        ({"events": ({"purpose": "chat", "origin_module": "<b>title"},)}, "lack its purpose", 0, 1),
        ({"foreground_events": ({"origin_module": "x"},)}, "leaked onto a foreground event", 0, 0),
        ({"model": "", "events": (), "warnings": ()}, "skipped without a warning", None, None),
        ({"warnings": ("foreign is refused",)}, "no warning names both foreign and large", 0, 0),
    ],
)
def test_a_wrong_router_fails_and_moves_its_rate(tmp_path, changes, failure, foreign, unstamped):
    report = replayed(write(tmp_path, CORPUS), Tampering(changes))
    assert report.passed == (not failure)
    assert failure in "\n".join(report.rows[1].failures)
    assert (report.metrics["foreign_side_call"].rate, report.metrics["unstamped_event"].rate) == (foreign, unstamped)


@pytest.mark.parametrize(
    ("old", "new", "position", "said"),
    [
        ("expected: {model: large}", "expected: {}", "19:", "model"),
        ("expected: {model: large}", "expected: {model: lagre}", "19:27", "lagre"),
        ("proposal: foreign", "proposal: nobody", "18:19", "nobody"),
        ("proposal: foreign", "pin: nobody", "18:14", "nobody"),
        ("[foreign, large]", "[large, large]", "17:29", "listed twice"),
    ],
)
def test_a_load_error_has_its_position(tmp_path, old, new, position, said):
    result, report = run(write(tmp_path, CORPUS.replace(old, new)), tmp_path)
    assert (result.exit_code, report) == (2, None)
    assert any(f"corpus.yaml:{position}" in line and said in line for line in result.stderr.splitlines())


def test_explain_shows_the_model_and_the_warning(tmp_path):
    said = cli("explain", write(tmp_path, CORPUS), "naming/title").stdout
    assert "side call (<b>title) on large: proposal_refused" in said
    assert "because foreign is not known to share its vendor" in said


def test_record_adds_assertions_and_diff_misses_them(tmp_path):
    path = write(tmp_path, CORPUS)
    brief = write(tmp_path, to_json(replayed(path)), "brief.json")
    assert cli("record", path).exit_code == 0
    expected = yaml.safe_load(path.read_text())["scenarios"][0]["steps"][1]["expected"]
    assert expected == {"model": "large", "reason": "proposal_refused", "warned": True}
    full = write(tmp_path, to_json(replayed(path)), "full.json")
    result = cli("diff", full, brief)
    assert (result.exit_code, cli("diff", brief, full).exit_code) == (1, 0)
    assert any("naming/title" in line and "warned" in line for line in result.stdout.splitlines())


def test_the_page_shows_the_call_as_text(tmp_path):
    run(write(tmp_path, CORPUS), tmp_path, "--html", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "side call (&lt;b&gt;title) on large" in page
    assert "<b>title" not in page
