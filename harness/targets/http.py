"""The way in to everything that needs the `http` extra."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING

from harness.providers.emulator import Providers
from harness.targets.protocol import TargetError

if TYPE_CHECKING:
    from harness.providers.server import Server


def require_extra(*packages: str, extra: str = "http") -> None:
    for package in packages:
        if not _is_installed(package):
            raise TargetError(f"this needs {package}: install routing-harness with its {extra} extra")


def _is_installed(package: str) -> bool:
    try:
        return find_spec(package) is not None
    except ModuleNotFoundError:  # The package that would hold it is missing too.
        return False


def start_server(providers_for: Callable[[bytes], Providers]) -> "Server":
    require_extra("aiohttp")
    from harness.providers.server import Server

    return Server(providers_for)
