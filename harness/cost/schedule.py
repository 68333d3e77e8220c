"""Plays the sessions side by side, in the order of their clocks and without waiting.

One request is under way at a time, so a router that depends only on what it is sent always does the same.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator

from harness.cost.bill import Tally
from harness.cost.play import Client, Play
from harness.cost.routers import Router
from harness.cost.sessions import Session

SESSIONS_AT_ONCE = 32


def play_all(
    sessions: Iterable[Session],
    router: Router,
    client: Client,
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
