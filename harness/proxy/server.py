"""Opens the store, listens, and reloads and stops without cutting a stream."""

import asyncio
import gc
import logging
import signal
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, closing, suppress
from pathlib import Path

from aiohttp import web

from harness.documents.backends import secret
from harness.policy import Identity, RedisStore, SQLiteStore, Store, StoreError
from harness.proxy.backends import MAX_HEADER_BYTES, Pool
from harness.proxy.capture import CaptureFile
from harness.proxy.file import REDIS_SCHEMES, ProxyFile
from harness.proxy.handler import Handler
from harness.proxy.log import log_to
from harness.proxy.reloading import reload
from harness.proxy.setup import Lasting, Setup, set_up
from harness.proxy.telemetry import Telemetry
from harness.support.addresses import cause_of
from harness.support.files import path_from

_BACKLOG = 4096
_LOCK_SECONDS = 0.5
_CATCH_UP_SECONDS = 0.1
_FILE_CHECK_SECONDS = 1
_NOTICE_SECONDS = 5
"""While it waits for streams, it answers 503 for this long. Then even a balancer that never asks finds it gone."""
_POLL_SECONDS = 0.01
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
    with closing(_open_store(file, path)) as store, closing(log_to(1)) as out, closing(log_to(2)) as err:
        if isinstance(store, RedisStore):
            store.check_login()
        with asyncio.Runner(loop_factory=new_loop) as runner:
            runner.run(_until_stopped(file, path, store, Telemetry(out.add, err.add), on_ready))


def _open_store(file: ProxyFile, path: Path) -> RedisStore | SQLiteStore:
    """`path` is that of the proxy's file."""
    place = file.store or secret(file.store_env)
    if place.startswith(REDIS_SCHEMES):
        return RedisStore(place)
    path = path_from(path.parent, place) if place else path.with_suffix(".sqlite")
    return SQLiteStore(path, timeout_seconds=_LOCK_SECONDS)


def _allow_many_connections() -> None:
    """A stream takes two descriptors, and the usual soft limit is 1,024."""
    import resource

    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (10_240 if hard == resource.RLIM_INFINITY else hard, hard))


async def _until_stopped(
    file: ProxyFile, path: Path, store: Store, telemetry: Telemetry, on_ready: Callable[[str], None]
) -> None:
    stops = _signals("SIGTERM", "SIGINT")
    hangups = _signals("SIGHUP")
    async with serving(file, path, store, telemetry) as server:
        _tune_memory()
        on_ready(server.url)
        reloading = asyncio.create_task(_keep_reloading(server, hangups))
        await stops.get()
        reloading.cancel()
        # A second signal does not wait for the streams.
        endings = [asyncio.ensure_future(ending) for ending in (server.stop(), stops.get())]
        await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)


class Server:
    def __init__(self, setup: Setup, lasting: Lasting) -> None:
        self._lasting = lasting
        self._handler = Handler(setup, lasting.telemetry)
        server = web.Server(
            self._handler.handle,
            handler_cancellation=True,  # A client that leaves frees its backend's connection.
            auto_decompress=False,
            max_field_size=MAX_HEADER_BYTES,
            access_log=None,
            logger=_silent,
        )
        self._runner = web.ServerRunner(server, shutdown_timeout=None)

    @property
    def setup(self) -> Setup:
        return self._handler.setup

    @property
    def url(self) -> str:
        host = self.setup.file.host
        return f"http://{f'[{host}]' if ':' in host else host}:{self._runner.addresses[0][1]}"

    async def listen(self) -> None:
        file = self.setup.file
        await self._runner.setup()
        try:
            await web.TCPSite(self._runner, file.host, file.port, backlog=_BACKLOG).start()
        except (OSError, UnicodeError) as error:
            raise OSError(f"cannot listen on {file.host}:{file.port}: {cause_of(error)}") from None

    async def reload(self) -> None:
        self._handler.setup = await reload(self.setup, self._lasting)

    async def stop(self) -> None:
        """Takes no more requests, and waits for those that are under way."""
        loop = asyncio.get_running_loop()
        self._handler.is_stopping = True
        notice_ends = loop.time() + _NOTICE_SECONDS
        self._handler.uploads.finish_by(notice_ends)
        with suppress(TimeoutError):
            async with asyncio.timeout(self.setup.file.timeout_seconds):
                while self._handler.open_requests and loop.time() < notice_ends + _POLL_SECONDS:
                    await asyncio.sleep(_POLL_SECONDS)
                await self._runner.cleanup()


@asynccontextmanager
async def serving(file: ProxyFile, path: Path, store: Store, telemetry: Telemetry) -> AsyncIterator[Server]:
    """A server that listens, with its backends and its care of the store. `path` is the file's."""
    async with AsyncExitStack() as stack:
        capture = stack.enter_context(closing(CaptureFile(telemetry.tell)))
        lasting = Lasting(path, store, await stack.enter_async_context(aclosing(Pool())), capture, telemetry)
        server = Server(await set_up(file, lasting), lasting)
        await server.setup.router.guard.check_store()
        await server.listen()
        chores = [_keep_catching_up, *([_keep_checking_the_file] if isinstance(store, SQLiteStore) else [])]
        for chore in chores:
            stack.callback(asyncio.create_task(chore(server)).cancel)
        yield server
        await server.setup.router.guard.catch_up()


async def _keep_reloading(server: Server, hangups: asyncio.Queue[None]) -> None:
    while True:
        await hangups.get()
        await server.reload()


async def _keep_catching_up(server: Server) -> None:
    """No request then has to probe a store that is down, and other replicas soon get what an outage held up."""
    while True:
        await asyncio.sleep(_CATCH_UP_SECONDS)
        await server.setup.router.guard.catch_up()


async def _keep_checking_the_file(server: Server) -> None:
    """Any use of the store makes its file again if that has been deleted. This does so while no request comes."""
    while True:
        await asyncio.sleep(_FILE_CHECK_SECONDS)
        with suppress(StoreError):
            await asyncio.to_thread(server.setup.router.guard.policy.recall, _NOBODY)


def _tune_memory() -> None:
    # What exists now stays, and a parsed body has thousands of objects but no cycles. Neither is worth searching.
    gc.freeze()
    gc.set_threshold(20_000)
    # glibc returns each freed body to the kernel, and faulting it in again costs a tenth of a turn. Once it has freed
    # a block of this size, it keeps up to twice as much.
    bytes(_KEPT_BLOCK_BYTES)


def _signals(*names: str) -> asyncio.Queue[None]:
    """On Windows, Ctrl-C ends it at once."""
    received = asyncio.Queue[None]()
    if sys.platform != "win32":
        numbers = [signal.Signals[name] for name in names]
        for number in numbers:
            asyncio.get_running_loop().add_signal_handler(number, received.put_nowait, None)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, numbers)
    return received
