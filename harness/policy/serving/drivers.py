"""Carry out an exchange's commands. Each driver yields the reply that serves, and then the pieces of its stream.

However a driver ends, the backend's reply is closed.
"""

import time
from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Generator, Iterable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from harness.policy.serving.async_policy import in_thread
from harness.policy.serving.commands import (
    END,
    LATE,
    Broken,
    Close,
    Command,
    Dispatch,
    Read,
    Relay,
    RelayWhile,
    Respond,
    Sleep,
    Steps,
)
from harness.policy.serving.exchange import Exchange
from harness.policy.serving.reply import Reply, as_reply, is_transport_error, is_whole, may_have_billed, reply_in
from harness.policy.stores.breaker import Breaker
from harness.policy.stores.protocol import Load, Result, Save, WouldBlockError

if TYPE_CHECKING:
    from asyncio import Future
    from concurrent.futures import Executor

Send = Callable[[Dispatch], Any]

_NEXT_PIECE = Read()


def drive(exchange: Exchange, send: Send, store: Breaker, clock: object) -> Generator[Any, None, None]:
    steps = exchange.run()
    upstream = _Upstream()
    result: Any = None
    try:
        while command := _resumed(steps, result):
            result = None
            match command:
                case Load() | Save():
                    result = store.run(command)
                case Dispatch():
                    result = upstream.open(send, command)
                case Read():
                    result = upstream.read(command)
                case Respond(value) | Relay(value):
                    yield value
                case RelayWhile(is_plain):
                    while is_plain(result := upstream.read(_NEXT_PIECE)):
                        yield result
                case Sleep(seconds):
                    getattr(clock, "sleep", time.sleep)(seconds)
                case Close():
                    upstream.close()
    except BaseException as error:
        if _shows_that_the_client_left(error) and (save := exchange.client_left()):
            store.run(save)
        raise
    finally:
        upstream.close()


async def drive_async(
    exchange: Exchange, send: Send, store: Breaker, clock: object, threads: "Executor"
) -> AsyncGenerator[Any, None]:
    import asyncio  # It is slow to import, and a router without it should not pay.

    steps = exchange.run()
    upstream = _AsyncUpstream()
    result: Any = None
    try:
        while command := _resumed(steps, result):
            result = None
            match command:
                case Load() | Save():
                    result = await _without_blocking(store, command, threads)
                case Dispatch():
                    result = await upstream.open(send, command)
                case Read():
                    result = await upstream.read(command)
                case Respond(value) | Relay(value):
                    yield value
                case RelayWhile(is_plain):
                    while is_plain(result := await upstream.read(_NEXT_PIECE)):
                        yield result
                case Sleep(seconds):
                    await _awaited(getattr(clock, "sleep", asyncio.sleep)(seconds))
                case Close():
                    await upstream.close()
    except BaseException as error:
        if _shows_that_the_client_left(error) and (save := exchange.client_left()):
            _save_in_the_background(store, save, threads)
        raise
    finally:
        await upstream.close()


def _resumed(steps: Steps[None], result: object) -> Command | None:
    """The next command, or None at the end."""
    try:
        return steps.send(result)
    except StopIteration:
        return None


async def _without_blocking(store: Breaker, batch: Load | Save, threads: "Executor") -> Result:
    with suppress(WouldBlockError):
        return store.run(batch, may_block=False)
    return await in_thread(threads, partial(store.run, batch))


def _save_in_the_background(store: Breaker, save: Save, threads: "Executor") -> None:
    """A task that has been cancelled must not wait."""
    try:
        store.run(save, may_block=False)
    except WouldBlockError:
        with suppress(RuntimeError):  # The interpreter is shutting down.
            threads.submit(store.run, save)


def _shows_that_the_client_left(error: BaseException) -> bool:
    """It has closed its stream, or its work has been cancelled. asyncio and threads each have an error of that name."""
    return isinstance(error, GeneratorExit) or type(error).__name__ == "CancelledError"


