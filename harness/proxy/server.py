"""Opens the store, listens, and stops without cutting a stream."""

import asyncio
import gc
import logging
import signal
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager, closing, suppress
from pathlib import Path

from aiohttp import web

from harness.documents.secrets import secret
from harness.policy import AsyncGuard, Identity, Policy, RedisStore, SQLiteStore, Store, StoreError
from harness.proxy.backends import MAX_HEADER_BYTES, Backends
from harness.proxy.file import REDIS_SCHEMES, ProxyFile
from harness.proxy.handler import Handler
from harness.proxy.router import Router
from harness.proxy.telemetry import Log, Telemetry
from harness.support.addresses import cause_of

_BACKLOG = 4096
_LOCK_SECONDS = 0.5
_CATCH_UP_SECONDS = 0.1
_FILE_CHECK_SECONDS = 1
_KEPT_BLOCK_BYTES = 8 * 1024 * 1024
_NOBODY = Identity(session="routing-harness", conversation="store check")

# aiohttp's complaints about a malformed request quote it, with any key.
_silent = logging.getLogger("harness.proxy.http")
_silent.disabled = True


def run_proxy(file: ProxyFile, path: Path, on_ready: Callable[[str], None]) -> None:
    """Runs until a signal stops it. `on_ready` gets its URL. A start that fails raises `StoreError` or `OSError`."""
    new_loop = None
    if sys.platform != "win32":
        import uvloop

        new_loop = uvloop.new_event_loop
        _allow_many_connections()
    with closing(_open_store(file, path)) as store, closing(Log(1)) as out, closing(Log(2)) as err:
        Policy(store=store).recall(_NOBODY)  # A Redis that cannot be reached stops the start.
        with asyncio.Runner(loop_factory=new_loop) as runner:
            runner.run(_until_stopped(file, path.parent, store, Telemetry(out.add, err.add), on_ready))


def _open_store(file: ProxyFile, path: Path) -> RedisStore | SQLiteStore:
    """`path` is that of the proxy's file."""
    place = file.store or secret(file.store_env)
    if place.startswith(REDIS_SCHEMES):
        return RedisStore(place)
    path = path.parent / Path(place).expanduser() if place else path.with_suffix(".sqlite")
    return SQLiteStore(path, timeout_seconds=_LOCK_SECONDS)


def _allow_many_connections() -> None:
    """A stream takes two descriptors, and the usual soft limit is 1,024."""
    import resource

    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (10_240 if hard == resource.RLIM_INFINITY else hard, hard))


async def _until_stopped(
    file: ProxyFile, folder: Path, store: Store, telemetry: Telemetry, on_ready: Callable[[str], None]
) -> None:
    signals = _signals()
    async with serving(file, folder, store, telemetry) as server:
        _tune_memory()
        on_ready(server.url)
        await signals.get()
        # A second signal does not wait for the streams.
        endings = [asyncio.ensure_future(ending) for ending in (server.stop(), signals.get())]
        await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)


class Server:
    def __init__(self, file: ProxyFile, handler: Handler) -> None:
        self._file = file
        self._handler = handler
        server = web.Server(
            handler.handle,
            handler_cancellation=True,  # A client that leaves frees its backend's connection.
            auto_decompress=False,
            max_field_size=MAX_HEADER_BYTES,
            access_log=None,
            logger=_silent,
        )
        self._runner = web.ServerRunner(server, shutdown_timeout=file.timeout_seconds)

    @property
    def url(self) -> str:
        host = f"[{self._file.host}]" if ":" in self._file.host else self._file.host
        return f"http://{host}:{self._runner.addresses[0][1]}"

    async def listen(self) -> None:
        await self._runner.setup()
        try:
            await web.TCPSite(self._runner, self._file.host, self._file.port, backlog=_BACKLOG).start()
        except (OSError, UnicodeError) as error:
            raise OSError(f"cannot listen on {self._file.host}:{self._file.port}: {cause_of(error)}") from None

    async def stop(self) -> None:
        """Takes no more connections, and waits for the requests that are under way."""
        for site in self._runner.sites:
            await site.stop()
        await self._handler.uploads.finish()
        await self._runner.cleanup()


@asynccontextmanager
async def serving(file: ProxyFile, folder: Path, store: Store, telemetry: Telemetry) -> AsyncIterator[Server]:
    """A server that listens, with its backends and its care of the store. `folder` is the file's."""
    async with aclosing(Backends(file, folder)) as backends:
        await backends.start(telemetry.note_backend_problem)
        router = Router(file, store, backends, telemetry.note_store_error)
        server = Server(file, Handler(file, router, backends, telemetry))
        await server.listen()
        chores = [asyncio.create_task(_keep_catching_up(router.guard))]
        if isinstance(store, SQLiteStore):
            chores.append(asyncio.create_task(_keep_checking_the_file(router.guard.policy)))
        try:
            yield server
        finally:
            for chore in chores:
                chore.cancel()
        await router.guard.catch_up()


async def _keep_catching_up(guard: AsyncGuard) -> None:
    """No request then has to probe a store that is down, and other replicas soon get what an outage held up."""
    while True:
        await asyncio.sleep(_CATCH_UP_SECONDS)
        await guard.catch_up()


async def _keep_checking_the_file(policy: Policy) -> None:
    """Any use of the store makes its file again if that has been deleted. This does so while no request comes."""
    while True:
        await asyncio.sleep(_FILE_CHECK_SECONDS)
        with suppress(StoreError):
            await asyncio.to_thread(policy.recall, _NOBODY)


def _tune_memory() -> None:
    # What exists now stays, and a parsed body has thousands of objects but no cycles. Neither is worth searching.
    gc.freeze()
    gc.set_threshold(20_000)
    # glibc returns each freed body to the kernel, and faulting it in again costs a tenth of a turn. Once it has freed
    # a block of this size, it keeps up to twice as much.
    bytes(_KEPT_BLOCK_BYTES)


def _signals() -> asyncio.Queue[int]:
    received = asyncio.Queue[int]()
    with suppress(NotImplementedError):  # On Windows, Ctrl-C ends it at once.
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, received.put_nowait, number)
    return received
