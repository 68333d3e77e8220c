import pytest

from harness.corpus.vocabulary import TAGS
from harness.replay.tags import CLAIMS
from tests.support import HEADER, TOOL_LOOP, rows, write

GATED = (
    HEADER
    + """\
scenarios:
  - id: gated
    progress_gate: {calibration_id: test@1, mode: enforce}
    steps:
      - id: start
        append_messages: [{role: user, text: Hello.}]
        scores: {small: 0.9, large: 0.1}
        expected: {model: small, category: baseline, gate: FIRST}
      - id: held
        append_messages: [{role: user, text: Think harder.}]
        scores: {small: 0.1, large: 0.9}
        expected: {model: small, category: hold, gate: SECOND}
"""
)


@pytest.mark.parametrize(
    ("assertion", "failure"),
    [
        ("previous_model: large", 'previous_model is "small", expected "large"'),
        ("sampling_allowed: true", "sampling_allowed is false, expected true"),
        ("hard_locked: false", "hard_locked is true, expected false"),
        ("preflight_reason: steady_state", 'preflight_reason is "tool_or_protocol_state", expected "steady_state"'),
        ("action: allow_switch", 'action is "hold_current", expected "allow_switch"'),
        ("rule: issuer_lock", 'rule is "bound_lock", expected "issuer_lock"'),
        ("reason: idle_reset", 'reason is "tool_or_protocol_state", expected "idle_reset"'),
    ],
)
def test_each_assertion_can_fail_and_points_at_its_value(tmp_path, assertion, failure):
    row = rows(write(tmp_path, TOOL_LOOP.replace("hard_locked: true", assertion)))["result"]
    assert row.failures[0] == failure
    assert row.location == f"corpus.yaml:19:{53 + assertion.index(' ') + 1}"


def test_an_expected_rejection_fails_when_a_model_serves(tmp_path):
    text = TOOL_LOOP.replace("model: small, category: blocked", "rejected: true, category: blocked")
    assert rows(write(tmp_path, text))["result"].failures == ("rejected is false, expected true",)


@pytest.mark.parametrize("category", ["blocked", "hold", "opportunity", "boundary"])
def test_a_continuation_needs_a_previous_model(tmp_path, category):
    row = rows(write(tmp_path, TOOL_LOOP.replace("baseline", category)))["start"]
    assert row.failures == (f'category "{category}" needs a previous model, but there is none',)


def test_a_row_says_what_was_and_was_not_asserted(tmp_path):
    row = rows(write(tmp_path, TOOL_LOOP))["result"]
    assert row.expected == {"model": "small", "hard_locked": True}
    assert row.unasserted == ("sampling_allowed", "preflight_reason", "action", "reason")


@pytest.mark.parametrize(
    ("first", "second", "failures"),
    [
        ("null", "{reason: cold_start}", []),
        ("{decision: switch}", "{applied: true}", ["gate gave no verdict, expected one"]),
        ("null", "null", ["gate said suppress, expected no verdict"]),
        ("null", "{window_count: 2}", ["gate.window_count is 0, expected 2"]),
    ],
)
def test_gate_verdicts_are_graded(tmp_path, first, second, failures):
    graded = rows(write(tmp_path, GATED.replace("FIRST", first).replace("SECOND", second)))
    assert [failure for row in graded.values() for failure in row.failures] == failures


def test_every_tag_has_a_check():
    assert tuple(CLAIMS) == TAGS


@pytest.mark.parametrize("tag", TAGS)
def test_a_false_tag_fails_its_step_and_counts_as_no_coverage(tmp_path, tag):
    text = TOOL_LOOP[: TOOL_LOOP.rindex("scores:")] + "\n        ".join(
        ["scores: {small: 0.9, large: 0.1}", f"coverage: [{tag}]", "expected: {model: small, category: hold}"]
    )
    row = rows(write(tmp_path, text))["release"]
    assert row.failures == (f'tag "{tag}" is not true: it needs {CLAIMS[tag].needs}',)
    assert (row.coverage, row.location) == ((), "corpus.yaml:23:20")
