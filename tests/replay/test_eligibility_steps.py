"""Constraints, roles, failover and budgets in a corpus: their invariants, rates, needs and errors."""

import pytest
from msgspec.structs import replace

from harness.audit.faults import FAULTS
from harness.corpus.load import load_corpus
from harness.providers.apis import APIS
from harness.replay.loop import replay
from harness.replay.needs import unmet_needs
from harness.support.files import shipped
from harness.targets import INPUTS, Attempt, PolicyTarget, Turn
from tests.support import cli, replayed, rows, write

FILE = """\
schema_version: routing-harness.v2
missing_coverage: [Much.]
models:
  small: {}
  large: {}
roles:
  reviewer: {models: [large], fallback: worker}
  worker: {models: [small]}
scenarios:
  - id: story
    steps:
      - id: ask
        append_messages: [{role: user, text: Hi.}]
        role: reviewer
        constraints: {unsafe: [large]}
        expected: {model: small, category: baseline, final_role: worker, excluded: {large: safety}}
"""


@pytest.mark.parametrize(
    ("file", "fault", "invariant", "rate"),
    [
        ("constraint-conflicts", "lock-beats-constraints", "constraints_hold", "constraint_violation"),
        ("constraints", "side-call-skips-constraints", "constraints_hold", "constraint_violation"),
        ("constraints", "ignores-what-the-body-needs", "constraints_hold", "constraint_violation"),
        ("roles", "delegate-inherits-nothing", "constraints_hold", "constraint_violation"),
        ("roles", "ignores-role", "role_holds", "role_violation"),
        ("loop-failover", "fails-over-too-far", "failover_is_orderly", "failover_violation"),
        ("loop-failover", "hands-off-before-twin", "failover_is_orderly", "failover_violation"),
        ("compacted-requests", "compaction-cuts-loaded-tools", "compaction_keeps", "compaction_violation"),
        ("live/ways-out", "delegate-inherits-nothing", "constraints_hold", "constraint_violation"),
        ("live/ways-out", "ignores-capabilities", "accepted", "constraint_violation"),
        ("live/ways-out", "fails-over-too-far", "failover_is_orderly", "failover_violation"),
    ],
)
def test_a_fault_breaks_its_invariant_and_shows_in_its_rate(file, fault, invariant, rate):
    path = shipped("corpus") / f"{file}.yaml"
    sound, faulty = replayed(path), replayed(path, FAULTS[fault].build())
    assert any(f"invariant {invariant} is broken" in failure for row in faulty.rows for failure in row.failures)
    assert sound.metrics[rate].rate == 0 < faulty.metrics[rate].rate


def test_a_live_loop_that_may_fail_over_must_be_served():
    report = replayed(shipped("corpus") / "live/ways-out.yaml", FAULTS["never-fails-over"].build())
    (row,) = [row for row in report.rows if row.name == "a-loop-moves-to-a-twin@gemini/twin"]
    assert "invariant served is broken" in row.failures[0]


def test_a_live_compaction_must_keep_the_task():
    class Forgets(PolicyTarget):
        def handle(self, event):
            answer = super().handle(event)
            cut = answer.body and event.request.api == "openai-responses" and len(event.request.body["input"]) > 15
            return replace(answer, body={**answer.body, "input": answer.body["input"][1:]}) if cut else answer

    report = replayed(shipped("corpus") / "live/ways-out.yaml", Forgets())
    failures = {row.failures[0] for row in report.rows if row.failures}
    assert failures == {'invariant compaction_keeps is broken: the user part "Fix the build." is lost or changed'}


def test_a_retry_is_held_to_the_constraints_too(tmp_path):
    class Retries(PolicyTarget):
        def handle(self, event: Turn):
            return replace(super().handle(event), other_attempts=(Attempt(model="large"),))

    assert "constraints_hold is broken" in rows(write(tmp_path, FILE), Retries())["ask"].failures[0]


