import asyncio
import threading

import pytest
from aiohttp import web

from tests.proxy.world import LAST, WORD, World


@pytest.fixture
def world(tmp_path, monkeypatch):
    for name in ("EAST", "WEST", "A", "B"):
        monkeypatch.setenv(f"{name}_KEY", f"secret-of-{name.lower()}")
    with World(tmp_path) as world:
        yield world


@pytest.fixture
def held(world):
    """A backend whose stream waits for `release`."""
    release = threading.Event()

    async def answer(request):
        await (stream := web.StreamResponse()).prepare(request)
        await stream.write(WORD)
        await asyncio.to_thread(release.wait, 60)
        await stream.write(LAST)
        return stream

    yield world.scripted("old", answer), release
    release.set()
