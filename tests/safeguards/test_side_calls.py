from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness.policy import (
    Config,
    Identity,
    Message,
    Model,
    Policy,
    PolicyError,
    Proposal,
    Request,
    StoreError,
    Tuning,
    read_messages,
)
from harness.safeguards import SideCalls
from tests.support import code_blocks

MODELS = {"foreign": Model(vendor="globex"), "large": Model(vendor="acme"), "small": Model(vendor="acme")}
CONFIG = Config(models=MODELS, tuning=Tuning(min_turns_before_switch=2))
WHO = Identity(session="s", conversation="c")


def plan(policy, who=WHO, **changes):
    options = {"purpose": "title", "origin": "hooks", "emit": lambda _: None, "candidates": list(MODELS)}
    return SideCalls(policy).plan(who, **options | changes)


def turn(policy, proposal, who=WHO, *, bound=False, score=0.9):
    message = Message(role="tool", tool_call_id="c1") if bound else Message(role="user")
    request = Request(identity=who, facts=read_messages([message]), candidates=list(MODELS))
    decision = policy.decide(request, Proposal(model=proposal, scores=dict.fromkeys(MODELS, 0.5) | {proposal: score}))
    policy.commit(decision)
    return decision


@pytest.fixture
def policy(store):
    policy = Policy(CONFIG, store=store)
    turn(policy, "large")
    return policy


def test_a_sibling_serves_and_memory_stays(policy):
    before = policy.recall(WHO)
    call = plan(policy, proposal="small")
    assert (call.model, call.reason, call.warning, call.skipped) == ("small", "proposal", "", False)
    assert policy.recall(WHO) == before


@pytest.mark.parametrize(("proposal", "why"), [("foreign", "share its vendor"), ("undeclared", "not a candidate")])
def test_a_refusal_names_both_once_across_replicas(policy, store, proposal, why):
    first, second = plan(policy, proposal=proposal), plan(Policy(CONFIG, store=store), proposal=proposal)
    assert (first.model, second.model, second.warning) == ("large", "large", "")
    assert all(part in first.warning for part in (proposal, "large", why))


def test_racing_refusals_warn_once(policy):
    with ThreadPoolExecutor(4) as pool:
        calls = list(pool.map(lambda _: plan(policy, proposal="foreign"), range(12)))
    assert sum(bool(call.warning) for call in calls) == 1


def test_the_warning_returns_after_a_day(store):
    warned = [
        bool(plan(Policy(CONFIG, store=store, clock=lambda now=now: now), pin="large", proposal="foreign").warning)
        for now in (5.0, 86405.0, 86405.001)
    ]
    assert warned == [True, False, True]


def test_the_stamp_overrides_and_goes_on_a_copy(policy):
    event = {"type": "request", "purpose": "chat"}
    stamped = plan(policy, emit=lambda sent: sent).emit(event)
    assert stamped == {"type": "request", "purpose": "title", "origin_module": "hooks"}
    assert event == {"type": "request", "purpose": "chat"}


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"origin": " "}, "cannot_stamp"),
        ({"purpose": ""}, "cannot_stamp"),
        ({"emit": None}, "cannot_stamp"),
        ({"pin": "retired"}, "not_eligible"),
        ({"candidates": ["foreign", "small"], "proposal": "small"}, "not_eligible"),
        ({"candidates": [], "who": Identity(session="new", conversation="c")}, "not_eligible"),
    ],
)
def test_a_skipped_call_warns_and_logs_nothing(policy, changes, reason):
    log = []
    call = plan(policy, **{"emit": log.append} | changes)
    call.emit({"type": "request"})
    assert (call.skipped, call.reason, log) == (True, reason, [])
    assert "skipped" in call.warning


def test_an_unreachable_store_skips_the_call_unless_it_is_pinned():
    class Down:
        def load(self, *_):
            raise StoreError("timed out")

        update = load

    policy = Policy(CONFIG, store=Down())
    call = plan(policy)
    assert (call.model, call.reason) == ("", "store_unavailable")
    assert "timed out" in call.warning
    assert plan(policy, pin="large").model == "large"


def test_one_string_is_not_a_list_of_candidates():
    with pytest.raises(PolicyError, match="candidates"):
        plan(Policy(CONFIG), candidates="large-eu", pin="large")


def test_the_manual_s_example_prints_what_it_says(capsys):
    (example,) = [block for block in code_blocks("docs/reference/safeguards.md", "python") if "SideCalls" in block]
    exec(example, {})
    assert capsys.readouterr().out == example.rpartition("  # ")[2]


_names = st.sampled_from(list(MODELS))
_turns = st.fixed_dictionaries({"proposal": _names, "bound": st.booleans(), "score": st.sampled_from([0.52, 0.9])})
_calls = st.fixed_dictionaries(
    {"proposal": st.none() | _names, "pin": st.none() | _names, "candidates": st.lists(_names, min_size=1, unique=True)}
)
_waits = st.sampled_from([0, 150, 299, 86400])
_sessions = count()


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(st.lists(st.tuples(_waits, st.none() | _calls, _waits, _turns), min_size=1, max_size=6))
def test_a_side_call_anywhere_changes_no_foreground_decision(store, script):
    def foreground(*, with_side_calls):
        who, now, seen = Identity(session=f"s{next(_sessions)}", conversation="c"), [0.0], []
        policy = Policy(CONFIG, store=store, clock=lambda: now[0])
        for before, call, after, options in script:
            now[0] += before
            if call and with_side_calls:
                plan(policy, who, **call)
            now[0] += after
            it = turn(policy, who=who, **options)
            seen.append((it.model, it.previous_model, it.reason, it.hard_locked, it.explanation, policy.recall(who)))
        return seen

    assert foreground(with_side_calls=True) == foreground(with_side_calls=False)
