"""Carry out an exchange's commands. Each driver yields the reply that serves, and then the pieces of its stream.

However a driver ends, the backend's reply is closed.
"""

import time
from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Generator, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from harness.policy.serving.commands import (
    END,
    LATE,
    Answer,
    Close,
    Dispatch,
    Read,
    Relay,
    RelayWhile,
    Sleep,
    Steps,
    UseStore,
)
from harness.policy.serving.reply import Reply, as_reply, is_whole, reply_in

if TYPE_CHECKING:
    from asyncio import Future

Send = Callable[[Dispatch], Any]
StoreUser = Callable[[Callable[[], Any]], Awaitable[Any]]


def drive(steps: Steps[None], send: Send, clock: object) -> Generator[Any, None, None]:
    line = _Line()
    result: Any = None
    try:
        while (command := _resumed(steps, result)) is not None:
            try:
                match command:
                    case Read():
                        result = next(line.pieces, END)
                    case Relay(value) | Answer(value):
                        result = yield value
                    case RelayWhile(is_plain):
                        while is_plain(result := next(line.pieces, END)):
                            yield result
                    case UseStore(work):
                        result = work()
                    case Dispatch():
                        result = line.open(send, command)
                    case Sleep(seconds):
                        result = getattr(clock, "sleep", time.sleep)(seconds)
                    case Close():
                        line.close()
                        result = None
            except Exception as error:
                result = error
    finally:
        line.close()


async def drive_async(steps: Steps[None], send: Send, clock: object, use_store: StoreUser) -> AsyncGenerator[Any, None]:
    import asyncio  # Slow to import, and a router without it should not pay.

    line = _AsyncLine()
    result: Any = None
    try:
        while (command := _resumed(steps, result)) is not None:
            try:
                match command:
                    case Read(seconds):
                        result = await line.read(seconds)
                    case Relay(value) | Answer(value):
                        result = yield value
                    case RelayWhile(is_plain):
                        while is_plain(result := await line.read(None)):
                            yield result
                    case UseStore(work):
                        result = await use_store(work)
                    case Dispatch():
                        result = await line.open(send, command)
                    case Sleep(seconds):
                        result = await _awaited(getattr(clock, "sleep", asyncio.sleep)(seconds))
                    case Close():
                        await line.close()
                        result = None
            except Exception as error:
                result = error
    finally:
        await line.close()


class _Line:
    """To the backend that is being asked."""

    def __init__(self) -> None:
        self.pieces: Any = iter(())
        self._closers: list[Any] = []

    def open(self, send: Send, dispatch: Dispatch) -> Reply:
        try:
            answer = send(dispatch)
        except Exception as error:
            if (answer := reply_in(error)) is None:
                raise
        self._closers = _closers_of(answer, "close")
        body = answer.body if isinstance(answer, Reply) else answer
        if isinstance(body, Awaitable | AsyncIterable) and not isinstance(body, Iterable):
            raise TypeError("send is asynchronous, so it needs AsyncGuard")
        reply = as_reply(answer)
        self.pieces = iter(() if is_whole(reply) else reply.body)
        if self.pieces is not reply.body:
            self._closers = _closers_of(self.pieces, "close") + self._closers
        return reply

    def close(self) -> None:
        while self._closers:
            with suppress(Exception):
                self._closers.pop(0)()


class _AsyncLine:
    def __init__(self) -> None:
        self._pieces: Any = iter(())
        self._closers: list[Any] = []
        self._late: Future[Any] | None = None
        """A read that has outlasted its time. Cancelling it would end the stream."""

    async def open(self, send: Send, dispatch: Dispatch) -> Reply:
        try:
            answer = await _awaited(send(dispatch))
        except Exception as error:
            if (answer := reply_in(error)) is None:
                raise
        self._closers = _closers_of(answer, "aclose", "close")
        reply = as_reply(answer)
        body = () if is_whole(reply) else reply.body
        self._pieces = aiter(body) if isinstance(body, AsyncIterable) else iter(body)
        if self._pieces is not body:
            self._closers = _closers_of(self._pieces, "aclose", "close") + self._closers
        return reply

    async def read(self, seconds: float | None) -> object:
        if not hasattr(self._pieces, "__anext__"):
            return next(self._pieces, END)
        if seconds is None and self._late is None:
            return await anext(self._pieces, END)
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


def _closers_of(answer: object, *names: str) -> list[Any]:
    """The first of the named methods that it has. For a reply, that of its body, and then its own."""
    if isinstance(answer, Reply):
        return _closers_of(answer.body, *names) + ([answer.close] if answer.close else [])
    return [getattr(answer, name) for name in names if hasattr(answer, name)][:1]


async def _awaited(value: object) -> Any:
    return await value if isinstance(value, Awaitable) else value


def _resumed(steps: Steps[None], result: object) -> object:
    """The next command, or None at the end."""
    try:
        return steps.throw(result) if isinstance(result, Exception) else steps.send(result)
    except StopIteration:
        return None
