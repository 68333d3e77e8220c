"""Serves a scenario's backends on loopback, for a target that calls them itself."""

import atexit
from functools import cache
from typing import TYPE_CHECKING

from harness.providers.emulator import Providers
from harness.targets.http import start_server

if TYPE_CHECKING:
    from harness.providers.server import Server


class _Host:
    def __init__(self) -> None:
        self.providers = Providers({})
        self.server: Server = start_server(lambda _: self.providers)
        atexit.register(self.server.close)


_host = cache(_Host)


def backend_urls(providers: Providers) -> dict[str, str]:
    """Scenarios play one at a time, so one server does for all."""
    _host().providers = providers
    return {name: _host().server.url(name) for name in providers.backends}
