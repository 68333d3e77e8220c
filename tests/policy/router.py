"""A router around the front door, before emulated providers."""

import asyncio
import json

from harness.policy import AsyncGuard, Model, UnservedError
from harness.providers.apis import APIS
from harness.providers.emulator import FaultScript, Providers
from harness.providers.events import events_in, framed
from harness.providers.parts import Backend, Part, Reply
from tests.policy.wires import Clock
from tests.support import agent_request


class Router:
    """Its backends' streams arrive in chunks that end anywhere."""

    def __init__(self, door, api="anthropic-messages", boundary="", models=None, **options):
        models = models or dict.fromkeys(["east", "west"], Model(boundary=boundary))
        options = {"clock": Clock(), **options}
        self.restart = lambda: setattr(self, "guard", door(models, **options))
        self.restart()
        backends = {name: Backend(dialect="anthropic", boundary=model.boundary) for name, model in models.items()}
        self.api, self.providers = api, Providers(backends)
        self.history, self.open_streams = APIS[api].render([Part("user", "Fix it.")]), 0

    def ask(self, proposal, *, calls=0, stream=False, failures=None, headers=None):
        """Returns who was tried."""
        speech = APIS[self.api]
        self.providers.script = FaultScript(reply=Reply(reasons=True, calls=calls), failures=failures or {})
        self.providers.journal.clear()
        got = self.serve(headers or {}, agent_request(self.api, self.history, stream=stream), stream, proposal)
        whole = speech.assemble(events_in(b"".join(got))) if stream else json.loads(got)
        made = [part for part in self.providers.journal[-1].reply if part.kind == "call"]
        added = [Part("result", "ok", call.id, at="read") for call in made] or [Part("user", "Go on.")]
        self.history = [*self.history, *speech.returned(whole), *speech.render(added)]
        return self.tried

    @property
    def tried(self):
        return [entry.backend for entry in self.providers.journal]

    def serve(self, headers, body, stream, proposal):
        def send(dispatch):
            self.headers = dispatch.headers
            response = self.providers.handle(dispatch.model, self.api, dispatch.body, stream=stream)
            if response.status == 400:
                raise UnservedError(400, json.dumps(response.payloads[0]))
            if response.status != 200:
                raise ConnectionError(f"10.0.0.1 answered {response.status}")
            return self.chunks(response.payloads) if stream else json.dumps(response.payloads[0]).encode()

        async def send_later(dispatch):
            async def later(chunks):
                try:
                    for chunk in chunks:
                        yield chunk
                finally:
                    chunks.close()

            return later(send(dispatch)) if stream else send(dispatch)

        async def serve_later():
            answer = await self.guard.serve(self.api, headers, body, send_later, proposal=proposal)
            return [chunk async for chunk in answer] if stream else answer

        if isinstance(self.guard, AsyncGuard):
            return asyncio.run(serve_later())
        return self.guard.serve(self.api, headers, body, send, proposal=proposal)

    def chunks(self, events):
        data = b"".join(map(framed, events))
        self.open_streams += 1
        try:
            yield from (data[start : start + 37] for start in range(0, len(data), 37))
        finally:
            self.open_streams -= 1
