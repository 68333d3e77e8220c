"""Reading only what a history has gained gives the same facts as reading all of it."""

from hypothesis import given
from hypothesis import strategies as st

from harness.policy import Identity, Message
from harness.targets import Turn
from harness.targets._histories import Histories

MESSAGES = st.builds(
    Message, role=st.sampled_from(["user", "assistant", "tool", "system"]), tool_call_id=st.sampled_from(["", "a", "b"])
)


@given(st.lists(st.tuples(st.integers(0, 12), st.lists(MESSAGES, max_size=3))))
def test_a_history_that_grows_and_is_wound_back(edits):
    histories, messages = Histories(), ()
    for kept, added in edits:
        messages = (*messages[:kept], *added)
        turn = Turn(number=0, time=0, identity=Identity(), messages=messages, candidates=(), proposal="", scores={})
        assert histories.facts(turn) == turn.facts()
