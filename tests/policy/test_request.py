"""Requests, histories and proposals are checked before anything is decided."""

import math

import pytest

from harness.policy import Message, PolicyError, read_messages
from tests.policy.builders import QUESTION, decide, new_policy, request, serve

REFUSED = {
    "facts": [QUESTION, None],
    "candidates": [[], "large", ["small", ""], ["small", "small"], {"small"}, ["small", 1]],
    "identity": [None, "s"],
    "experience": [None, {"small": {"failed": 2}}],
    "previous_response_id": [5],
    "mode": ["Apply", None],
    "cache_warmth": [-0.01, 1.01, math.nan, None],
    "turn_index": [-1, math.nan, math.inf, 1.5, "3"],
    "history_tokens": [-1, math.nan, None],
    "context_tokens": [-1, math.nan],
}


@pytest.mark.parametrize("field", REFUSED)
def test_a_bad_request_is_refused_by_name(field):
    for value in REFUSED[field]:
        with pytest.raises(PolicyError, match=f"^{field}: "):
            request(**{field: value})


@pytest.mark.parametrize(
    ("message", "field"), [({"role": "user"}, "messages[1]"), (Message(role="function"), "messages[1].role")]
)
def test_a_bad_message_is_refused_with_its_index(message, field):
    with pytest.raises(PolicyError) as raised:
        read_messages([*QUESTION, message])
    assert raised.value.field == field


@pytest.mark.parametrize("mode", ["apply", "observe", "bypass"])
def test_a_proposal_must_be_a_candidate(mode):
    with pytest.raises(PolicyError, match="proposal: 'huge'"):
        decide(new_policy(), "huge", mode=mode)


@pytest.mark.parametrize(
    "rest", [{}, {"large": math.nan}, {"large": math.inf}, {"large": -math.inf}, {"large": "1"}], ids=str
)
def test_every_candidate_needs_a_finite_score(rest):
    with pytest.raises(PolicyError, match=r"scores: .*'large'"):
        decide(new_policy(), "small", {"small": 0.5, "medium": 0.5, **rest})


def test_without_scores_the_proposal_scores_one_and_the_rest_zero():
    policy = new_policy()
    serve(policy, "small")
    scores = decide(policy, "large").scores
    assert {score.model: score.given for score in scores} == {"small": 0, "medium": 0, "large": 1}


def test_facts_hold_no_message_text():
    facts = read_messages([Message(role="assistant", text="private", tool_call_id="c1")])
    assert facts.unanswered_calls == ("c1",)
    assert "private" not in repr(facts)
