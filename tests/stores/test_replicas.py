"""Four processes share one Redis, and commit to the same keys."""

import subprocess
import sys
from contextlib import ExitStack

import pytest

from harness.policy import Policy, RedisStore
from tests.policy.builders import serve, who
from tests.stores.replica import SESSIONS, TURNS

REPLICAS = 4
TURNS_A_ROUND = REPLICAS * TURNS // len(SESSIONS)


@pytest.fixture
def replicas(own_redis, pytestconfig):
    with ExitStack() as stack:
        started = []
        for number in range(REPLICAS):
            command = [sys.executable, "-m", "tests.stores.replica", own_redis.patient_url, f"replica{number}"]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            started.append(stack.enter_context(subprocess.Popen(command, cwd=pytestconfig.rootpath, **pipes)))
            stack.callback(started[-1].kill)
        yield started


@pytest.fixture
def policy(own_redis):
    return Policy(store=RedisStore(own_redis.patient_url))


def begin(replicas, order):
    for replica in replicas:
        print(order, file=replica.stdin, flush=True)


def results(replica):
    """Of the commits that are left in its round."""
    while line := replica.stdout.readline().strip():
        yield line


def finish(replicas):
    return [result for replica in replicas for result in results(replica)]


def turn_counts(policy):
    return [policy.recall(who(session)).turn_count for session in SESSIONS]


def test_no_turn_is_lost_and_no_older_owner_comes_back(replicas, policy):
    begin(replicas, "serve")
    assert finish(replicas) == ["committed"] * REPLICAS * TURNS
    begin(replicas, "hold")
    finish(replicas)
    # Half of the older decisions race with the newest ones, and the other half come after them.
    begin(replicas[:2], "release")
    for session in SESSIONS:
        serve(policy, "newest", identity=who(session), candidates=["newest"])
    begin(replicas[2:], "release")
    assert finish(replicas) == ["committed"] * REPLICAS * TURNS
    assert [policy.recall(who(session)).owner for session in SESSIONS] == ["newest"] * 2
    assert turn_counts(policy) == [2 * TURNS_A_ROUND + 1] * 2


def test_every_turn_counts_once_across_a_crash(replicas, policy, own_redis):
    begin(replicas, "serve")
    # The second round is queued only once the server is dead, so every replica meets the outage.
    assert next(results(replicas[0])) == "committed"
    with own_redis.killed():
        begin(replicas, "serve")
        rounds_left = []
        for replica in replicas:
            first_round_met_it = "unavailable" in results(replica)
            assert first_round_met_it or "unavailable" in results(replica)
            rounds_left += [replica] * (2 if first_round_met_it else 1)
    finish(rounds_left)
    assert turn_counts(policy) == [2 * TURNS_A_ROUND] * 2
