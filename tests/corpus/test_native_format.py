import pytest

from harness.corpus.load import load_corpus
from harness.policy import Tuning
from tests.corpus.documents import NATIVE, changed
from tests.support import cli, write

BAD_FIELDS = [
    (
        "schema_version: routing-harness.v2\n",
        "",
        '1:1: missing field "schema_version" (start with schema_version: routing-harness.v2)',
    ),
    ("schema_version", "schema-version", '1:1: unknown field "schema-version" (did you mean "schema_version"?)'),
    (
        ".v2",
        ".v9",
        '1:17: unknown schema_version "routing-harness.v9" (choose from routing-harness.v2, routing-harness.v1, '
        "agent-routing-protection.v1, agent-routing-protection.v2)",
    ),
    ("missing_coverage: [Nothing real.]\n", "", '1:1: missing field "missing_coverage"'),
    ("[Nothing real.]", "[]", "2:19: missing_coverage must not be empty"),
    (
        "[Nothing real.]",
        "Nothing",
        '2:19: missing_coverage must be a list, not "Nothing" (put it in [brackets], or start each entry with "- ")',
    ),
    ("small: {}", "small: ", "3:17: small must be a mapping, not null (write {} for an empty one)"),
    ("small: {}", '"": {}', "3:10: a name must not be empty"),
    ("- id: story", "- 1\n+", "5:3: a scenario must be a mapping, not 1"),
    ("steps", "stepps", '6:3: unknown field "stepps" (did you mean "steps"?)'),
    ("id: story", "+\n  mode: Apply", '6:9: mode cannot be "Apply" (did you mean "apply"?)'),
    (
        "id: story",
        "+\n  mode: \uff41\uff50\uff50\uff4c\uff59",
        '6:9: mode cannot be "\uff41\uff50\uff50\uff4c\uff59" (did you mean "apply"?)',
    ),
    ("id: story", "+\n  tuning: {switch_margin: -1}", "6:27: switch_margin must be at least 0, not -1"),
    ("id: story", "+\n  progress_gate: {}", '6:3: missing field "calibration_id"'),
    (
        "id: story",
        "+\n  progress_gate: {calibration_id: a}",
        '6:35: calibration_id cannot be "a" (Names these thresholds as name@version, without whitespace.)',
    ),
    (
        "id: story",
        "+\n  progress_gate: {calibration_id: a@1, window_size: 2}",
        "6:3: min_window_outcomes: 3 is more than window_size (2) (that is the default; set min_window_outcomes too)",
    ),
    ("id: first", "+\n    turn_index: 1.0", "8:17: turn_index must be a whole number, not 1.0"),
    (
        "id: first",
        "+\n    coverage: [tool_result]",
        '8:16: an entry of coverage cannot be "tool_result" (did you mean "tool-result"?)',
    ),
    ("Hello", "144", "9:26: text must be a string, not 144 (quote it)"),
    ("Hello", '""', "9:26: text must not be empty"),
    (
        "Hello",
        "Hello, world",
        '9:33: unknown field "world" (inside braces a comma ends the text, and a colon needs a space '
        "after it; quote text with commas)",
    ),
    ("0.9", "1.5", "10:21: small must be at most 1, not 1.5"),
    (
        "0.9",
        '"0.9"',
        '10:21: small must be a number, not "0.9" (write digits and a decimal point, without quotes, commas or units)',
    ),
    ("small: 0.9", "small:0.9", "10:23: small:0.9 must be a number, not null (a colon needs a space after it)"),
    ("baseline", "+, hard_locked: no", '11:63: hard_locked must be true or false, not "no" (write false)'),
    (", category: baseline", "", '11:5: missing field "category"'),
    ("{model: small", "{<<: {model: small}, model: 1", "11:43: model must be a string, not 1 (quote it)"),
    ("{model: small", "{<<: {model: 1}", "11:28: model must be a string, not 1 (quote it)"),
]

