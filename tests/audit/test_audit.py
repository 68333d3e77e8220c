import json

import pytest

from harness.audit.audit import audit_corpus
from harness.audit.faults import FAULTS
from harness.audit.faults.seeding import Fault
from harness.corpus.load import load_corpus
from harness.corpus.vocabulary import CATEGORIES, PROTECTION_TAGS
from harness.support.files import shipped
from harness.targets import PolicyTarget
from tests.miniatures import Crashes
from tests.support import TOOL_LOOP, cli, replayed, write


def statuses(corpus, *faults):
    return [verdict.status for verdict in audit_corpus(load_corpus(corpus), faults).faults]


@pytest.mark.long
def test_the_shipped_corpus_catches_every_fault():
    audit = audit_corpus(load_corpus(shipped("corpus")))
    assert [verdict.name for verdict in audit.faults if verdict.status != "caught"] == []
    assert audit.caught == len(FAULTS) >= 25


def test_no_fault_is_so_crude_that_any_scenario_catches_it(tmp_path):
    one_turn = write(tmp_path, TOOL_LOOP[: TOOL_LOOP.index("      - id: result")])
    caught = [verdict.name for verdict in audit_corpus(load_corpus(one_turn)).faults if verdict.status == "caught"]
    assert caught == []


def test_a_weak_corpus_is_told_what_it_catches_and_what_it_lacks(tmp_path):
    corpus, reports = write(tmp_path, TOOL_LOOP), [tmp_path / "one.json", tmp_path / "two.json"]
    result, _ = (cli("audit", corpus, "--report", report) for report in reports)
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert result.exit_code == 1
    assert "forgets-tool-result loop/result" in lines
    assert "forgets-tool-followup a hold on a user message right after a result" in lines
    assert reports[0].read_bytes() == reports[1].read_bytes()
    written = json.loads(reports[0].read_bytes())
    assert (written["schema_version"], written["passed"]) == ("routing-harness-audit.v1", False)
    assert written["faults"][0] == {
        "name": "never-switches",
        "status": "caught",
        "scenario": "loop",
        "step": "release",
        "failure": 'model is "small", expected "large"',
    }


def test_a_row_that_fails_anyway_catches_nothing(tmp_path):
    assert statuses(write(tmp_path, TOOL_LOOP), FAULTS["never-switches"]) == ["caught"]
    broken = write(tmp_path, TOOL_LOOP.replace("category: opportunity", "category: opportunity, action: reject"))
    assert statuses(broken, FAULTS["never-switches"]) == ["survived"]
    assert "1 step cannot catch anything" in cli("audit", broken).stdout


@pytest.mark.parametrize("build", [Crashes, PolicyTarget])
def test_neither_a_crash_nor_the_sound_policy_counts_as_caught(tmp_path, build):
    assert statuses(write(tmp_path, TOOL_LOOP), Fault("seeded", "turns", "nothing", build)) == ["survived"]


def test_what_a_format_cannot_express_is_listed_apart(tmp_path):
    step = {
        "conversation": "c",
        "append_messages": [{"role": "user", "text": "Hello."}],
        "candidates": ["protection-cheap"],
        "proposal": "protection-cheap",
        "scores": {"protection-cheap": 1},
        "coverage": list(PROTECTION_TAGS),
    }
    expected = {
        "model": "protection-cheap",
        "hard_locked": False,
        "preflight_reason": "x",
        "action": "x",
        "reason": "x",
    }
    steps = [{**step, "id": name, "expected": {**expected, "category": name}} for name in CATEGORIES]
    scenario = {"id": "s", "scope": "conversation", "mode": "apply", "steps": steps}
    document = {"schema_version": "agent-routing-protection.v1", "missing_coverage": ["All."], "scenarios": [scenario]}
    faults = [FAULTS[name] for name in ("never-switches", "ignores-cooldown", "drops-a-carrier")]
    assert statuses(write(tmp_path, json.dumps(document)), *faults) == ["survived", "inexpressible", "inexpressible"]


def test_one_identity_cannot_catch_a_fault_between_identities(tmp_path):
    every_kind = """\
      - {id: wait, append_messages: [{role: user, text: More.}], scores: {large: 1}, dispatch: pending, agent: a,
         expected: {model: large, category: baseline}}
      - {id: settle, kind: settle, step: wait, expected: {owner: large}}
      - {id: title, kind: side_call, purpose: title, candidates: [small, large], agent: a, expected: {model: large}}
      - {id: tests, kind: report, command: pytest, exit_code: 0,
         expected: {result: recorded, outcome: progress, session: loop, agent: a}}
"""
    corpus = write(tmp_path, TOOL_LOOP[: TOOL_LOOP.index("      - id: start")] + every_kind)
    assert replayed(corpus).passed
    faults = [FAULTS[name] for name in ("shares-sessions", "shares-conversations", "shares-agents", "never-expires")]
    assert statuses(corpus, *faults) == ["survived"] * 4
