"""Only a commit writes, and only once."""

import copy

from harness.policy import Recollection
from tests.policy.builders import DAY, TOOL_LOOP, SpyStore, decide, new_policy, request, serve, who


def test_asking_writes_nothing():
    policy = new_policy(store=SpyStore())
    serve(policy, "small")
    policy.preflight(request())
    policy.recall(who())
    decide(policy, "large", identity=who("new"))
    switch = decide(policy, "large")
    assert (len(policy.store.written), policy.recall(who()).owner) == (1, "small")
    policy.commit(switch)
    assert (len(policy.store.written), policy.recall(who()).owner) == (2, "large")


def test_a_commit_remembers_the_turn_at_the_time_of_the_commit(store):
    policy = new_policy(store=store)
    serve(policy, "small", decision_name="chat")
    switch = decide(policy, "large", decision_name="code", turn_index=6)
    policy.clock.now = 1007
    assert policy.commit(switch) == "committed"
    assert policy.recall(who()) == Recollection(
        owner="large", last_seen=1007, turn_count=7, switch_count=1, decision_name="code", outcomes=()
    )


def test_a_second_commit_does_nothing_however_many_turns_later(store):
    policy = new_policy(store=store)
    first = serve(policy, "small")
    for _ in range(100):
        before = policy.recall(who())
        assert policy.commit(first) == "skipped"
        assert policy.recall(who()) == before
        serve(policy, "large")


def test_a_second_commit_does_not_revive_an_expired_record(store):
    policy = new_policy(store=store)
    first = serve(policy, "small")
    policy.clock.now += DAY + 1
    assert policy.commit(first) == "skipped"
    assert policy.recall(who()) is None


def test_a_copy_of_a_decision_is_the_same_decision(store):
    policy = new_policy(store=store)
    decision = decide(policy, "small")
    duplicate = copy.deepcopy(decision)
    assert [policy.commit(decision), policy.commit(duplicate)] == ["committed", "skipped"]
    assert policy.recall(who()).turn_count == 1


def test_a_rejection_cannot_be_committed(store):
    policy = new_policy(store=store)
    serve(policy, "small")
    before = policy.recall(who())
    rejection = decide(policy, "large", messages=TOOL_LOOP, candidates=["large"])
    assert rejection.rejected
    assert policy.commit(rejection) == "skipped"
    assert policy.recall(who()) == before


def test_policies_share_memory_only_through_a_store(store):
    first = new_policy(store=store)
    serve(first, "small")
    assert decide(new_policy(store=first.store), "large", messages=TOOL_LOOP).model == "small"
    assert decide(new_policy(), "large", messages=TOOL_LOOP).model == "large"
