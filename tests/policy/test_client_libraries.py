"""The manual's recipes, and other ways of writing `send`, over HTTP against the emulators."""

import asyncio
import json
import socket
from contextlib import closing
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import aiohttp
import anthropic
import httpx
import openai
import pytest
import requests
from google import genai
from google.genai import types

from harness.policy import AsyncGuard, Guard, Reply, UnservedError
from harness.providers.apis import APIS
from harness.providers.emulator import FaultScript, Providers
from harness.providers.events import events_in
from harness.providers.parts import Part
from harness.providers.server import Server
from tests.policy.wires import ASK, CHAT, MESSAGES, RESPONSES, Wires
from tests.support import agent_request, code_blocks

DOOR, _, WITH_HTTPX, WITH_AN_SDK, *_ = code_blocks("docs/router.md", "python")


def raises_for_a_status(page):
    """Returns only a body, and turns some statuses into errors of its own."""

    def send(attempt):
        request = Request(
            page["BACKENDS"][attempt.model] + "/v1/messages", json.dumps(attempt.body | {"model": "m"}).encode()
        )
        try:
            response = urlopen(request)
        except HTTPError as error:
            if error.code == 429 or error.code >= 500:
                raise
            raise UnservedError(error.code, error.read().decode()) from None
        return response if attempt.body.get("stream") else response.read()

    page["send"] = send


def with_requests(page):
    def send(attempt):
        got = requests.post(page["BACKENDS"][attempt.model] + "/v1/messages", json=attempt.body, stream=True)
        got.raise_for_status()
        return Reply(status=got.status_code, headers=got.headers, body=got.iter_content(None), close=got.close)

    page["send"] = send


RECIPES = {
    "urllib": (MESSAGES, lambda page: None),
    "httpx": (MESSAGES, lambda page: exec(WITH_HTTPX, page)),
    "an SDK": (RESPONSES, lambda page: exec(WITH_AN_SDK, page)),
    "a bare body": (MESSAGES, raises_for_a_status),
    "requests": (MESSAGES, with_requests),
}


class Router:
    def __init__(self, recipe, providers, urls):
        (self.api, adapt), self.providers, self.page = RECIPES[recipe], providers, {}
        self.speech = APIS[self.api]
        exec(DOOR, self.page)
        self.page["BACKENDS"].update(urls)
        adapt(self.page)
        self.history = self.speech.render([Part("user", "Run the tests.")])

    def ask(self, proposal, stream=True, **script):
        self.providers.script = FaultScript(**script)
        self.providers.journal.clear()
        body = agent_request(self.api, self.history, stream=stream)
        answer = self.page["guard"].serve(self.api, {}, body, self.page["send"], proposal=proposal)
        got = getattr(answer, "body", answer)
        got = got if isinstance(got, bytes) else b"".join(got)
        whole = self.speech.assemble(events_in(got)) if stream else json.loads(got)
        calls = [part for part in self.providers.journal[-1].reply if part.kind == "call"]
        added = [Part("result", "ok", call.id) for call in calls] or [Part("user", "Go on.")]
        self.history = self.history + self.speech.returned(whole) + self.speech.render(added)
        return self.asked

    @property
    def asked(self):
        return [entry.backend for entry in self.providers.journal]


@pytest.fixture(params=RECIPES)
def router(request):
    providers = Providers({})
    with closing(Server(lambda _: providers)) as server:
        yield Router(request.param, providers, {name: server.url(name) for name in ("small", "large")})


@pytest.mark.parametrize("stream", [False, True])
def test_a_loop_is_held_and_released(router, stream):
    assert [router.ask(name, stream) for name in ("small", "large", "large")] == [["small"], ["small"], ["large"]]


@pytest.mark.parametrize("failure", ["silence", "overloaded", "error_after_opening"])
def test_a_failure_falls_back(router, failure):
    assert router.ask("small", failures={"small": failure}) == ["small", "large"]


