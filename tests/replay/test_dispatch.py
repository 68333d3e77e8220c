"""What the replay commits, and how it grades and reports a settle step."""

import pytest

from tests.support import HEADER, rows, run, write


def turn(name, model, fields=""):
    return f"""\
  - {{id: {name}, append_messages: [{{role: user, text: Go.}}], scores: {{{model}: 1}}, {fields}
     expected: {{model: {model}, category: baseline}}}}
"""


def settle(step, owner, dispatch="ok"):
    return f"""\
  - {{id: end, kind: settle, step: {step}, dispatch: {dispatch}, expected: {{owner: "{owner}"}}}}
"""


@pytest.fixture
def story(tmp_path):
    return lambda *steps: write(tmp_path, HEADER + "scenarios:\n- id: story\n  steps:\n" + "".join(steps))


@pytest.mark.parametrize(("dispatch", "owner"), [("ok", "small"), ("failed", ""), ("cancelled", ""), ("pending", "")])
def test_only_an_accepted_turn_is_remembered(story, dispatch, owner):
    played = rows(story(turn("first", "small", f"dispatch: {dispatch},"), turn("next", "large")))
    assert (played["first"].dispatch, played["first"].final_model) == (dispatch, "small")
    assert played["next"].previous_model == owner


@pytest.mark.parametrize(("dispatch", "owner"), [("ok", "small"), ("failed", ""), ("cancelled", "")])
def test_only_settling_as_ok_commits(story, dispatch, owner):
    first = turn("first", "small", "dispatch: pending,")
    played = rows(story(first, settle("first", owner, dispatch), turn("next", "large")))
    assert (played["end"].owner, played["next"].previous_model) == (owner, owner)
    assert not played["end"].failures


def test_the_owner_is_read_under_the_settled_turn_s_key(story):
    agent = turn("agent", "small", "agent: tester, dispatch: pending,")
    assert rows(story(agent, turn("main", "large"), settle("agent", "small")))["end"].owner == "small"


@pytest.mark.parametrize(("dispatch", "owner"), [("ok", ""), ("pending", "small")])
def test_an_outage_loses_the_commit_unless_it_comes_later(story, dispatch, owner):
    first = turn("first", "small", f"store_down: true, dispatch: {dispatch},")
    later = settle("first", owner) if dispatch == "pending" else ""
    played = rows(story(first, later, turn("next", "large")))
    assert played["first"].replay_reason == "store_unavailable"
    assert played["next"].previous_model == owner


def test_expecting_a_late_commit_to_win_fails_the_run(story, tmp_path):
    slow = turn("slow", "small", "dispatch: pending,")
    result, report = run(story(slow, turn("fast", "large"), settle("slow", "small")), tmp_path)
    row = report["rows"][-1]
    assert result.exit_code == 1
    assert (row["kind"], row["settles"], row["dispatch"], row["owner"]) == ("settle", "slow", "ok", "large")
    assert row["failures"] == ['owner is "large", expected "small"']
    assert report["turns"] == 2
    assert (report["metrics"]["contract_pass"]["count"], report["metrics"]["contract_pass"]["total"]) == (2, 3)
