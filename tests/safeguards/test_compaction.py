from copy import deepcopy

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from harness.policy import Identity, Message, Policy, PolicyError, Proposal, Request, read_messages
from harness.safeguards import CARRIER_KEYS, compact
from tests.support import code_blocks

LOADED = {CARRIER_KEYS[0]: ["grep"]}
ASK, ANSWER = Message(role="user", text="Go."), Message(role="assistant", text="It is done, at last.")
CALL = Message(role="assistant", text="ls " * 100, tool_call_id="a")
RESULT = Message(role="tool", text="ok", tool_call_id="a")


def test_a_small_history_comes_back_whole_even_from_an_iterator():
    view = compact(iter([ASK, ANSWER]), budget_tokens=100)
    assert (view.messages, view.positions, view.tokens) == ((ASK, ANSWER), (0, 1), 5)
    assert (view.changed, view.over_budget) == (False, False)


def test_the_caller_s_counter_decides():
    assert not compact([ASK, ANSWER, ASK], budget_tokens=20).changed
    view = compact([ASK, ANSWER, ASK], budget_tokens=20, count_tokens=len)
    assert (view.positions, view.tokens, view.changed) == ((0, 2), 6, True)


def test_shortening_keeps_the_start_of_a_result_and_all_metadata():
    result = Message(role="tool", text="head " + "x" * 500, tool_call_id="a", id="r", metadata=LOADED)
    question = Message(role="user", text="y" * 251, metadata={"from": "ide"})
    _, stub, _, _, cut, *_ = compact([ASK, question, ASK, CALL, result, *[RESULT] * 5], budget_tokens=1).messages
    assert (len(cut.text), cut.text[:5], cut.text[-11:]) == (250, "head ", "[truncated]")
    assert (cut.id, cut.tool_call_id, cut.metadata) == ("r", "a", LOADED)
    assert "left out" in stub.text
    assert stub.metadata == {"from": "ide"}


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        *[({"budget_tokens": budget}, "budget_tokens") for budget in (0, -1, float("nan"), "100", None)],
        ({"carrier_keys": "openai:tool_search_items"}, "carrier_keys"),
        ({"history": [ASK, {"role": "user"}]}, r"messages\[1\]"),
    ],
)
def test_bad_input_names_its_field(changes, field):
    with pytest.raises(PolicyError, match=field):
        compact(**{"history": [ASK], "budget_tokens": 10} | changes)


def test_a_view_holds_and_releases_as_its_history_does(store):
    policy = Policy(store=store)

    def route(history, proposal):
        facts = read_messages(compact(history, budget_tokens=1).messages)
        request = Request(identity=Identity(session="s", conversation="c"), facts=facts, candidates=["a", "b"])
        decision = policy.decide(request, Proposal(model=proposal, scores={"a": 0.1, "b": 0.1, proposal: 0.9}))
        policy.commit(decision)
        return decision.model, decision.hard_locked

    loop = [ASK, CALL, Message(role="tool", tool_call_id="a", metadata=LOADED)]
    assert route([ASK], "a") == ("a", False)
    assert route(loop, "b") == ("a", True)
    assert route([*loop, ANSWER, ASK], "b") == ("b", False)


def test_the_manual_s_example_prints_what_it_says(capsys):
    (block,) = [block for block in code_blocks("docs/reference/safeguards.md", "python") if "compact(" in block]
    exec(block, {})
    assert capsys.readouterr().out == block.rpartition("  # ")[2]


# Any order at all: ids repeat, calls go unanswered, and results come without a call.
_SHAPES = [("user", ""), ("assistant", ""), ("system", "")] + [(r, c) for r in ("assistant", "tool") for c in "ab"]
_MESSAGES = [
    Message(role=role, tool_call_id=call, text="x" * size, metadata=deepcopy(metadata))
    for role, call in _SHAPES
    for size in (8, 400)
    for metadata in (None, {CARRIER_KEYS[0]: []}, LOADED)
]
_histories = st.lists(st.sampled_from(_MESSAGES), min_size=3, max_size=16)
_budgets = st.sampled_from([1, 100, 300, 600])


def _orphans(messages):
    """The results that find no waiting call before them."""
    waiting, orphans = [], set()
    for position, message in messages:
        if message.role == "assistant":
            waiting.append(message.tool_call_id)
        elif message.role == "tool" and message.tool_call_id in waiting:
            waiting.remove(message.tool_call_id)
        elif message.role == "tool":
            orphans.add(position)
    return orphans


@settings(max_examples=200)
@given(_histories, _budgets)
@example([ASK, CALL, CALL, RESULT, RESULT, ANSWER, ASK], 170)
def test_no_result_is_orphaned(history, budget):
    view = compact(history, budget_tokens=budget)
    assert _orphans(zip(view.positions, view.messages, strict=True)) <= _orphans(enumerate(history))


@settings(max_examples=200)
@given(_histories, _budgets)
def test_no_lock_changes(history, budget):
    assert read_messages(compact(history, budget_tokens=budget).messages).tail == read_messages(history).tail


@given(_histories, _budgets)
def test_the_input_is_untouched_and_carriers_stay(history, budget):
    before = deepcopy(history)
    view = compact(history, budget_tokens=budget)
    assert history == before
    assert {at for at, message in enumerate(history) if message.metadata == LOADED} <= {*view.positions}
    assert [message.metadata for message in view.messages] == [history[at].metadata for at in view.positions]
    assert view.tokens == sum(len(message.text) // 4 for message in view.messages)
