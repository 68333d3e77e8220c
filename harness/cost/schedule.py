"""Plays the sessions side by side, in the order of their clocks and without waiting.

One request is under way at a time, so a router that depends only on what it is sent always does the same.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from typing import IO

import msgspec

from harness.cost.bill import Tally
from harness.cost.play import ClientSettings, Play
from harness.cost.routers import Router
from harness.cost.sessions import TracedSession

SESSIONS_AT_ONCE = 32


def play_all(
    sessions: Iterable[TracedSession],
    router: Router,
    client: ClientSettings,
    seed: str,
    *,
    at_once: int = SESSIONS_AT_ONCE,
    on_request: Callable[[], object] = lambda: None,
) -> Iterator[Tally]:
    """Yields each session's tally as it ends. A session that finds no room begins when another has ended."""
    due: list[tuple[float, int, float, Play]] = []
    now = 0.0

    def advance() -> Iterator[Tally]:
        nonlocal now
        now, number, start, play = heapq.heappop(due)
        play.send_next(now)
        on_request()
        if play.next_time is None:
            yield play.tally
        else:
            heapq.heappush(due, (start + play.next_time, number, start, play))

    for number, session in enumerate(sessions):
        while len(due) >= at_once:
            yield from advance()
        start = max(session.start, now)
        play = Play(session, f"{seed} {number}", router, client)
        heapq.heappush(due, (start + session.requests[0].time, number, start, play))
    while due:
        yield from advance()


class Workload:
    def __init__(self, sessions: Iterable[TracedSession], spool: IO[bytes]) -> None:
        self._spool = spool
        self._places: list[tuple[float, int, int]] = []
        """Each session's start, and its offset and length in the file."""
        self.requests = 0
        digest = sha256()
        for session in sessions:
            data = msgspec.msgpack.encode(session)
            self._places.append((session.start, spool.tell(), len(data)))
            spool.write(data)
            digest.update(data)
            self.requests += len(session.requests)
        self._places.sort()
        self.sha256 = digest.hexdigest()

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator[TracedSession]:
        """In the order in which they begin."""
        for _, offset, length in self._places:
            self._spool.seek(offset)
            yield msgspec.msgpack.decode(self._spool.read(length), type=TracedSession)
