"""Notices the pauses of a stream whose platform sends no pings."""

import asyncio
from collections.abc import AsyncIterable


class Pauses:
    """The chunks, with an empty one at most `seconds` into each pause. Reading a chunk must be safe to cancel.

    One timer serves many reads, since a timer for each would be a sixth of what an event costs.
    """

    def __init__(self, chunks: AsyncIterable[bytes], seconds: float) -> None:
        self._chunks = aiter(chunks)
        self._seconds = seconds
        self._has_a_timer = False
        self._reading: asyncio.Timeout | None = None

    def __aiter__(self) -> "Pauses":
        return self

    async def __anext__(self) -> bytes:
        if not self._has_a_timer:
            self._has_a_timer = True
            asyncio.get_running_loop().call_later(self._seconds, self._interrupt)
        try:
            async with asyncio.timeout(None) as reading:
                self._reading = reading
                return await anext(self._chunks)
        except TimeoutError:
            if not reading.expired():
                raise
            return b""
        finally:
            self._reading = None

    def _interrupt(self) -> None:
        self._has_a_timer = False
        if self._reading:
            self._reading.reschedule(0)