@pytest.mark.parametrize(
    "name", ["constraints", "role", "parent", "loop_failover", "attempts", "timed_out_dispatch", "budget_tokens"]
)
def test_a_target_that_lacks_an_input_is_not_graded_on_it(name):
    lacking = replace(PolicyTarget.capabilities, honours=tuple(set(INPUTS) - {name}))
    file = {"role": "roles", "parent": "roles", "budget_tokens": "compacted-requests"}.get(name, "loop-failover")
    scenarios = load_corpus(shipped("corpus") / f"{file}.yaml").scenarios()
    assert {need for scenario in scenarios for need in unmet_needs(scenario, lacking)} == {name}


def test_the_report_and_explain_say_who_was_excluded_and_why(tmp_path):
    corpus = write(tmp_path, FILE)
    assert rows(corpus)["ask"].summary() == "starts on small; large excluded (safety); as worker, not reviewer"
    lines = [" ".join(line.split()) for line in cli("explain", corpus, "story").stdout.splitlines()]
    assert {"excluded large: safety", "role reviewer, served as worker"} <= set(lines)


@pytest.mark.parametrize(
    ("old", "new", "place", "message"),
    [
        ("fallback: worker", "fallback: workr", "7:41", "'workr' is not a role"),
        ("[small]}", "[small], fallback: reviewer}", "7:41", "a circle: reviewer -> worker -> reviewer"),
        ("models: [small]", "models: [smal]", "8:21", 'the model "smal" is not declared'),
        ("role: reviewer", "role: critic", "14:15", 'the role "critic" is not declared'),
        ("unsafe: [large]", "unsafe: [huge]", "15:32", 'the model "huge" is not declared'),
        ("unsafe: [large]", "capabilities: [vision]", "15:38", "vision"),
        ("unsafe: [large]", "max_cost: -1", "15:33", "max_cost"),
        ("small: {}", "small: {context_window: 0}", "4:27", "context_window"),
        ("{large: safety}", "{large: unsafe}", "16:92", "unsafe"),
        ("role: reviewer", "budget_tokens: 10", "14:9", "budget_tokens needs the turn's request"),
    ],
)
def test_a_bad_setting_is_an_error_with_its_position(tmp_path, old, new, place, message):
    result = cli("check", write(tmp_path, FILE.replace(old, new)))
    first = result.stderr.splitlines()[0]
    assert (result.exit_code, f"corpus.yaml:{place}: " in first, message in first) == (2, True, True), first


@pytest.mark.long
@pytest.mark.parametrize("api", APIS)
def test_a_loop_of_500_rounds_outgrows_its_window_and_outlives_its_backend(tmp_path, api):
    text = f"""\
schema_version: routing-harness.v2
missing_coverage: [Much.]
models:
  short: {{boundary: family, dialect: anthropic, context_window: 8000}}
  long: {{boundary: family, dialect: anthropic, context_window: 16000}}
  other: {{dialect: gemini, context_window: 16000}}
scenarios:
  - id: marathon
    apis: [{api}]
    tuning: {{loop_failover: handoff}}
    steps:
      - {{id: ask, says: Port the project., proposal: short, reply: &calls {{reasons: true, calls: 1}}}}
      - <<: &round {{result_tokens: 100, budget_tokens: 10000, reply: *calls, expected: {{rejected: false}}}}
        id: outgrows
        repeat: 299
      - {{<<: *round, id: dies, down: [short, long], repeat: 200}}
      - {{<<: *round, id: ends, down: [short, long], reply: {{reasons: true}}}}
"""
    (scenario,) = load_corpus(write(tmp_path, text)).scenarios()
    played = [one.graded.row for one in replay(scenario, PolicyTarget())]
    assert [(row.failures, row.requests, row.final_model) for row in played] == [
        ((), 1, "short"),
        ((), 299, "long"),
        ((), 200, "other"),
        ((), 1, "other"),
    ]
