"""A decision says why it was made, and warns of a history that looks broken."""

import pytest

from harness.policy import Constraints, Experience, FailedAttempt, Message, Model, ProgressGate, Tuning
from tests.policy.builders import QUESTION, TOOL_LOOP, decide, new_policy, serve, who

SHARED = {"small": Model(boundary="acme"), "large": Model(boundary="acme")}
NEW, STATEFUL, WITHOUT_OWNER = {"identity": who("new")}, {"previous_response_id": "r1"}, {"candidates": ["large"]}


@pytest.mark.parametrize(
    ("rule", "settings", "fields", "words"),
    [
        ("bypass", {}, {"mode": "bypass"}, "protection is off"),
        ("missing_identity", {}, {"identity": who(None)}, "has no ids"),
        ("observe", {}, {"mode": "observe"}, "only watches"),
        ("rescue", {}, {"experience": {"small": Experience(failed=2)}}, "small is failing and large"),
        ("session_scope", {"scope": "session"}, {}, "stays with small"),
        ("unknown_owner", {"tuning": Tuning(unknown_owner="reject")}, NEW | STATEFUL, "not remembered"),
        ("no_owner", {"scope": "session"}, NEW, "no model owns this session"),
        ("state_boundary", {"models": SHARED}, WITHOUT_OWNER | STATEFUL, "large can read its state"),
        ("owner_excluded_bound", {}, WITHOUT_OWNER | STATEFUL, "small, which is not a candidate"),
        ("owner_excluded", {}, WITHOUT_OWNER, "small is not a candidate"),
        ("bound_lock", {}, {"messages": TOOL_LOOP}, "a tool loop ties the request to small"),
        ("bound_lock", {}, STATEFUL, "provider state ties the request to small"),
        ("min_turns", {"tuning": Tuning(min_turns_before_switch=3)}, {}, "1 of the 3 turns"),
        ("best_score", {}, {"decision_name": "code"}, "large 1.00 against small 0.00 (raw scores: drift)"),
        ("best_score", {"progress_gate": ProgressGate(calibration_id="a@1", mode="enforce")}, {}, "holds (cold_start)"),
    ],
)
def test_the_explanation_names_the_cause(rule, settings, fields, words):
    policy = new_policy(**settings)
    serve(policy, "small", decision_name="chat")
    decision = decide(policy, "large", **fields)
    assert decision.rule == rule
    assert words in decision.explanation


@pytest.mark.parametrize(
    ("failover", "history", "explanation"),
    [
        ("reject", QUESTION, "small {}, and the request is portable"),
        ("reject", TOOL_LOOP, "a tool loop ties the request to small, which {}"),
        ("boundary", TOOL_LOOP, "small {}, and large can read its state"),
        ("handoff", TOOL_LOOP, "small {}, so the tool loop is handed to large"),
    ],
)
@pytest.mark.parametrize(
    ("fields", "why"),
    [
        (WITHOUT_OWNER, "is not a candidate"),
        ({"constraints": Constraints(unsafe=["small"])}, "is unsafe (safety)"),
        ({"attempts": [FailedAttempt("small", "timed_out"), FailedAttempt("small", "cancelled")]}, "timed out"),
    ],
)
def test_an_owner_that_cannot_serve_is_named_with_its_real_cause(failover, history, explanation, fields, why):
    policy = new_policy(models={} if failover == "handoff" else SHARED, tuning=Tuning(loop_failover=failover))
    serve(policy, "small")
    assert decide(policy, "large", messages=history, **fields).explanation == explanation.format(why)


def test_an_owner_that_is_passed_over_after_a_failure_is_said_to_be_cooling_down():
    policy = new_policy()
    late = decide(policy, "large", attempts=[FailedAttempt("small", "failed")])
    serve(policy, "small")
    policy.commit(late)
    assert decide(policy, "large").explanation == "small is cooling down, and the request is portable"


def test_a_holders_lock_names_the_holder_and_the_owner():
    policy = new_policy(scope="session")
    serve(policy, "small")
    serve(policy, "large", identity=who(conversation="side"), mode="bypass")
    explanation = decide(policy, "large", messages=TOOL_LOOP).explanation
    assert "conversation to small" in explanation
    assert "moved to large" in explanation


def test_the_scores_show_that_a_switch_must_beat_the_margin_and_the_stay_bias():
    policy = new_policy(tuning=Tuning(stability_weight=0))
    serve(policy, "small")
    decision = decide(policy, "large", {"small": 0.5, "medium": 0, "large": 0.649999})
    small, _, large = decision.scores
    assert (small.terms["stay_bias"], large.terms["margin"]) == (0.10, -0.05)
    assert "small 0.60 against large 0.599999" in decision.explanation


def test_a_models_name_stays_text():
    policy = new_policy()
    serve(policy, "{owner}%s", candidates=["{owner}%s"])
    assert "{owner}%s is not a candidate" in decide(policy, "large").explanation


@pytest.mark.parametrize(
    ("role", "count", "warning"),
    [
        ("assistant", 1, "unanswered tool calls: c0"),
        ("tool", 2, "tool results without a call: c0, c1"),
        ("assistant", 1000, "unanswered tool calls: c995, c996, c997, c998, c999 and 995 earlier"),
    ],
)
def test_unpaired_calls_and_results_are_named_briefly(role, count, warning):
    policy = new_policy()
    serve(policy, "small")
    history = [*QUESTION, *(Message(role=role, tool_call_id=f"c{number}") for number in range(count))]
    assert decide(policy, "small", messages=history).warnings == (warning,)
