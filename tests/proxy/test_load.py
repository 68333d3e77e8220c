"""Many agents at once, while clients drop out, the proxy is killed and Redis is paused. No loop may go astray."""

import asyncio
import random
from collections import Counter
from contextlib import ExitStack, suppress

import aiohttp
import pytest

from harness.providers.apis import APIS
from tests.proxy.world import Agent, World, proxy_file, running, soon
from tests.support import free_port

pytestmark = pytest.mark.long

AGENTS = 24


class Crowd:
    def __init__(self, url):
        self.url, self.is_done = url, False
        self.counts, self.astray = Counter(), []

    async def run(self):
        async with aiohttp.ClientSession(self.url) as session:
            await asyncio.gather(*[self._agent(session, number) for number in range(AGENTS)])

    async def _agent(self, session, number):
        chance, api = random.Random(number), list(APIS)[number % 4]
        while not self.is_done:
            task = f"Task {chance.random()}."
            agent, issuer = Agent(api, task, stream=True, headers={"x-session-id": task} if number % 3 else {}), None
            for _ in range(4):
                if not (backend := await self._until_served(session, agent, chance)):
                    return
                self.astray += [task] if issuer not in (None, backend) else []
                self.counts["loops"] += issuer is not None
                issuer = backend if agent.is_in_loop else None

    async def _until_served(self, session, agent, chance):
        while not self.is_done:
            with suppress(aiohttp.ClientError):
                request = agent.request(**{"x-routing-proposal": chance.choice(["east", "west"])})
                async with session.post(**request) as response:
                    if response.status != 200:
                        self.counts[response.headers["x-routing-reason"]] += 1
                    elif chance.random() < 0.2:
                        self.counts["dropped"] += 1
                        response.close()
                    else:
                        agent.hear(await response.read())
                        return response.headers["x-routing-backend"]
            await asyncio.sleep(0.05)
        return None

    def wait_for(self, name, more):
        goal = self.counts[name] + more
        soon(lambda: self.counts[name] >= goal)


@pytest.mark.parametrize("store", ["sqlite", "redis"])
def test_no_loop_is_served_by_the_wrong_backend(tmp_path, request, store):
    redis = request.getfixturevalue("own_redis") if store == "redis" else None
    with World(tmp_path, journal=100_000) as world, ExitStack() as processes:
        path = proxy_file(tmp_path, world.emulators(), port=free_port(), store=redis.url if redis else "")
        process = processes.enter_context(running(path))
        crowd = Crowd(process.url)
        done = asyncio.run_coroutine_threadsafe(crowd.run(), world.server._loop)
        for _ in range(2):
            crowd.wait_for("loops", 30)
            process.kill()
            process.wait()
            process = processes.enter_context(running(path))
        crowd.wait_for("loops", 30)
        # Only without its store may the proxy find a loop's issuer by the other backend's refusal.
        refused = [entry for entry in list(world.providers.journal) if entry.refusal]
        if redis:
            with redis.frozen():
                crowd.wait_for("store_unavailable", AGENTS)
            crowd.wait_for("loops", 30)
        crowd.is_done = True
        done.result(60)
    assert (crowd.astray, len(refused), crowd.counts["dropped"] > 0) == ([], 0, True)
