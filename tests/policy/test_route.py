"""`route` chains preflight, the router's proposer and the decision."""

import random
from pathlib import Path

import pytest

from harness.corpus.load import load_corpus
from harness.policy import Policy, Proposal
from tests.policy.builders import TOOL_LOOP, Clock, new_policy, request, serve, who


@pytest.mark.parametrize(
    ("fields", "reason", "sampling_allowed", "may_sample"),
    [
        ({"mode": "bypass", "messages": TOOL_LOOP}, "decision_bypass", False, True),
        ({"identity": who(None)}, "missing_identity", False, False),
        ({"mode": "observe", "messages": TOOL_LOOP}, "observe_only", True, True),
        ({"messages": TOOL_LOOP}, "tool_or_protocol_state", False, False),
        ({"cache_warmth": 0.9}, "steady_state", False, False),
        ({}, "no_tool_or_protocol_state", True, True),
    ],
)
def test_the_proposer_is_asked_once_and_told_whether_it_may_sample(fields, reason, sampling_allowed, may_sample):
    policy = new_policy()
    serve(policy, "small")
    told = []

    def propose(preflight):
        told.append((preflight.reason, preflight.sampling_allowed, preflight.may_sample))
        return Proposal(model="large")

    assert policy.route(request(**fields), propose).proposal == "large"
    assert told == [(reason, sampling_allowed, may_sample)]


def test_routing_commits_nothing():
    policy = new_policy()
    decision = policy.route(request(), lambda _: Proposal(model="large"))
    assert policy.recall(who()) is None
    assert policy.commit(decision) == "committed"


def test_a_turn_committed_while_the_proposer_thinks_is_respected():
    policy = new_policy()

    def propose(_):
        serve(policy, "small")
        return Proposal(model="large")

    assert policy.route(request(TOOL_LOOP), propose).model == "small"


class Explorer:
    """Draws a model at random when it may, and otherwise takes the best score."""

    def __init__(self):
        self.random = random.Random(7)
        self.draws = 0
        self.scores = {}

    def __call__(self, preflight):
        if not preflight.may_sample:
            return Proposal(model=max(self.scores, key=self.scores.get), scores=self.scores)
        self.draws += 1
        return Proposal(model=self.random.choice(list(self.scores)))


@pytest.fixture(scope="module")
def tool_loop():
    corpus = load_corpus(Path(__file__).parents[2] / "corpus")
    return next(scenario for scenario in corpus.scenarios() if scenario.id == "tool-loop-and-release")


def play(scenario, mode):
    """Each step's draws and whether it changed model, for the steps inside a tool loop and for those outside."""
    policy, explorer = Policy(scenario.config, clock=Clock()), Explorer()
    history, inside, outside, last_model = [], [], [], None
    for step in scenario.steps:
        history += step.append_messages
        explorer.scores, explorer.draws = step.scores, 0
        decision = policy.route(request(history, candidates=list(step.scores), mode=mode), explorer)
        policy.commit(decision)
        steps = inside if step.expected.category == "blocked" else outside
        steps.append((explorer.draws, "stayed" if decision.model == last_model else "moved"))
        last_model = decision.model
    return inside, outside


def test_the_sampler_is_never_called_during_the_shipped_tool_loop(tool_loop):
    inside, outside = play(tool_loop, "apply")
    assert set(inside) == {(0, "stayed")}
    assert len(outside) >= 2
    assert {draws for draws, _ in outside} == {1}


def test_under_bypass_the_same_history_is_sampled_and_changes_model(tool_loop):
    inside, _ = play(tool_loop, "bypass")
    assert {draws for draws, _ in inside} == {1}
    assert (1, "moved") in inside
