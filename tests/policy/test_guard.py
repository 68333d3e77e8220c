"""The front door, in both its forms, before emulated providers."""

import asyncio
import json

import pytest

from harness.policy import AsyncGuard, Guard, Model, PolicyError, UnservedError
from harness.providers.apis import APIS
from harness.providers.emulator import Cue, Providers
from harness.providers.events import events_in, framed
from harness.providers.parts import Backend, Part, Reply


class Router:
    """Its backends' streams arrive in chunks that end anywhere."""

    def __init__(self, door, api="anthropic-messages", boundary="", **options):
        self.guard, self.api = door(dict.fromkeys(["east", "west"], Model(boundary=boundary)), **options), api
        self.providers = Providers(dict.fromkeys(["east", "west"], Backend(dialect="anthropic", boundary=boundary)))
        self.history, self.open_streams = APIS[api].render([Part("user", "Fix it.")]), 0

    def ask(self, proposal, *, calls=0, stream=False, failures=None, headers=None):
        """Returns who was tried."""
        speech = APIS[self.api]
        self.providers.cue = Cue(reply=Reply(reasons=True, calls=calls), failures=failures or {})
        self.providers.journal.clear()
        got = self.serve(headers or {}, speech.request(self.history, "agent", stream=stream), stream, proposal)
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


@pytest.fixture(params=[Guard, AsyncGuard])
def door(request):
    return request.param


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("stream", [False, True])
def test_a_loop_without_ids_is_held_and_released(door, api, stream):
    router = Router(door, api)
    tried = [router.ask(model, calls=calls, stream=stream) for model, calls in (("east", 2), ("west", 0), ("west", 0))]
    assert tried == [["east"], ["east"], ["west"]]


@pytest.mark.parametrize("failure", ["500", "stream_error"])
def test_a_free_turn_fails_over_before_the_client_sees_anything(door, failure):
    router = Router(door)
    assert router.ask("east", calls=1, stream=True, failures={"east": failure}) == ["east", "west"]
    assert router.ask("east") == ["west"]
    assert router.open_streams == 0


def test_a_loop_is_retried_in_place_and_the_error_names_no_address(door):
    router = Router(door, retries=2)
    router.ask("east", calls=1)
    with pytest.raises(UnservedError) as caught:
        router.ask("west", failures={"east": "500"})
    assert (caught.value.status, router.tried) == (502, ["east"] * 3)
    assert "10.0.0.1" not in str(caught.value)
    assert isinstance(caught.value.__cause__, OSError)
    assert router.ask("west") == ["east"]


@pytest.mark.parametrize("api", APIS)
def test_a_loop_goes_to_a_declared_twin_only_when_its_model_is_down(door, api):
    router = Router(door, api, boundary="acme")
    router.ask("east", calls=1)
    assert router.ask("west", calls=1) == ["east"]
    assert router.ask("east", failures={"east": "500"}) == ["east", "west"]


def test_a_malformed_body_is_the_client_s_error(door):
    with pytest.raises(UnservedError, match=r"\$.messages\[0\]") as caught:
        Router(door).serve({}, {"messages": [7]}, False, None)
    assert caught.value.status == 400


def test_a_sticky_header_goes_only_to_its_issuer(door):
    router, headers = Router(door), {"Session-Id": "s", "X-Codex-Turn-State": "token"}
    router.ask("east", calls=1)
    router.ask("west", headers=headers)
    assert router.headers == {"session-id": "s", "x-codex-turn-state": "token"}
    router.ask("west", headers=headers)
    assert router.headers == {"session-id": "s"}


@pytest.mark.parametrize("models", ["east", []])
def test_it_needs_models(door, models):
    with pytest.raises(PolicyError, match="models"):
        door(models)
