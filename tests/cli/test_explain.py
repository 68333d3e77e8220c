import shlex

import pytest

from harness.corpus.load import load_corpus
from harness.explain.scenario import explain_lines
from harness.support.files import shipped
from tests.report import careless
from tests.support import TOOL_LOOP, cli, run, write


def test_a_step_shows_its_facts_rule_arithmetic_and_memory(tmp_path):
    text = TOOL_LOOP.replace("scenarios:", "tuning: {stability_weight: 0}\nscenarios:")
    result = cli("explain", write(tmp_path, text), "loop/release")
    assert result.exit_code == 0
    assert result.stdout.split("\n\n")[1].splitlines() == [
        "Step release, at 0 s: pass",
        '  identity    session "loop", conversation "main"',
        "  facts       mode apply, owner small, holder small, turns 2",
        "              tool loop no, provider-bound no, idle no, drift no",
        "              cache warmth unknown, history 0 of 0 tokens",
        "  preflight   sampling allowed: no_tool_or_protocol_state",
        "  proposal    large, out of small, large",
        "  rule        best_score: large 0.85 against small 0.20",
        "  scores      small  0.10 + 0.10 stay bias + 0.00 cache = 0.20",
        "              large  0.90 - 0.05 margin - 0.00 handoff - 0.00 cache - 0.00 churn = 0.85",
        "              large needs a lead of over 0.15 to switch, and has 0.80",
        "  decision    large: allow_switch, switch_allowed",
        "  result      small → large",
        "  memory      committed so far: owner large, turns 3, switches 1, last seen at 0 s",
    ]


def test_memory_is_shown_as_each_step_left_it(tmp_path):
    lines = cli("explain", write(tmp_path, TOOL_LOOP), "loop").stdout.splitlines()
    assert [line.split(": ")[1][:20] for line in lines if "committed so far" in line] == [
        "owner small, turns 1",
        "owner small, turns 2",
        "owner large, turns 3",
    ]


def test_the_gate_s_evidence_is_set_against_its_thresholds(tmp_path):
    text = TOOL_LOOP.replace("    steps:", "    progress_gate: {calibration_id: a@1}\n    steps:")
    text = text.replace("coverage: [tool-result]", "outcome: regression")
    shown = cli("explain", write(tmp_path, text), "loop/release").stdout
    assert "escalation: suppress (insufficient_evidence), proposal_accepted; mode observe, a@1" in shown
    assert "attributable 1 (needs 3)" in shown
    assert "regression streak 1 (needs 2)" in shown


@pytest.mark.long
def test_every_shipped_scenario_can_be_explained():
    for scenario in load_corpus(shipped("corpus")).scenarios():
        assert sum(line.endswith(" s: pass") for line in explain_lines(scenario, None)) == len(scenario.steps)


def test_the_command_that_a_failure_suggests_works_for_awkward_ids(tmp_path):
    text = TOOL_LOOP.replace("id: loop", 'id: "-it\'s a/b"').replace("hard_locked: true", "hard_locked: false")
    write(tmp_path, text + "requires: [bypass]\n", "corpus/a.yaml")
    other = TOOL_LOOP.replace(
        "category: baseline}", "category: baseline}\n        mode: bypass\n        coverage: [bypass]"
    )
    write(tmp_path, other, "corpus/b.yaml")
    suggested = run(tmp_path / "corpus", tmp_path)[0].stderr.split("  see: ")[1].splitlines()[0]
    assert "failure     hard_locked is true, expected false" in cli(*shlex.split(suggested)[1:]).stdout


@pytest.mark.parametrize(("name", "hint"), [("lop", "loop"), ("loop/relase", "loop/release")])
def test_an_unknown_name_gets_the_nearest_one(tmp_path, name, hint):
    result = cli("explain", write(tmp_path, TOOL_LOOP), name)
    assert result.exit_code == 2
    assert f'did you mean "{hint}"?' in result.stderr


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("expla", ["explain"]),
        ("run --rep", ["--report"]),
        ("explain {} lo", ["loop"]),
        ("explain {} loop/re", ["loop/result", "loop/release"]),
    ],
)
def test_shell_completion(tmp_path, words, offered):
    line = "main " + words.format(write(tmp_path, TOOL_LOOP))
    environment = {"_MAIN_COMPLETE": "bash_complete", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    assert cli(env=environment).stdout.split() == [f"plain,{word}" for word in offered]


@pytest.mark.parametrize(("name", "steps"), [("loop", 4), ("loop/result", 2)])
def test_a_live_scenario_s_bare_id_stands_for_each_of_its_apis(tmp_path, name, steps):
    told = cli("explain", write(tmp_path, careless.CORPUS), name).stdout
    scenarios = [line.split()[1] for line in told.splitlines() if line.startswith("Scenario")]
    assert (scenarios, told.count("\nStep ")) == (["loop@openai-chat:", "loop@gemini:"], steps)
