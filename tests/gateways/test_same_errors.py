"""The official SDKs fare through the example gateway as they do without it."""

import runpy
from collections import Counter
from contextlib import closing

import pytest
from aiohttp import web

from harness.providers.emulator import Cue, Providers
from harness.providers.server import Server
from tests import sdks
from tests.gateways.helpers import EXAMPLES

Gateway = runpy.run_path(str(EXAMPLES / "protected.py"))["Gateway"]
BACKENDS = ("east", "west")


@pytest.fixture
def world():
    """The providers, a backend's URL, and the gateway's."""
    providers = Providers({}, clock=lambda: 0)
    with closing(Server(lambda _: providers)) as server:
        runner = web.AppRunner(Gateway({name: server.url(name) for name in BACKENDS}).application())
        server.wait_for(runner.setup())
        server.wait_for(web.TCPSite(runner, "127.0.0.1", 0).start())
        yield providers, server.url("east"), f"http://127.0.0.1:{runner.addresses[0][1]}"
        server.wait_for(runner.cleanup())


def seen(providers, loop, url, stream):
    """What the SDK's error says, and the most requests that any backend got."""
    with pytest.raises(Exception, match=r"Rate limit|Overloaded|temperature") as caught:
        loop(url, url, stream)
    error, asked = caught.value, Counter(entry.backend for entry in providers.take_journal())
    response = error.response
    said = type(error), response.status_code, getattr(error, "code", None), response.headers.get("retry-after")
    return said, max(asked.values())


@pytest.mark.parametrize("loop", sdks.REFUSALS, ids=lambda loop: loop.__name__)
@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("failure", ["429", "400", "overloaded"])
def test_the_same_status_code_and_wait(world, loop, stream, failure):
    providers, *urls = world
    providers.cue = Cue(failures=dict.fromkeys(BACKENDS, failure), retry_after=30)
    (direct, asked_directly), (guarded, asked) = (seen(providers, loop, url, stream) for url in urls)
    assert guarded == direct
    assert asked == asked_directly + (failure == "overloaded")


@pytest.mark.parametrize("loop", sdks.REFUSALS, ids=lambda loop: loop.__name__)
@pytest.mark.parametrize("failure", ["cut", "unfinished"])
def test_a_broken_stream_is_a_broken_connection(world, loop, failure):
    providers, _, url = world
    providers.cue = Cue(failures=dict.fromkeys(BACKENDS, failure))
    with pytest.raises(Exception, match=r"incomplete chunked read|Connection error"):
        loop(url, url, True)
