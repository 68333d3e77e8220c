"""Corners where two features meet."""

import msgspec

from harness.policy import Model
from tests.policy.builders import DAY, TOOL_LOOP, SpyStore, decide, new_policy, serve, who


def test_an_outcome_does_not_pass_to_the_next_record_under_its_key():
    policy = new_policy()
    old = serve(policy, "small")
    policy.clock.now += DAY + 1
    new = serve(policy, "large")
    assert not policy.record_outcome(old, "regression")
    assert policy.record_outcome(new, "progress")


def test_a_tie_inside_a_boundary_is_found_at_nine_places():
    policy = new_policy(models={name: Model(boundary="one") for name in ("small", "medium", "large")})
    serve(policy, "small")
    scores = {"medium": 0.3, "large": 0.1 + 0.2}
    assert decide(policy, "large", scores, candidates=list(scores), previous_response_id="r").model == "medium"


def test_an_excluded_holder_is_named_as_the_cause_of_a_rejection():
    policy = new_policy(scope="session")
    serve(policy, "small")
    serve(policy, "large", identity=who(conversation="other"), candidates=["large"])
    decision = decide(policy, "large", messages=TOOL_LOOP, candidates=["large"])
    assert decision.explanation == "a tool loop ties the request to small, which is not a candidate"


def test_long_names_are_told_apart_but_not_stored():
    store = SpyStore()
    policy, long = new_policy(store=store), "x" * 100_000
    serve(policy, "small", identity=who(long + "a"), decision_name=long + "a")
    assert len(msgspec.json.encode(store.written[0])) < 1000
    assert policy.recall(who(long + "b")) is None
    assert not decide(policy, "small", identity=who(long + "a"), decision_name=long + "a").situation.drift
    assert decide(policy, "small", identity=who(long + "a"), decision_name=long + "b").situation.drift
