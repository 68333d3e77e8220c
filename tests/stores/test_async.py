"""The loop keeps running, whatever the store does."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.policy import AsyncPolicy, MemoryStore, PolicyError, Proposal
from tests.policy.builders import TOOL_LOOP, decide, new_policy, request, who

LARGE = Proposal(model="large")


class LoopBoundStore(MemoryStore):
    """Each call hangs until the loop has had a turn, which it cannot have if the call blocks it."""

    def __init__(self, loop):
        super().__init__()
        self._loop = loop

    def _wait_for_loop(self):
        turned = threading.Event()
        self._loop.call_soon_threadsafe(turned.set)
        assert turned.wait(20), "the loop is blocked"

    def load(self, kind, key):
        self._wait_for_loop()
        return super().load(kind, key)

    def update(self, kind, key, change):
        self._wait_for_loop()
        return super().update(kind, key, change)


def test_no_call_blocks_the_loop():
    async def converse():
        policy = AsyncPolicy(new_policy(store=LoopBoundStore(asyncio.get_running_loop())))
        assert (await policy.preflight(request())).sampling_allowed
        decision = await policy.decide(request(), Proposal(model="small"))
        assert await policy.commit(decision) == "committed"
        assert await policy.record_outcome(decision, "progress")
        return await policy.route(request(TOOL_LOOP), lambda _: LARGE)

    assert asyncio.run(converse()).model == "small"


def test_a_cancelled_callers_commit_still_lands(store):
    policy, busy = new_policy(store=store), threading.Event()

    async def hang_up(executor):
        caller = asyncio.create_task(AsyncPolicy(policy, executor=executor).commit(decide(policy, "small")))
        await asyncio.sleep(0)
        caller.cancel()
        with pytest.raises(asyncio.CancelledError):
            await caller

    with ThreadPoolExecutor(1) as executor:
        executor.submit(busy.wait)
        try:
            asyncio.run(hang_up(executor))
            assert policy.recall(who()) is None
        finally:
            busy.set()
    assert policy.recall(who()).owner == "small"


def test_a_proposer_may_be_a_coroutine(store):
    async def propose(preflight):
        return Proposal(model="large" if preflight.may_sample else "small")

    policy = AsyncPolicy(new_policy(store=store))
    assert asyncio.run(policy.route(request(), propose)).model == "large"
    assert asyncio.run(policy.route(request(TOOL_LOOP), propose)).model == "small"


def test_a_mistake_reaches_the_caller():
    with pytest.raises(PolicyError, match="not a candidate"):
        asyncio.run(AsyncPolicy(new_policy()).decide(request(candidates=["small"]), LARGE))
