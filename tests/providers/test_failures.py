"""Rate limits that last, streams that fail late, and usage with a prefix cache."""

import pytest

from harness.providers.apis import APIS
from harness.providers.emulator import FaultScript, Providers
from harness.providers.parts import Part, dig

CACHED = {
    "openai-chat": ("usage", "prompt_tokens_details", "cached_tokens"),
    "openai-responses": ("usage", "input_tokens_details", "cached_tokens"),
    "anthropic-messages": ("usage", "cache_read_input_tokens"),
    "gemini": ("usageMetadata", "cachedContentTokenCount"),
}


class World:
    def __init__(self, api):
        self.api, self.now = api, 0
        self.providers = Providers({}, clock=lambda: self.now)

    def ask(self, backend, *texts, stream=False, **fields):
        parts = [Part("user", text, message=place) for place, text in enumerate(texts or ["Hello."])]
        body = APIS[self.api].request(APIS[self.api].render(parts), "agent", stream=stream)
        return self.providers.handle(backend, self.api, body | fields, stream=stream)


@pytest.fixture(params=APIS)
def world(request):
    return World(request.param)


def test_a_limit_lasts_as_long_as_it_says_on_that_backend(world):
    world.providers.script = FaultScript(failures={"east": "429"}, retry_after=30)
    assert (world.ask("east").headers, world.ask("west").status) == ({"retry-after": "30"}, 200)
    world.now, world.providers.script = 29.5, FaultScript()
    assert world.ask("east").headers == {"retry-after": "1"}
    world.now = 30
    assert world.ask("east").status == 200


def test_each_api_has_its_own_status_for_an_overload(world):
    world.providers.script = FaultScript(failures={"east": "overloaded"})
    assert world.ask("east").status == (529 if world.api == "anthropic-messages" else 503)


def test_an_overload_in_responses_comes_as_a_real_one_does():
    world = World("openai-responses")
    world.providers.script = FaultScript(failures={"east": "error_after_opening"})
    kinds = [event["type"] for event in world.ask("east", stream=True).payloads]
    assert kinds == ["response.created", "response.in_progress", "error", "response.failed"]


@pytest.mark.parametrize("failure", ["error_after_output", "cut", "unfinished"])
def test_a_stream_that_fails_late_has_events_but_no_whole_answer(world, failure):
    world.providers.script = FaultScript(failures={"east": failure})
    response = world.ask("east", stream=True)
    assert (response.status, response.is_cut, bool(response.payloads)) == (200, failure == "cut", True)
    assert APIS[world.api].assemble(response.payloads) is None


def test_a_long_prefix_is_cached_on_its_backend_for_five_minutes(world):
    def cached(backend, *texts):
        return dig(world.ask(backend, *texts, cache_control={"type": "ephemeral"}).payloads[0], *CACHED[world.api]) or 0

    book = "word" * 2000
    assert [cached("east", "Short."), cached("east", "Short."), cached("east", book)] == [0, 0, 0]
    assert [cached("east", book, "More."), cached("west", book), cached("east", "Other.", book)] == [2000, 0, 0]
    world.now = 301
    assert cached("east", book) == 0
