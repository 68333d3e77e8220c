from contextlib import closing

import pytest

from harness.providers.emulator import Providers
from harness.providers.parts import Backend
from harness.providers.server import Server


@pytest.fixture
def providers():
    return Providers(dict.fromkeys(("east", "west"), Backend(dialect="gemini")))


@pytest.fixture
def server(providers):
    with closing(Server(lambda _: providers)) as server:
        yield server
