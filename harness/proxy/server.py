"""Opens the store, listens, and stops without cutting a stream."""

import asyncio
import gc
import logging
import os
import signal
import sys
from collections.abc import Callable
from contextlib import aclosing, closing, suppress
from pathlib import Path

from aiohttp import web

from harness.documents.secrets import secret
from harness.policy import RedisStore, SQLiteStore
from harness.policy.memory.record import Record
from harness.proxy.backends import LONGEST_HEADER, Backends
from harness.proxy.file import REDIS_SCHEMES, ProxyFile
from harness.proxy.handler import Handler
from harness.proxy.telemetry import Telemetry, WatchedStore

_BACKLOG = 4096

# aiohttp's complaints about a malformed request quote it, with any key.
_silent = logging.getLogger("harness.proxy.http")
_silent.disabled = True


def run_proxy(file: ProxyFile, path: Path, on_ready: Callable[[str], None]) -> None:
    """Until a signal stops it. `on_ready` gets its URL. A start that fails raises `StoreError` or `OSError`."""
    new_loop = None
    if sys.platform != "win32":
        import uvloop

        new_loop = uvloop.new_event_loop
        _allow_many_connections()
    with closing(_open_store(file, path)) as store, closing(Telemetry()) as telemetry:
        store.load(Record, "")  # A Redis that cannot be reached stops the start.
        with asyncio.Runner(loop_factory=new_loop) as runner:
            runner.run(_serve(file, WatchedStore(store, telemetry), telemetry, on_ready))


def _open_store(file: ProxyFile, path: Path) -> RedisStore | SQLiteStore:
    place = file.store or secret(file.store_env)
    if place.startswith(REDIS_SCHEMES):
        return RedisStore(place)
    return SQLiteStore(path.parent / Path(place).expanduser() if place else path.with_suffix(".sqlite"))


def _allow_many_connections() -> None:
    """A stream takes two descriptors, and the usual soft limit is 1,024."""
    import resource

    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (10_240 if most == resource.RLIM_INFINITY else most, most))


async def _serve(file: ProxyFile, store: WatchedStore, telemetry: Telemetry, on_ready: Callable[[str], None]) -> None:
    async with aclosing(Backends(file)) as backends:
        server = web.Server(
            Handler(file, store, backends, telemetry).handle,
            handler_cancellation=True,  # A client that leaves frees its backend's connection.
            auto_decompress=False,
            max_field_size=LONGEST_HEADER,
            access_log=None,
            logger=_silent,
        )
        runner = web.ServerRunner(server, shutdown_timeout=file.timeout_seconds)
        await runner.setup()
        signals = _signals()
        await _listen(runner, file)
        gc.freeze()  # What exists now stays, and need not be searched for cycles again and again.
        host = f"[{file.host}]" if ":" in file.host else file.host
        on_ready(f"http://{host}:{runner.addresses[0][1]}")
        await signals.get()
        # A second signal does not wait for the streams.
        endings = [asyncio.ensure_future(ending) for ending in (runner.cleanup(), signals.get())]
        await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)


async def _listen(runner: web.ServerRunner, file: ProxyFile) -> None:
    try:
        await web.TCPSite(runner, file.host, file.port, backlog=_BACKLOG).start()
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None) or 0
        raise OSError(
            f"cannot listen on {file.host}:{file.port}: {os.strerror(number) if number > 0 else error}"
        ) from None


def _signals() -> asyncio.Queue[int]:
    received = asyncio.Queue[int]()
    with suppress(NotImplementedError):  # On Windows, Ctrl-C ends it at once.
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, received.put_nowait, number)
    return received
