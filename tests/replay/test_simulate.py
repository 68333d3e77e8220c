"""`simulate` finds what short, tidy scenarios miss, and says so in a few steps."""

import uuid

import pytest
from msgspec.structs import replace

from harness.audit.faults.seeding import misreads, overrules
from harness.corpus.load import load_corpus
from harness.policy import Facts, Policy, RedisStore
from harness.policy.wire.facts import open_turn
from harness.replay.players import player_for
from harness.simulate.plan import scenario_of
from harness.simulate.sessions import FEATURES, Repertoire
from harness.simulate.simulation import simulate
from harness.targets import Capabilities, PolicyTarget
from tests.miniatures import TakesProposals
from tests.support import cli, replayed, run, write


class Follower(TakesProposals):
    capabilities = Capabilities(evidence="a test", honours=("gemini",))


class ReadsNoApi(Follower):
    capabilities = Capabilities(evidence="a test", honours=("messages",))


def unprotected_when(is_in_corner):
    return misreads(lambda request: replace(request, facts=Facts()) if is_in_corner(request) else request)


CORNERS = {
    "a long loop": unprotected_when(lambda request: len(open_turn(request.facts)) > 30),
    "many candidates": unprotected_when(lambda request: len(request.candidates) > 12),
    "a long id": unprotected_when(lambda request: len(request.identity.session or "") > 500),
    "an id that is not ASCII": unprotected_when(lambda request: not (request.identity.conversation or "").isascii()),
    "never moving": overrules(lambda _, decision: replace(decision, model=decision.model and "east")),
}


def simulated(target, sessions=100, seed=1):
    player = player_for(target, is_ours=False)
    return simulate(player, Repertoire.of(player), seed, sessions)


@pytest.mark.long
@pytest.mark.parametrize("corner", CORNERS)
def test_a_fault_in_one_corner_shrinks_to_a_few_steps_that_the_policy_passes(corner, tmp_path):
    found = simulated(CORNERS[corner]()).counterexample
    path = write(tmp_path, found.corpus_file())
    (scenario,) = load_corpus(path).scenarios()
    assert len(scenario.steps) <= 5
    assert any(row.failures for row in replayed(path, CORNERS[corner]()).rows)
    assert not any(row.failures for row in replayed(path).rows)


def test_the_default_run_draws_every_feature_and_some_long_sessions():
    repertoire = Repertoire.of(player_for(PolicyTarget(), is_ours=True))
    drafts = [repertoire.session(1, number) for number in range(100)]
    assert {name for draft in drafts for name in draft.occurred} >= set(FEATURES)
    assert max(step.repeat for draft in drafts for step in scenario_of(draft.plan).steps) >= 100


@pytest.mark.long
def test_one_seed_gives_one_result(tmp_path):
    options = ("--sessions", 4, "--requests", 100, "--output", tmp_path / "out.yaml")
    outputs = [cli("simulate", "--seed", seed, *options) for seed in "556"]
    assert [result.exit_code for result in outputs] == [0, 0, 0]
    assert outputs[0].stdout == outputs[1].stdout != outputs[2].stdout.replace("seed 6", "seed 5")
    assert "Never occurred: " in outputs[0].stdout
    assert "Played in fleets: " in outputs[0].stdout
    assert not (tmp_path / "out.yaml").exists()


def test_sessions_pass_on_redis(shared_redis):
    def policy(config, clock):
        return Policy(config, store=RedisStore(shared_redis.url, prefix=uuid.uuid4().hex), clock=clock)

    result = simulated(PolicyTarget(policy), sessions=8)
    assert (result.sessions, result.counterexample) == (8, None)


def test_a_users_router_fails_under_run_as_it_did_in_the_simulation(tmp_path):
    target, output = f"python:{__name__}:Follower", tmp_path / "found.yaml"
    result = cli("simulate", "--target", target, "--output", output)
    assert result.exit_code == 1
    assert "Left out, because the target cannot play them: openai-chat" in result.stdout
    assert f"To see it: routing-harness run {output} --target" in result.stdout
    ran, report = run(output, tmp_path, "--target", target)
    assert ran.exit_code == 1
    assert any(
        f"FAIL: {failure.partition(' is broken: ')[2]} (" in result.stdout
        for row in report["rows"]
        for failure in row["failures"]
    )


def test_a_target_that_reads_no_api_is_not_green():
    result = cli("simulate", "--target", f"python:{__name__}:ReadsNoApi")
    assert (result.exit_code, "nothing could be simulated" in result.stdout) == (1, True)
