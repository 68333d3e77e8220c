"""The tables of digests save work, and stay within their bounds."""

from harness.policy.wire.remembered import Remembered


def test_a_text_is_worked_out_once():
    asked = []
    table = Remembered(lambda text: asked.append(text) or text.upper(), most=2, longest=3)
    assert [table["a"], table["a"], table["b"]] == ["A", "A", "B"]
    assert asked == ["a", "b"]


def test_a_long_text_is_worked_out_and_not_kept():
    table = Remembered(str.upper, most=2, longest=3)
    assert [table["abc"], table["abcd"]] == ["ABC", "ABCD"]
    assert list(table) == ["abc"]


def test_a_full_table_forgets_its_oldest():
    table = Remembered(str.upper, most=2, longest=3)
    assert [table[text] for text in "abc"] == list("ABC")
    assert list(table) == ["b", "c"]
