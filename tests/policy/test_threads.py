"""One policy serves many threads."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

from harness.policy import MemoryStore
from tests.policy.builders import MODELS, decide, new_policy, serve, who

THREADS = 8


class YieldingStore(MemoryStore):
    """Lets other threads run between each read and its write, where an update could be lost."""

    def update(self, kind, key, change):
        def slowly(value):
            time.sleep(0.0001)
            return change(value)

        return super().update(kind, key, slowly)


def together(work):
    start = threading.Barrier(THREADS)

    def run(number):
        start.wait()
        return work(number)

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(run, range(THREADS)))


def test_no_turn_and_no_outcome_is_lost():
    policy = new_policy(store=YieldingStore())

    def converse(number):
        for _ in range(20):
            policy.record_outcome(serve(policy, MODELS[number % 3]), "progress")

    together(converse)
    memory = policy.recall(who())
    assert (memory.turn_count, len(memory.outcomes)) == (THREADS * 20, THREADS * 20)


def test_one_of_many_commits_of_a_decision_wins():
    policy = new_policy(store=YieldingStore())
    decision = decide(policy, "small")
    results = together(lambda _: policy.commit(decision))
    assert sorted(results) == ["committed"] + ["skipped"] * (THREADS - 1)
    assert policy.recall(who()).turn_count == 1
