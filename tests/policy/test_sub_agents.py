"""A sub-agent's limits last as long as its session's calls do."""

import pytest

from harness.policy import Constraints, Guard, Model, UnservedError
from tests.policy.wires import Wires
from tests.stores.test_waiting import Failing

HOUR = 60 * 60
MODELS = {"e": Model(region="eu"), "u": Model(region="us")}
IN_EUROPE = Constraints(regions=["eu"])
CLIENTS = {
    "Claude Code": ({"x-claude-code-session-id": "s"}, {"x-claude-code-agent-id": "a1"}),
    "Codex": ({"session-id": "s", "thread-id": "s"}, {"thread-id": "t", "x-openai-subagent": "review"}),
}
known_clients = pytest.mark.parametrize(("parent", "child"), CLIENTS.values(), ids=CLIENTS)


def outcome(wires, headers, **fields):
    answer = wires.serve({}, headers=headers, proposal="u", **fields)
    return answer.decision.rule if isinstance(answer, UnservedError) else wires.asked


@known_clients
@pytest.mark.parametrize(("hours", "expected"), [(0, "e"), (25, "e"), (29 * 24, "e"), (31 * 24, "parent_unknown")])
def test_it_keeps_them_for_a_month_and_is_then_rejected(store, parent, child, hours, expected):
    wires = Wires(Guard, MODELS, store=store)
    wires.serve({}, headers=parent, constraints=IN_EUROPE)
    wires.clock.now += hours * HOUR
    assert outcome(wires, parent | child) == expected


@known_clients
@pytest.mark.parametrize("turns", [[Constraints()], [IN_EUROPE, Constraints()]], ids=["never limited", "released"])
def test_a_parent_without_limits_passes_none_on(parent, child, turns):
    wires = Wires(Guard, MODELS)
    for constraints in turns:
        wires.serve({}, headers=parent, constraints=constraints)
    wires.clock.now += 25 * HOUR
    assert outcome(wires, parent | child) == "u"


@known_clients
def test_after_a_restart_that_forgets_the_session_it_needs_limits_of_its_own(parent, child):
    restarted = Wires(Guard, MODELS)
    assert outcome(restarted, parent | child) == "parent_unknown"
    assert outcome(restarted, parent | child, constraints=IN_EUROPE) == "e"


def test_a_list_of_allowed_models_lasts_too():
    wires = Wires(Guard, ["e", "u"])
    parent, child = CLIENTS["Claude Code"]
    wires.serve({}, headers=parent, constraints=Constraints(allowed=["e"]))
    wires.clock.now += 25 * HOUR
    assert outcome(wires, parent | child) == "e"


def test_a_side_call_that_comes_before_the_first_turn_is_no_sub_agent():
    title_call = {"x-claude-code-session-id": "s", "x-claude-code-request-class": "auxiliary"}
    assert outcome(Wires(Guard, MODELS), title_call) == "u"


def test_limits_that_were_set_while_the_store_could_not_write_hold_too():
    store = Failing()
    wires = Wires(Guard, MODELS, store=store)
    parent, child = CLIENTS["Claude Code"]
    wires.serve({}, headers=parent)
    wires.clock.now += 1
    store.fails = ("update",)
    wires.serve({}, headers=parent, constraints=IN_EUROPE)
    assert outcome(wires, parent | child) == "e"
    store.fails = ()
    wires.guard.catch_up()
    assert outcome(Wires(Guard, MODELS, store=store, clock=wires.clock), parent | child) == "e"