class _Upstream:
    """The reply of the backend that is being asked."""

    def __init__(self) -> None:
        self._pieces: Any = iter(())
        self._closers: list[Any] = []

    def open(self, send: Send, dispatch: Dispatch) -> Reply | Broken:
        try:
            answer = send(dispatch)
        except Exception as error:
            if (answer := _outcome_of(error)) is None:
                raise
        if isinstance(answer, Broken):
            return answer
        self._closers = _closers_of(answer, "close")
        body = answer.body if isinstance(answer, Reply) else answer
        if isinstance(body, Awaitable | AsyncIterable) and not isinstance(body, Iterable):
            raise TypeError("send is asynchronous, so it needs AsyncGuard")
        reply = as_reply(answer)
        self._pieces = _iterator_of(reply)
        if self._pieces is not reply.body:
            self._closers = _closers_of(self._pieces, "close") + self._closers
        return reply

    def read(self, read: Read) -> object:
        if read.is_optional:
            return LATE
        try:
            return next(self._pieces, END)
        except Exception as error:
            if not (read.ignores_errors or is_transport_error(error)):
                raise
            return _broken(error)

    def close(self) -> None:
        while self._closers:
            with suppress(Exception):
                self._closers.pop(0)()


class _AsyncUpstream:
    def __init__(self) -> None:
        self._pieces: Any = iter(())
        self._closers: list[Any] = []
        self._late: Future[Any] | None = None
        """A read that has outlasted its time. Cancelling it would end the stream."""

    async def open(self, send: Send, dispatch: Dispatch) -> Reply | Broken:
        try:
            answer = await _awaited(send(dispatch))
        except Exception as error:
            if (answer := _outcome_of(error)) is None:
                raise
        if isinstance(answer, Broken):
            return answer
        self._closers = _closers_of(answer, "aclose", "close")
        reply = as_reply(answer)
        self._pieces = aiter(reply.body) if isinstance(reply.body, AsyncIterable) else _iterator_of(reply)
        if self._pieces is not reply.body:
            self._closers = _closers_of(self._pieces, "aclose", "close") + self._closers
        return reply

    async def read(self, read: Read) -> object:
        try:
            if not hasattr(self._pieces, "__anext__"):
                return next(self._pieces, END)
            if read.seconds is None and self._late is None:
                return await anext(self._pieces, END)
            return await self._read_within(read.seconds)
        except Exception as error:
            if not (read.ignores_errors or is_transport_error(error)):
                raise
            return _broken(error)

    async def _read_within(self, seconds: float | None) -> object:
        import asyncio

        self._late = reading = self._late or asyncio.ensure_future(anext(self._pieces, END))
        await asyncio.wait([reading], timeout=seconds)
        if not reading.done():
            return LATE
        self._late = None
        return reading.result()

    async def close(self) -> None:
        if reading := self._late:
            import asyncio

            self._late = None
            reading.cancel()
            await asyncio.gather(reading, return_exceptions=True)
        while self._closers:
            with suppress(Exception):
                await _awaited(self._closers.pop(0)())


def _outcome_of(error: Exception) -> Reply | Broken | None:
    """What an exception from `send` says of the backend. One that is the router's own says nothing."""
    if reply := reply_in(error):
        error.__traceback__ = None  # The reply may hold the exception, whose frames hold the request's body.
        return reply
    return _broken(error) if is_transport_error(error) else None


def _broken(error: Exception) -> Broken:
    error.__traceback__ = None  # A client library may keep the exception, whose frames hold the request's body.
    return Broken(type(error).__name__, may_have_billed(error))


def _iterator_of(reply: Reply) -> Any:
    return iter(() if is_whole(reply) else reply.body)


def _closers_of(answer: object, *names: str) -> list[Any]:
    """The first of the named methods that it has. A reply has that of its body, and then its own."""
    if isinstance(answer, Reply):
        return _closers_of(answer.body, *names) + ([answer.close] if answer.close else [])
    return [getattr(answer, name) for name in names if hasattr(answer, name)][:1]


async def _awaited(value: object) -> Any:
    return await value if isinstance(value, Awaitable) else value
