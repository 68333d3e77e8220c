"""A gateway file's backends, listening."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from harness.providers.emulator import Providers
from harness.support.addresses import cause_of
from harness.targets.gateway.file import GatewayFile
from harness.targets.http import start_server
from harness.targets.protocol import TargetError

if TYPE_CHECKING:
    from harness.providers.server import Server


@contextmanager
def listening(file: GatewayFile, providers_for: Callable[[bytes], Providers]) -> Iterator["Server"]:
    with closing(start_server(providers_for)) as server:
        for name, backend in file.backends.items():
            try:
                server.url(name, backend.host, backend.port, backend.key)
            except (OSError, UnicodeError) as error:
                place = f"{backend.host}:{backend.port}"
                raise TargetError(f"the backend {name} cannot listen on {place}: {cause_of(error)}") from None
        yield server
