"""Opens the store, listens, and stops without cutting a stream."""

import asyncio
import gc
import logging
import signal
import sys
from collections.abc import Callable
from contextlib import aclosing, closing, suppress
from pathlib import Path

from aiohttp import web

from harness.policy.memory.record import Record
from harness.proxy.backends import LONGEST_HEADER, Backends
from harness.proxy.file import ProxyFile
from harness.proxy.handler import Handler
from harness.proxy.store import PatientStore, open_store
from harness.proxy.telemetry import Log, Telemetry
from harness.support.addresses import cause_of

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
    with closing(open_store(file, path)) as store, closing(Log(1)) as out, closing(Log(2)) as err:
        telemetry = Telemetry(out.add, err.add)
        store.load(Record, "")  # A Redis that cannot be reached stops the start.
        with asyncio.Runner(loop_factory=new_loop) as runner:
            runner.run(_serve(file, PatientStore(store, telemetry.note_store_error), telemetry, on_ready))


def _allow_many_connections() -> None:
    """A stream takes two descriptors, and the usual soft limit is 1,024."""
    import resource

    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (10_240 if most == resource.RLIM_INFINITY else most, most))


async def _serve(file: ProxyFile, store: PatientStore, telemetry: Telemetry, on_ready: Callable[[str], None]) -> None:
    signals, catching_up = _signals(), asyncio.create_task(store.keep_catching_up())
    async with aclosing(Backends(file)) as backends:
        runner = await listen(file, Handler(file, store, backends, telemetry))
        # What exists now stays, and a parsed body has thousands of objects but no cycles. Neither is worth searching.
        gc.freeze()
        gc.set_threshold(20_000)
        host = f"[{file.host}]" if ":" in file.host else file.host
        on_ready(f"http://{host}:{runner.addresses[0][1]}")
        await signals.get()
        # A second signal does not wait for the streams.
        endings = [asyncio.ensure_future(ending) for ending in (runner.cleanup(), signals.get())]
        await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
    catching_up.cancel()


async def listen(file: ProxyFile, handler: Handler) -> web.ServerRunner:
    server = web.Server(
        handler.handle,
        handler_cancellation=True,  # A client that leaves frees its backend's connection.
        auto_decompress=False,
        max_field_size=LONGEST_HEADER,
        access_log=None,
        logger=_silent,
    )
    runner = web.ServerRunner(server, shutdown_timeout=file.timeout_seconds)
    await runner.setup()
    try:
        await web.TCPSite(runner, file.host, file.port, backlog=_BACKLOG).start()
    except (OSError, UnicodeError) as error:
        raise OSError(f"cannot listen on {file.host}:{file.port}: {cause_of(error)}") from None
    return runner


def _signals() -> asyncio.Queue[int]:
    received = asyncio.Queue[int]()
    with suppress(NotImplementedError):  # On Windows, Ctrl-C ends it at once.
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, received.put_nowait, number)
    return received
