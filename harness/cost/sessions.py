"""A session's requests, without their words.

Each request names the earlier one with which it shares the longest prefix. That makes a tree, and two requests share
the shortest prefix on the path between them. So no request has to keep its blocks.
"""

from msgspec import Struct

CACHE_SECONDS = 300
NONE = -1
MAX_TOKENS = 10**9
_RECENT_THREADS = 8


class TracedRequest(Struct, kw_only=True, array_like=True, gc=False):
    time: float
    input: int
    output: int
    model: str = ""
    """The one that its client asked for."""
    agent: str = ""
    """It is empty for the main agent."""
    parent: int = NONE
    shared: int = 0
    """The tokens at its start that its parent has too."""
    in_loop: bool = False
    """Whether it returns the results of tools."""
    calls: bool = False
    """Whether its answer calls a tool."""
    thinks: bool = False
    streams: bool = False
    thread: int = 0
    """The history that it goes on with."""


class TracedSession(Struct, array_like=True):
    requests: list[TracedRequest]
    """In the order of their times, which are seconds since the session began."""
    start: float = 0
    """When it began, if its source has one clock for all sessions."""

    def shared(self, one: int, other: int, *, above: int = 0) -> int:
        """The tokens with which two requests both begin. It is 0 unless they are more than `above`."""
        tokens = self.requests[one].input
        while one != other:
            other, one = sorted((one, other))
            tokens = min(tokens, self.requests[one].shared)
            if tokens <= above:
                return 0
            one = self.requests[one].parent
        return tokens


def session_of(requests: list[TracedRequest], *, has_dates: bool = False) -> TracedSession:
    """Sorts the requests into threads, and makes the calls and the results of each thread agree."""
    session = TracedSession(requests, requests[0].time if has_dates else 0)
    tips: dict[str, list[int]] = {}
    for number, request in enumerate(requests):
        request.time -= session.start
        recent = tips.setdefault(request.agent, [])
        earlier = _continued(session, number, recent)
        if earlier == NONE:
            request.thread = number
            request.in_loop = False
        else:
            request.thread = requests[earlier].thread
            requests[earlier].calls = request.in_loop
            recent.remove(earlier)
        recent.insert(0, number)
        del recent[_RECENT_THREADS:]
    return session


def _continued(session: TracedSession, number: int, tips: list[int]) -> int:
    """Of the threads' last requests, newest first, the one that it goes on from. After a compaction there is none."""
    requests = session.requests
    kept = {tip: tokens for tip in tips if 2 * (tokens := session.shared(number, tip)) >= requests[tip].input}
    if kept:
        return max(kept, key=kept.__getitem__)
    answers_a_call = bool(tips) and requests[number].in_loop and requests[tips[0]].calls
    return tips[0] if answers_a_call else NONE
