"""What holds for every conversation, whatever the settings and the scores."""

import math

from hypothesis import given, settings
from hypothesis import strategies as st

from harness.policy import RULES, Experience, ProgressGate, Proposal, Tuning
from tests.policy.builders import DAY, MODELS, QUESTION, TOOL_LOOP, new_policy, request, who

EAGER_GATE = ProgressGate(calibration_id="pilot@1", mode="enforce", min_window_outcomes=1, cooldown_seconds=0)
POLICIES = st.builds(
    new_policy,
    scope=st.sampled_from(["conversation", "session"]),
    tuning=st.builds(Tuning, min_turns_before_switch=st.integers(0, 3), stability_weight=st.sampled_from([0, 1, 4])),
    progress_gate=st.sampled_from([None, EAGER_GATE]),
)
# Hypothesis draws only a seed for the turns: a long conversation reaches more states than many short ones.
conversations = given(policy=POLICIES, random=st.randoms(use_true_random=True))
quick = settings(max_examples=25)


def play(policy, random):
    """Yields each turn's request, preflight and decision, and the model that last served its conversation."""
    served = {}
    for _ in range(40):
        policy.clock.now += random.choice([0, 1, 300, DAY / 50])
        conversation = random.choice("ab")
        turn = request(
            random.choice([QUESTION, QUESTION, TOOL_LOOP]),
            identity=who(conversation=conversation),
            candidates=random.sample(MODELS, random.choice([1, 2, 3, 3])),
            mode=random.choice(["apply"] * 6 + ["observe", "bypass"]),
            decision_name=random.choice(["", "chat", "code"]),
            previous_response_id=random.choice([None, None, None, "r1"]),
            history_tokens=random.randrange(10_000),
            experience={random.choice(MODELS): Experience(failed=random.randrange(3))},
        )
        scores = {model: random.random() for model in turn.candidates}
        preflight = policy.preflight(turn)
        decision = policy.decide(turn, Proposal(model=random.choice(turn.candidates), scores=scores))
        yield turn, preflight, decision, served.get(conversation)
        # One request in five fails at the backend.
        if random.random() < 0.8 and policy.commit(decision) == "committed":
            served[conversation] = decision.model
            policy.record_outcome(decision, random.choice(["progress", "regression", "missing"]))


def is_bound(turn):
    return turn.facts.tool_loop or bool(turn.previous_response_id)


@quick
@conversations
def test_the_model_is_a_candidate_unless_a_bound_turn_is_rejected(policy, random):
    for turn, _, decision, _ in play(policy, random):
        assert is_bound(turn) if decision.rejected else decision.model in turn.candidates


@quick
@conversations
def test_a_bound_turn_never_samples_or_moves(policy, random):
    for turn, preflight, decision, last_model in play(policy, random):
        if turn.mode == "apply" and is_bound(turn):
            assert not preflight.may_sample
            if last_model:
                assert decision.model == (last_model if last_model in turn.candidates else "")


@quick
@conversations
def test_observe_and_bypass_always_serve_the_proposal(policy, random):
    for turn, _, decision, _ in play(policy, random):
        if turn.mode != "apply":
            assert (decision.model, decision.gate) == (decision.proposal, None)


@quick
@conversations
def test_every_decision_is_explained_and_its_scores_add_up(policy, random):
    for _, _, decision, _ in play(policy, random):
        assert decision.rule in RULES
        assert all([decision.action, decision.reason, decision.explanation])
        for score in decision.scores:
            assert math.isclose(score.adjusted, score.given + sum(score.terms.values()), abs_tol=1e-9)
