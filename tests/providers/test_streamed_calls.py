"""Providers of Chat Completions differ in how a stream tells its calls apart."""

import pytest

from harness.providers.apis import APIS

NAILS = '{"item": "nails"}'
BOLTS = '{"item": "bolts"}'


def piece(arguments, name=None, **labels):
    return {**labels, "function": {"name": name, "arguments": arguments}}


def calls_in(*deltas):
    events = [{"choices": [{"delta": {"tool_calls": pieces}}]} for pieces in deltas]
    whole = APIS["openai-chat"].assemble([*events, {"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}])
    calls = whole["choices"][0]["message"]["tool_calls"]
    return [(call["function"]["name"], call["function"]["arguments"]) for call in calls]


@pytest.mark.parametrize("index", [{}, {"index": 0}, {"index": None}], ids=str)
@pytest.mark.parametrize("ids", [("a", "b"), ("", ""), (None, None), ("a", "a")], ids=str)
def test_whole_calls_stay_apart_without_an_index_of_their_own(index, ids):
    first = piece(NAILS, "stock", id=ids[0], **index)
    second = piece(BOLTS, "stock", id=ids[1], **index)
    assert calls_in([first], [second]) == [("stock", NAILS), ("stock", BOLTS)]
    assert calls_in([first, second]) == [("stock", NAILS), ("stock", BOLTS)]


@pytest.mark.parametrize("index", [{}, {"index": 0}], ids=str)
def test_a_piece_continues_the_call_that_its_id_names_or_else_the_last(index):
    assert calls_in(
        [piece("", "stock", id="a", **index)],
        [piece(BOLTS[:5], "stock", id="b", **index)],
        [piece(NAILS, id="a", **index)],
        [piece(BOLTS[5:], **index)],
    ) == [("stock", NAILS), ("stock", BOLTS)]


@pytest.mark.parametrize(
    "rest",
    [
        [piece(NAILS[5:], index=0)],
        [piece(NAILS[5:])],
        [piece(NAILS[5:], "", index=0, id="another")],
        [piece(NAILS[5:], "stock", index=0, id="a"), piece("", "stock", index=0, id="a")],
        [piece(NAILS[5:], "stock", index=0), piece("", "stock", index=0)],
    ],
    ids=["plain", "no index", "a new id", "the id and the name again", "the name again"],
)
def test_one_call_stays_one_whatever_its_pieces_repeat(rest):
    assert calls_in([piece(NAILS[:5], "stock", index=0, id="a")], *([one] for one in rest)) == [("stock", NAILS)]
