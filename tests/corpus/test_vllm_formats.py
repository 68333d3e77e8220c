import pytest

from harness.corpus.load import load_corpus
from harness.corpus.steps.base import stated
from tests.corpus.documents import VLLM_GATE, VLLM_VERDICT, changed, vllm
from tests.support import write

REFUSED_IN_V1 = [
    ("  scope: session\n", "", '4:3: missing field "scope"'),
    ("  mode: apply\n", "", '4:3: missing field "mode"'),
    ("    conversation: chat\n", "", '8:5: missing field "conversation"'),
    ("chat", '""', "9:19: conversation must not be empty"),
    ("    candidates: [protection-cheap]\n", "", '8:5: missing field "candidates"'),
    ("[protection-cheap]", "[]", "11:17: candidates must not be empty"),
    (
        "[protection-cheap]",
        "[protection-cheap, protection-cheap]",
        '11:36: the candidate "protection-cheap" is listed twice',
    ),
    (
        "[protection-cheap]",
        "[protection-cheap, protection-frontier]",
        '11:36: the candidate "protection-frontier" has no score (add it to scores)',
    ),
    ("    proposal: protection-cheap\n", "", '8:5: missing field "proposal"'),
    (
        "proposal: protection-cheap",
        "proposal: protection-frontier",
        '12:15: the proposal "protection-frontier" is not a candidate (did you mean "protection-cheap"?)',
    ),
    ("0.5", "+, protection-frontier: 1", '13:37: "protection-frontier" has a score but is not a candidate'),
    (
        "0.5",
        "+, other: 1",
        '13:37: the model "other" is not declared (choose from protection-cheap, protection-frontier)',
    ),
    ("0.5", "-0.5", "13:32: protection-cheap must be at least 0, not -0.5"),
    ("id: first", "+\n    cache_warmth: 2", "9:19: cache_warmth must be at most 1, not 2"),
    ("role: user", "role: system", '10:30: role cannot be "system" (choose from assistant, tool, user)'),
    ("role: user", "role: tool", "10:23: a tool message needs a tool_call_id (name the call that it answers)"),
    ("Hello", "+, tool_call_id: c", "10:49: a user message cannot have a tool_call_id"),
    ("Hello", '""', "10:42: text must not be empty"),
    (
        "model: protection-cheap",
        "model: protection-frontier",
        '15:14: the expected model "protection-frontier" is not a candidate',
    ),
    ("model: protection-cheap", 'model: ""', "15:14: expected needs a model, or rejected: true"),
    (
        "reason: new",
        "+\n      rejected: true",
        "15:14: a rejected turn has no model (remove one of model and rejected)",
    ),
    ("      hard_locked: false\n", "", '14:5: missing field "hard_locked"'),
    ("      preflight_reason: free\n", "", '14:5: missing field "preflight_reason"'),
    ("      action: start\n", "", '14:5: missing field "action"'),
    ("      reason: new\n", "", '14:5: missing field "reason"'),
    ("id: rest", "id: story", '21:7: duplicate scenario id "story" (corpus.yaml already has it)'),
    ("id: hold", "id: tags", '37:21: duplicate step id "tags" (ids are unique in a scenario)'),
    ("category: hold", "category: blocked", "3:1: this format needs every category on some step; missing: hold"),
    ("warm-cache, ", "", "3:1: this format needs every tag on some step; missing: warm-cache"),
    (
        "id: first",
        "+\n    coverage: [gate-observe]",
        '9:16: an entry of coverage cannot be "gate-observe" (did you mean "observe"?)',
    ),
    (
        "id: first",
        "+\n    outcome: progress",
        '9:5: unknown field "outcome" (choose from id, conversation, append_messages, candidates, '
        "proposal, scores, cache_warmth, previous_response_id, missing_identity, coverage, expected)",
    ),
    ("id: story", "+\n  progress_gate: {}", '5:3: unknown field "progress_gate" (choose from id, scope, mode, steps)'),
    (
        "reason: new",
        "+\n      gate: {}",
        '21:7: unknown field "gate" (choose from category, model, rejected, sampling_allowed, '
        "hard_locked, preflight_reason, action, reason)",
    ),
]

REFUSED_IN_V2 = [
    (", gate-oscillation", "", "3:1: this format needs every tag on some step; missing: gate-oscillation"),
    ("id: first", "+\n    outcome: progres", '9:14: outcome cannot be "progres" (did you mean "progress"?)'),
    (
        "id: story",
        "+\n  progress_gate: {calibration_id: a@1, window_size: 4, window_ttl_seconds: 60}",
        '5:3: missing field "mode"',
    ),
    (
        "id: story",
        "+\n  progress_gate: {mode: enforce, calibration_id: a@1, window_size: 4, window_ttl_seconds: "
        "60, min_window_outcomes: 5}",
        "5:116: min_window_outcomes: 5 is more than window_size (4)",
    ),
    (
        "reason: new",
        "+\n      gate: {decision: switch, origin: escalation, calibration_id: a@1, application_reason: why}",
        "21:7: a gate verdict needs the scenario's progress_gate",
    ),
    (
        "reason: new",
        "+\n      gate: {decision: switch, calibration_id: a@1, application_reason: why}",
        '21:7: missing field "origin"',
    ),
]


@pytest.mark.parametrize(
    ("version", "old", "new", "problem"), [(1, *row) for row in REFUSED_IN_V1] + [(2, *row) for row in REFUSED_IN_V2]
)
def test_refused(problems, version, old, new, problem):
    assert problems(changed(vllm(version), old, new)) == [problem]


@pytest.mark.parametrize("version", [1, 2])
def test_what_is_left_out_is_asserted(tmp_path, version):
    scenario, _ = load_corpus(write(tmp_path, vllm(version))).scenarios()
    expected = scenario.steps[0].expected
    assert (expected.sampling_allowed, expected.rejected, expected.gate) == (False, False, None)
    qualities = {name: model.quality for name, model in scenario.config.models.items()}
    assert qualities == {"protection-cheap": 0.2, "protection-frontier": 0.9}
    assert (scenario.config.scope, scenario.checks_tags) == ("session", False)


def test_gate_has_no_defaults(tmp_path):
    text = changed(vllm(2), "id: story", f"+\n  progress_gate: {VLLM_GATE}")
    text = changed(text, "reason: new", f"+\n      gate: {VLLM_VERDICT}\n    outcome: progress")
    scenario, _ = load_corpus(write(tmp_path, text)).scenarios()
    gate, (step,) = scenario.config.progress_gate, scenario.steps
    assert (gate.window_size, gate.min_window_outcomes, gate.cooldown_seconds) == (4, 0, 0)
    verdict = stated(step.expected.gate)
    assert (verdict["decision"], verdict["applied"], verdict["window_count"]) == ("switch", False, 0)
    assert step.outcome == "progress"