BROKEN_RULES = [
    ("large: 0.1", "lage: 0.1", '10:26: the model "lage" is not declared (did you mean "large"?)'),
    ("id: first", "+\n    experience: {huge: {}}", '8:18: the model "huge" is not declared (choose from small, large)'),
    ("id: first", "+\n    candidates: [smal]", '8:18: the model "smal" is not declared (did you mean "small"?)'),
    ("id: first", "+\n    candidates: [small, small]", '8:25: the candidate "small" is listed twice'),
    (", large: 0.1}", "}\n    candidates: [large]", '11:18: the candidate "large" has no score (add it to scores)'),
    (
        "id: first",
        "+\n    candidates: [small]\n    proposal: large",
        '9:15: the proposal "large" is not a candidate (choose from small)',
    ),
    ("model: small", "model: Small", '11:23: the model "Small" is not declared (did you mean "small"?)'),
    ("model: small", "+, previous_model: Large", '11:46: the model "Large" is not declared (did you mean "large"?)'),
    ("model: small, ", "", "11:5: expected needs a model, or rejected: true"),
    ("model: small", "+, rejected: true", "11:23: a rejected turn has no model (remove one of model and rejected)"),
    ("model: small", "+, gate: {applied: true}", "11:30: a gate verdict needs the scenario's progress_gate"),
    ("role: user", "role: tool", "9:7: a tool message needs a tool_call_id (name the call that it answers)"),
    ("role: user", "+, tool_call_id: c", "9:20: a user message cannot have a tool_call_id"),
    (
        "models",
        "requires: [bypass]\n+",
        '3:12: no step carries the required tag "bypass" (add it to the coverage of a step that shows it)',
    ),
    (
        "models",
        "assertions: full\n+",
        "12:5: the file says assertions: full, but this turn leaves out sampling_allowed, hard_locked, "
        "preflight_reason, action, reason (routing-harness record fills that in)",
    ),
]


@pytest.mark.parametrize(("old", "new", "problem"), BAD_FIELDS + BROKEN_RULES)
def test_refused(problems, old, new, problem):
    assert problems(changed(NATIVE, old, new)) == [problem]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("id: first", "+\n    candidates: [large]"),
        ("id: first", "+\n    kind: turn"),
        ("model: small", "rejected: true"),
        ("model: small", "rejected: true, model: ''"),
        ("model: small", "+, action: my own, reason: my own, gate: null"),
        ("role: user", "role: system, id: m1, metadata: {any: [thing]}"),
        ("role: user", "role: assistant, tool_call_id: c"),
    ],
)
def test_accepted(problems, old, new):
    assert problems(changed(NATIVE, old, new)) == []


def test_every_problem_is_printed_at_once(tmp_path):
    text = NATIVE + "- id: two\n  mod: apply\n  progress_gate: {calibration_id: a@1, min_window_outcomes: 9}\n"
    for old, new in (("[Nothing real.]", "[]"), ("Hello", "1"), ("0.9", "2"), ("0.1", "01")):
        text = changed(text, old, new)
    path = write(tmp_path, text)
    result = cli("check", path)
    assert (result.exit_code, result.stdout) == (2, "")
    assert [line.partition(" (")[0] for line in result.stderr.splitlines()] == [
        f"{path}:2:19: missing_coverage must not be empty",
        f"{path}:9:26: text must be a string, not 1",
        f"{path}:10:21: small must be at most 1, not 2",
        f"{path}:10:31: the number 01 has a leading zero, which parsers read differently",
        f'{path}:12:3: missing field "steps"',
        f'{path}:13:3: unknown field "mod"',
        f"{path}:14:61: min_window_outcomes: 9 is more than window_size",
    ]


def test_defaults(tmp_path):
    (scenario,) = load_corpus(write(tmp_path, changed(NATIVE, "0.1", "0.9"))).scenarios()
    (step,) = scenario.steps
    assert (scenario.config.scope, scenario.mode, scenario.config.tuning) == ("conversation", "apply", Tuning())
    assert (step.conversation, step.eligible, step.proposed) == ("main", ("small", "large"), "small")


def test_scenario_tuning_overrides_key_by_key(tmp_path):
    text = changed(NATIVE, "models", "tuning: {switch_margin: 0.3, stability_weight: 2}\n+")
    text = changed(text, "id: story", "+\n  tuning: {stability_weight: 1}")
    (scenario,) = load_corpus(write(tmp_path, text)).scenarios()
    assert scenario.config.tuning == Tuning(switch_margin=0.3, stability_weight=1)


@pytest.mark.parametrize(
    ("version", "stated", "tuning"),
    [
        ("v2", "", Tuning()),
        ("v1", "", Tuning(unknown_reasoning="keep", loop_failover="reject")),
        ("v1", "tuning: {loop_failover: handoff}\n", Tuning(unknown_reasoning="keep", loop_failover="handoff")),
    ],
)
def test_the_first_format_keeps_its_defaults(tmp_path, version, stated, tuning):
    (scenario,) = load_corpus(write(tmp_path, NATIVE.replace(".v2", f".{version}") + stated)).scenarios()
    assert scenario.config.tuning == tuning
