"""A gateway file's backends, listening."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from harness.providers.emulator import Providers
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
                number = getattr(error, "errno", None) or 0
                cause = os.strerror(number) if number > 0 else error
                raise TargetError(
                    f"the backend {name} cannot listen on {backend.host}:{backend.port}: {cause}"
                ) from None
        yield server
