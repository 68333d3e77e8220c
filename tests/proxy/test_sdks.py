"""The official SDKs fare through the proxy as they do without it."""

from collections import Counter

import pytest

from harness.providers.emulator import FaultScript
from tests import sdks
from tests.proxy.world import World

BACKENDS = ("east", "west")


@pytest.fixture
def world(tmp_path):
    """The providers, a backend's URL, and the proxy's."""
    with World(tmp_path, clock=lambda: 0) as world:
        yield world.providers, world.server.url("east"), str(world.proxy(world.emulators()).base_url)


@pytest.mark.parametrize("loop", sdks.REFUSALS, ids=lambda loop: loop.__name__)
@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
def test_a_loop_finishes(world, loop, stream):
    providers, _, url = world
    assert loop(url, url, stream).startswith("Done with ")
    assert len({entry.backend for entry in providers.journal}) == 1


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
    providers.script = FaultScript(failures=dict.fromkeys(BACKENDS, failure), retry_after=30)
    (direct, asked_directly), (guarded, asked) = (seen(providers, loop, url, stream) for url in urls)
    assert guarded == direct
    assert asked == asked_directly + (failure == "overloaded")


@pytest.mark.parametrize("loop", sdks.REFUSALS, ids=lambda loop: loop.__name__)
@pytest.mark.parametrize("failure", ["cut", "unfinished"])
def test_a_broken_stream_is_a_broken_connection(world, loop, failure):
    providers, _, url = world
    providers.script = FaultScript(failures=dict.fromkeys(BACKENDS, failure))
    with pytest.raises(Exception, match=r"incomplete chunked read|Connection error"):
        loop(url, url, True)
