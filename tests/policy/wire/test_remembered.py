"""The tables of digests save work, and stay within their room."""

from harness.policy.wire.remembered import LONGEST_TEXT, ROOM, Remembered


def test_a_text_is_worked_out_once():
    asked = []
    table = Remembered(lambda text: asked.append(text) or text.upper())
    assert [table["a"], table["a"], table["b"]] == ["A", "A", "B"]
    assert asked == ["a", "b"]


def test_a_long_text_is_worked_out_and_not_kept():
    table = Remembered(str.upper)
    assert table["a" * (LONGEST_TEXT + 1)] == "A" * (LONGEST_TEXT + 1)
    assert not table


def test_a_full_table_starts_anew_and_goes_on_remembering():
    table, sizes = Remembered(str.strip), []
    for number in range(3 * ROOM // LONGEST_TEXT):
        assert table[str(number).ljust(LONGEST_TEXT)] == str(number)
        sizes.append(len(table))
    assert max(sizes) * LONGEST_TEXT <= ROOM
    assert sizes.count(max(sizes)) == 3
