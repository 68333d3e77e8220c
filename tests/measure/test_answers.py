import pytest

from harness.measure.sessions import ExpectedAnswer


@pytest.mark.parametrize(
    ("check", "right", "wrong"),
    [
        ({"contains": "Lima"}, "It is LIMA.", "The climate"),
        ({"contains": "42"}, "(42)", "142"),
        ({"contains": ("东京", "New  York")}, "是东京和 new\nyork", "东京"),
        ({"equals": "Yes"}, " yes.\n", "Yes, but no"),
        ({"matches": r"^\d+$"}, "12", "12 apples"),
        ({"number": 1250.5}, "3 of them cost $1,250.50.", "1250.5 or 3"),
        ({"number": -4}, "It is -4", "Rooms 2-4"),
    ],
)
def test_a_check_tells_right_from_wrong(check, right, wrong):
    assert [ExpectedAnswer(**check).is_met_by(text, []) for text in (right, wrong)] == [True, False]


def test_an_answer_may_have_to_use_its_tool():
    assert [ExpectedAnswer(calls="stock").is_met_by("", called) for called in (["stock"], ["other"])] == [True, False]
