"""Starts the emulators' server, after checking that the `http` extra is installed."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from harness.providers.emulator import Providers
from harness.support.extras import MissingExtraError, require_extra
from harness.targets.protocol import TargetError

if TYPE_CHECKING:
    from harness.providers.server import Server


def require_http(*more_packages: str) -> None:
    try:
        require_extra("http", "aiohttp", *more_packages)
    except MissingExtraError as error:
        raise TargetError(str(error)) from None


def start_server(providers_for: Callable[[bytes], Providers]) -> "Server":
    require_http()
    from harness.providers.server import Server

    return Server(providers_for)
