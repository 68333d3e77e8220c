"""Backends accept requests in any order. The newest decision still owns the conversation."""

import itertools

import pytest

from harness.policy import MemoryStore
from tests.policy.builders import DAY, MODELS, TOOL_LOOP, decide, new_policy, serve, who


def owner(policy):
    return policy.recall(who()).owner


@pytest.mark.parametrize("arrival", list(itertools.permutations(MODELS)), ids="-".join)
def test_decisions_of_one_instant_are_ordered_as_they_were_made(store, arrival):
    policy = new_policy(store=store)
    decisions = {model: decide(policy, model) for model in MODELS}
    for model in arrival:
        assert policy.commit(decisions[model]) == "committed"
    assert (owner(policy), policy.recall(who()).turn_count) == (MODELS[-1], 3)


def test_time_outranks_the_order_of_deciding(store):
    policy = new_policy(store=store)
    later = decide(policy, "large")
    policy.clock.now -= 5
    earlier = decide(policy, "small")
    policy.commit(later)
    policy.commit(earlier)
    assert owner(policy) == "large"


def test_the_version_that_was_read_outranks_time(store):
    policy = new_policy(store=store)
    serve(policy, "small")
    slow = decide(policy, "medium")
    serve(policy, "small")
    policy.clock.now -= 5
    serve(policy, "large")
    policy.commit(slow)
    assert owner(policy) == "large"


def test_a_late_commit_counts_its_turn_and_changes_nothing_else(store):
    policy = new_policy(store=store)
    serve(policy, "small")
    slow = decide(policy, "large", decision_name="old")
    serve(policy, "small", decision_name="new")
    policy.clock.now = 1050
    policy.commit(slow)
    memory = policy.recall(who())
    assert (memory.owner, memory.decision_name, memory.last_seen, memory.switch_count) == ("small", "new", 1000, 0)
    assert memory.turn_count == 3
    assert decide(policy, "large", messages=TOOL_LOOP).model == "small"


def test_a_late_commit_still_holds_its_own_conversations_tool_loop(store):
    policy = new_policy(store=store, scope="session")
    side = who(conversation="side")
    slow = decide(policy, "small", identity=side)
    serve(policy, "large")
    policy.commit(slow)
    assert owner(policy) == "large"
    assert decide(policy, "large", identity=side, messages=TOOL_LOOP).model == "small"
    assert decide(policy, "large", identity=side).model == "large"


def expire(policy):
    policy.clock.now += DAY + 1


def evict(policy):
    serve(policy, "small", identity=who("crowd"))


@pytest.fixture(params=[expire, evict])
def orphan(request):
    """A policy, and an uncommitted decision for `medium` whose well-used record has since been lost."""
    policy = new_policy(store=MemoryStore(capacity=1))
    for _ in range(5):
        serve(policy, "medium")
    slow = decide(policy, "medium")
    request.param(policy)
    assert policy.recall(who()) is None
    return policy, slow


def test_a_commit_from_a_lost_record_does_not_displace_the_new_owner(orphan):
    policy, slow = orphan
    serve(policy, "large")
    policy.commit(slow)
    assert (owner(policy), policy.recall(who()).turn_count) == ("large", 2)
    assert decide(policy, "small", messages=TOOL_LOOP).model == "large"


def test_a_commit_from_a_lost_record_starts_a_new_one_that_later_turns_can_move(orphan):
    policy, slow = orphan
    policy.commit(slow)
    assert policy.recall(who()).turn_count == 1
    assert decide(policy, "large", messages=TOOL_LOOP).model == "medium"
    serve(policy, "large")
    assert owner(policy) == "large"
