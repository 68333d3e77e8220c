"""One conversation of a fleet: a client that asks, waits, gives up and tries again."""

import asyncio
import random
from collections.abc import AsyncIterable
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec

from harness.corpus.model import Scenario
from harness.corpus.steps.live import LiveStep
from harness.policy import Reply, UnservedError
from harness.providers.apis import APIS
from harness.providers.emulator import FaultScript, Providers
from harness.providers.events import events_in
from harness.providers.parts import Json
from harness.replay.fleet.backends import FleetBackends
from harness.replay.fleet.clock import now, sleep_until
from harness.replay.fleet.journal import ClientCall
from harness.replay.fleet.replicas import Replica, Replicas
from harness.replay.live.agent import Agent, Story
from harness.replay.live.prompts import headers_of


class Conversation:
    def __init__(
        self, scenario: Scenario, thread: str, replicas: Replicas, providers: Providers, journal: list[ClientCall]
    ) -> None:
        assert scenario.world
        assert scenario.world.fleet
        self._world = scenario.world
        self._fleet = scenario.world.fleet
        self._replicas = replicas
        self._providers = providers
        self._journal = journal
        self._backends = FleetBackends(providers, self._world.api, self._fleet)
        # The mark gives it ids and words that no other conversation has.
        self._agent = Agent.of(scenario, self._world.api, f" ({thread})")
        self._routes = self._fleet.all_routes(tuple(self._world.backends))
        self._route = next(iter(self._routes))
        self._tenant = ""
        self._last: ClientCall | None = None

    async def play(self, steps: list[LiveStep]) -> None:
        for step in steps:
            await sleep_until(step.at)
            self._route = step.route or self._route
            self._tenant = step.tenant or self._tenant
            self._agent.begin(step)
            if step.direct:
                for _ in range(step.repeat):
                    self._ask_directly(step, step.direct)
            else:
                await self._play(step)

    async def _play(self, step: LiveStep) -> None:
        sent = 0
        for _ in range(step.repeat):
            story = self._agent.ask(step)
            for _ in range(step.tries):
                call = await self._call(step, story, sent)
                sent += 1
                await asyncio.sleep(step.pause_seconds)
                if call.answer is not None and call.sends:
                    self._agent.receive(step, story, call.answer, call.sends[-1].entry, 0)
                    break
            else:
                return

    def _ask_directly(self, step: LiveStep, backend: str) -> None:
        story = self._agent.ask(step)
        self._providers.script = FaultScript(reply=step.reply)
        self._providers.handle(backend, self._world.api, self._body(step, story), stream=False)
        (entry,) = self._providers.take_journal()
        if entry.is_served:
            self._agent.receive(step, story, entry.whole, entry, 0)

    def _body(self, step: LiveStep, story: Story) -> Json:
        body = self._agent.body(story, step)
        return body | {"model": self._route} if "model" in body else body

    async def _call(self, step: LiveStep, story: Story, sent: int) -> ClientCall:
        number = (step.replica + sent) % self._fleet.replicas
        replica = self._replicas.running[number]
        route = self._routes[self._route]
        call = ClientCall(
            step=step,
            tenant=self._tenant,
            key=f"key of {step.thread}" if set(route.backends) & set(self._fleet.passes_keys) else "",
            has_ids=self._world.client != "anonymous",
            route_name=self._route,
            route=route,
            replica=number,
            names=replica.names,
            story=story,
            body=self._body(step, story),
            before=self._last,
            began=now(),
        )
        self._journal.append(call)
        self._last = call
        for earlier in filter(call.repeats, call.unanswered):
            earlier.repeated_by.append(call)
        with suppress(TimeoutError):
            async with asyncio.timeout(step.patience_seconds or None):
                # The guard's draw among equals must not change when other steps are shrunk away.
                random.seed(f"{step.id} {sent}")
                await self._serve(call, replica)
        call.ended = now()
        return call

    async def _serve(self, call: ClientCall, replica: Replica) -> None:
        identity = self._agent.identity(call.step)
        candidates = [replica.names[backend] for backend in call.route.backends]
        fields: dict[str, Any] = {"identity": identity} if self._world.client == "identified" else {}
        passing = [backend for backend in call.route.backends if backend in self._fleet.passes_keys]
        try:
            reply = await replica.guard.serve(
                self._world.api,
                headers_of(self._world.client, identity),
                call.body,
                partial(self._backends.send, call),
                proposal=replica.names[call.preferred] if call.preferred else candidates,
                tenant=call.tenant or None,
                requested_model=call.route_name,
                candidates=candidates,
                is_route=True,
                client_keys={replica.names[backend]: call.key for backend in passing},
                **fields,
            )
        except UnservedError as error:
            call.ending = "error"
            call.status = error.status
            call.headers = error.headers
            call.received = error.body
        else:
            await self._read(call, reply)

    async def _read(self, call: ClientCall, reply: Reply) -> None:
        call.status = reply.status
        if isinstance(reply.body, AsyncIterable):
            try:
                async for chunk in reply.body:
                    call.received += chunk
            except OSError:
                call.ending = "broken"
                return
            call.answer = APIS[self._world.api].assemble(events_in(call.received))
        else:
            call.received = reply.body
            with suppress(ValueError):
                call.answer = msgspec.json.decode(reply.body, type=dict)
        call.ending = "answer"
