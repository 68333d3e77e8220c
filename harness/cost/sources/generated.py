"""Made-up sessions with the shape of a coding agent's.

The figures follow Callan Fox's traces of Claude Code, in kv-cache-tester. Each is the median of a log-normal
distribution, with the spread of its logarithm.
"""

import math
import random
from collections.abc import Iterator

from harness.cost.sessions import NONE, TracedRequest, TracedSession, session_of

DEFAULT_SESSIONS = 60

_REQUESTS = (53, 0.85)
_MAX_REQUESTS = 500
_SYSTEM_TOKENS = 15_360
_OPENING_TOKENS = (4_000, 0.7)
_RESUMED_TOKENS = (90_000, 0.7)
_RESUMED = 0.4
"""The share of sessions that go on from an earlier history."""
_COMPACTED_TOKENS = (25_000, 0.8)
_ADDED_TOKENS = (700, 1.1)
_OUTPUT_TOKENS = (230, 1.1)
_WINDOWS = (165_000, 165_000, 165_000, 600_000)
"""The sizes at which clients compact their histories."""
_IN_LOOP = 0.86
_SECONDS_IN_A_LOOP = (17, 1.0)
_SECONDS_BETWEEN_TURNS = (24, 1.3)
_PAUSES = 0.035
_SECONDS_OF_A_PAUSE = (1_200, 1.2)
_THINKS = 0.37
_STREAMS = 0.16


def generated_sessions(count: int) -> Iterator[TracedSession]:
    """The first few are the same whatever the count is."""
    return (_session(random.Random(number)) for number in range(count))


def _session(chance: random.Random) -> TracedSession:
    def drawn(median: float, spread: float) -> int:
        return math.ceil(chance.lognormvariate(math.log(median), spread))

    tokens = _SYSTEM_TOKENS + drawn(*(_RESUMED_TOKENS if chance.random() < _RESUMED else _OPENING_TOKENS))
    window = chance.choice([window for window in _WINDOWS if window > tokens] or [2 * tokens])
    shared = 0
    time = 0
    in_loop = False
    requests = []
    for number in range(min(drawn(*_REQUESTS), _MAX_REQUESTS)):
        request = TracedRequest(
            time=time,
            input=tokens,
            output=drawn(*_OUTPUT_TOKENS),
            parent=number - 1 if number else NONE,
            shared=shared,
            in_loop=in_loop,
            thinks=chance.random() < _THINKS,
            streams=chance.random() < _STREAMS,
        )
        requests.append(request)
        is_full = tokens > window
        in_loop = not is_full and chance.random() < _IN_LOOP
        shared = _SYSTEM_TOKENS if is_full else tokens
        tokens = shared + drawn(*(_COMPACTED_TOKENS if is_full else _ADDED_TOKENS))
        usual = _SECONDS_IN_A_LOOP if in_loop else _SECONDS_BETWEEN_TURNS
        time += drawn(*(_SECONDS_OF_A_PAUSE if chance.random() < _PAUSES else usual))
    return session_of(requests)
