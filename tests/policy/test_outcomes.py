"""The gate's evidence comes only from turns that were served."""

import pytest

from harness.policy import PolicyError
from tests.policy.builders import DAY, TOOL_LOOP, decide, new_policy, serve, who


def test_an_outcome_is_stored_only_once_its_decision_is_committed():
    policy = new_policy()
    serve(policy, "small")
    decision = decide(policy, "small")
    assert policy.record_outcome(decision, "regression") is False
    policy.commit(decision)
    assert policy.record_outcome(decision, "progress") is True
    assert policy.recall(who()).outcomes == ("progress",)


def test_an_outcome_may_arrive_many_turns_later():
    policy = new_policy()
    first = serve(policy, "small")
    for _ in range(100):
        serve(policy, "small")
    assert policy.record_outcome(first, "progress") is True


@pytest.mark.parametrize(
    "fields", [{"messages": TOOL_LOOP, "candidates": ["large"]}, {"identity": who(None)}], ids=["rejected", "anonymous"]
)
def test_a_decision_that_cannot_be_committed_has_no_outcome(fields):
    policy = new_policy()
    serve(policy, "small")
    assert policy.record_outcome(serve(policy, "large", **fields), "regression") is False
    assert policy.recall(who()).outcomes == ()


def test_an_outcome_neither_prolongs_nor_revives_a_record():
    policy = new_policy()
    early, late = serve(policy, "small"), serve(policy, "small")
    policy.clock.now += DAY
    assert policy.record_outcome(early, "progress") is True
    policy.clock.now += 1
    assert policy.record_outcome(late, "progress") is False
    assert policy.recall(who()) is None


def test_an_unknown_outcome_is_refused_with_the_choices():
    policy = new_policy()
    with pytest.raises(PolicyError, match="outcome: 'success' is not one of progress, no_progress"):
        policy.record_outcome(serve(policy, "small"), "success")
