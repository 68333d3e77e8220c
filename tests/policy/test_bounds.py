"""Memory is bounded, and a lock that is lost to a bound is reported."""

import msgspec
import pytest

from harness.policy import MemoryStore, Message, ProgressGate, Tuning
from tests.policy.builders import DAY, MODELS, TOOL_LOOP, SpyStore, decide, new_policy, serve, who


def remembered(policy, sessions):
    return "".join(session for session in sessions if policy.recall(who(session)))


def test_a_full_store_evicts_the_session_that_was_served_longest_ago():
    policy = new_policy(store=MemoryStore(capacity=3))
    for session in "abca":
        serve(policy, "small", identity=who(session))
    assert remembered(policy, "abcd") == "abc"
    decide(policy, "small", identity=who("b"))
    serve(policy, "small", identity=who("d"))
    assert remembered(policy, "abcd") == "acd"


def test_the_default_store_keeps_fifty_thousand_records():
    store, value = MemoryStore(), Message(role="user")
    for number in range(50_001):
        store.update(Message, str(number), lambda _: value)
    assert [store.load(Message, key) for key in ("0", "1")] == [None, value]


@pytest.mark.parametrize(("unknown_owner", "model"), [("proposal", "large"), ("reject", "")])
@pytest.mark.parametrize("loss", ["eviction", "expiry"])
def test_a_lost_lock_is_reported(loss, unknown_owner, model):
    policy = new_policy(store=MemoryStore(capacity=1), tuning=Tuning(unknown_owner=unknown_owner))
    serve(policy, "small")
    held = decide(policy, "large", messages=TOOL_LOOP)
    assert (held.model, held.warnings) == ("small", ())
    if loss == "eviction":
        serve(policy, "small", identity=who("crowd"))
    else:
        policy.clock.now += DAY + 1
    lost = decide(policy, "large", messages=TOOL_LOOP)
    assert lost.model == model
    assert "no owner is remembered" in lost.warnings[0]
    assert decide(policy, "large").warnings == ()


def test_a_record_stops_growing():
    policy = new_policy(scope="session", store=SpyStore())
    sizes = []
    for turn in range(900):
        decision = serve(policy, MODELS[turn % 2], identity=who(conversation=str(turn)), mode="bypass")
        policy.record_outcome(decision, "progress")
        if turn in (599, 899):
            sizes.append(len(msgspec.msgpack.encode(policy.store.written[-1])))
    assert policy.recall(who()).switch_count == 899
    # Counters take a byte or two more as they rise; one more entry a turn would take thousands.
    assert sizes[1] - sizes[0] < 600


def test_a_record_keeps_enough_for_the_largest_gate_window():
    policy = new_policy(progress_gate=ProgressGate(calibration_id="pilot@1", window_size=256))
    for turn in range(300):
        decision = serve(policy, MODELS[turn % 2], mode="bypass")
        policy.record_outcome(decision, "progress" if turn < 290 else "regression")
    verdict = decide(policy, "large").gate
    assert (verdict.window_count, verdict.switches_in_window, verdict.regression_streak) == (256, 256, 10)


def test_a_crowded_session_forgets_its_quietest_conversation_and_says_so():
    policy = new_policy(scope="session")
    quiet, busy = who(conversation="quiet"), who(conversation="busy")
    serve(policy, "small", identity=busy)
    serve(policy, "small", identity=quiet)
    for number in range(300):
        serve(policy, "large", identity=who(conversation=str(number)), mode="bypass")
        held = serve(policy, "large", identity=busy, messages=TOOL_LOOP)
        assert (held.model, held.warnings) == ("small", ())
    lost = decide(policy, "large", identity=quiet, messages=TOOL_LOOP)
    assert lost.model == "large"
    assert "too many conversations" in lost.warnings[0]