@pytest.mark.parametrize(("code", "wait", "asked"), [("400", None, ["small"]), ("429", "30", ["small", "large"])])
def test_an_error_reaches_the_client_whole(router, code, wait, asked):
    with pytest.raises(UnservedError) as caught:
        router.ask("small", failures={"small": code, "large": code}, retry_after=30)
    error = caught.value
    assert (error.status, error.headers.get("retry-after"), router.asked) == (int(code), wait, asked)
    assert json.loads(error.body)["error"]["message"] == router.providers.journal[0].error.message


@pytest.mark.parametrize("failure", ["cut", "unfinished"])
def test_a_broken_stream_raises(router, failure):
    with pytest.raises(ConnectionError):
        router.ask("small", failures={"small": failure})


def post_with_aiohttp(url, seconds):
    async def post():
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(sock_read=seconds)) as session:
            await session.post(url + "/v1/messages", json=ASK[MESSAGES], raise_for_status=True)

    asyncio.run(post())


def generate(url, seconds):
    options = types.HttpOptions(base_url=url, timeout=int(seconds * 1000))
    with genai.Client(api_key="any", vertexai=False, http_options=options) as client:
        client.models.generate_content(model="agent", contents="Hello.")


def options(url, seconds):
    return {"base_url": url, "api_key": "any", "max_retries": 0, "timeout": seconds}


CALLS = {
    "urllib": lambda url, seconds: urlopen(url + "/v1/messages", b"{}", seconds),
    "requests": lambda url, seconds: requests.post(url + "/v1/messages", json={}, timeout=seconds).raise_for_status(),
    "httpx": lambda url, seconds: httpx.post(url + "/v1/messages", json={}, timeout=seconds).raise_for_status(),
    "aiohttp": post_with_aiohttp,
    "openai": lambda url, seconds: openai.OpenAI(**options(url + "/v1", seconds)).responses.create(input="Hello."),
    "anthropic": lambda url, seconds: anthropic.Anthropic(**options(url, seconds)).messages.create(
        model="agent", max_tokens=9, **ASK[MESSAGES]
    ),
    "google-genai": generate,
}


@pytest.mark.parametrize("library", CALLS)
@pytest.mark.parametrize(("listens", "asked"), [(False, "abca"), (True, "ab")], ids=["refused", "timed out"])
def test_each_library_s_connection_errors_fall_back(library, listens, asked):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listens:
            silent.listen()
        url, wires = f"http://127.0.0.1:{silent.getsockname()[1]}", Wires(Guard, ["a", "b", "c"])
        error = wires.serve(dict.fromkeys("abc", lambda _: CALLS[library](url, 0.3 if listens else 60)))
    assert (error.status, wires.asked) == (502, asked)


@pytest.mark.parametrize("library", CALLS)
def test_each_library_s_error_for_a_status_is_the_backend_s_reply(library):
    providers = Providers({})
    providers.script = FaultScript(failures={"a": "429"}, retry_after=3600)
    with closing(Server(lambda _: providers)) as server:
        error = Wires(Guard, ["a"]).serve({"a": lambda _: CALLS[library](server.url("a"), 60)})
    assert (error.status, error.headers["retry-after"], len(providers.journal)) == (429, "3600", 1)
    assert library == "aiohttp" or b"Rate limit reached." in error.body  # Its error has no body.


@pytest.mark.parametrize("stream", [False, True])
def test_an_sdk_s_own_objects_are_refused(stream):
    providers = Providers({})

    async def send(attempt):
        client = openai.AsyncOpenAI(**options(server.url(attempt.model) + "/v1", 60))
        return await client.chat.completions.create(model="agent", stream=stream, **attempt.body)

    with closing(Server(lambda _: providers)) as server, pytest.raises(TypeError, match="Reply"):
        asyncio.run(AsyncGuard(["a", "b"]).serve(CHAT, {}, ASK[CHAT], send))
    assert len(providers.journal) == 1


def test_any_other_exception_passes(door):
    with pytest.raises(ZeroDivisionError):
        Wires(door).serve({"a": ZeroDivisionError()})
