"""Agents in all four APIs. They retry as real clients do, and note what they got."""

import asyncio
import random
import time
from collections import Counter

import aiohttp

from harness.providers.apis import APIS, asking_for_usage
from tests.proxy.world import Agent
from tests.soak.backends import LEAVES, TROUBLE

AGENTS = 32
MAX_BODY_MIB = 4

_PATIENCE_SECONDS = 60
_TURNS = 6
_TROUBLES = {None: 1000, LEAVES: 20, "500": 5, "400": 5, "cut": 5, "stream_error": 5}
_TASK_BYTES = {100: 700, 8_000: 300, 1_000_000: 2, (MAX_BODY_MIB + 1) << 20: 1}
"""With their weights. From 8,000 on, the emulators cache a prompt."""


class Crowd:
    def __init__(self, replicas):
        self._replicas, self._chance = replicas, random.Random(0)
        self.counts = Counter()
        self.heard = {}
        """By traceparent: the client of each answer that arrived whole."""
        self.faults = []

    async def run(self, until):
        """Until so many requests have been sent, and the conversations under way have ended."""
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(_PATIENCE_SECONDS)) as session:
            await asyncio.gather(*[self._agent(session, until) for _ in range(AGENTS)])

    async def _agent(self, session, until):
        while self.counts["requests"] < until and not self.faults:
            await self._converse(session)

    async def _converse(self, session):
        name, size, client = f"{self._chance.random()}", self._draw(_TASK_BYTES), self._chance.choice(["a", "b"])
        ids = self._chance.choice([{}, {"x-session-id": name}])
        api, stream = self._chance.choice(list(APIS)), self._chance.random() < 0.7
        agent, issuer = Agent(api, f"Task {name}." + " word" * (size // 5), stream=stream, headers=ids), None
        self.counts["large conversations"] += size >= 1_000_000
        for _ in range(_TURNS):
            headers = await self._until_served(session, agent, f"team-{client}", is_too_large=size >> 20 > MAX_BODY_MIB)
            if headers is None:
                return
            if issuer:
                self.counts["loops"] += 1
                self._note_move(issuer, headers)
            issuer = headers["x-routing-backend"] if agent.is_in_loop else None

    def _note_move(self, issuer, headers):
        if "hand-off" in headers.get("x-routing-edits", ""):
            self.counts["loops handed off"] += 1
        elif headers["x-routing-backend"] != issuer:
            self.faults.append(f"a loop moved from {issuer} in {headers['x-routing-id']}")

    async def _until_served(self, session, agent, client, is_too_large):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            trouble = self._draw(_TROUBLES) if agent.stream else self._draw({None: 100, "500": 1, "400": 1})
            response = await self._ask(session, agent, client, trouble)
            if is_too_large and response.status == 413:
                return None
            if response.is_whole:
                return response.headers
            if 400 <= response.status < 500 and str(response.status) not in (trouble, "429"):
                break
            self.counts["errors"] += response.status != 200
            await asyncio.sleep(min(float(response.headers.get("retry-after", 0.1)), 2))
        self.faults.append(f"a conversation ended on {response.status} in {response.headers['x-routing-id']}")
        return None

    async def _ask(self, session, agent, client, trouble):
        self.counts["requests"] += 1
        trace = f"00-{self.counts['requests']:032x}-{'1' * 16}-01"
        more = {"traceparent": trace, "x-routing-key": self._replicas.key_of(client)}
        if trouble:
            more[TROUBLE] = trouble
        if self._chance.random() < 0.3:
            more["x-routing-proposal"] = self._chance.choice(self._replicas.backends)
        request = agent.request(**more)
        request["json"] = asking_for_usage(agent.api, request["json"])
        request["url"] = self._chance.choice(self._replicas.urls) + request["url"]
        async with session.post(**request) as response:
            response.is_whole = response.status == 200 and await self._hear(agent, response, trouble)
        if response.is_whole:
            self.heard[trace] = client
        return response

    async def _hear(self, agent, response, trouble):
        if trouble == LEAVES:
            await response.content.readany()
            response.close()
            self.counts["clients that left"] += 1
            return False
        try:
            data = await response.read()
        except aiohttp.ClientPayloadError:
            self.counts["broken streams"] += 1
            if trouble != "cut":
                self.faults.append(f"a stream was cut in {response.headers['x-routing-id']}")
            return False
        if trouble == "stream_error" and b'"error"' in data and b"Overloaded" in data:
            return False
        agent.hear(data)
        return True

    def _draw(self, weights):
        return self._chance.choices(list(weights), list(weights.values()))[0]
