"""The proxy beside nginx, the floor, and an aiohttp proxy that reads nothing, the yardstick.

To run only some cases, and briefly: `python -m tests.perf.proxy chat trips --passes 3`.
"""

import argparse
from contextlib import ExitStack

import aiohttp

from tests.perf.backend import mock_backend
from tests.perf.conversations import ANTHROPIC, CHAT
from tests.perf.figures import Figure, as_they_come, median_ratio
from tests.perf.servers import BARE, NGINX, ON_REDIS, ON_SQLITE, ours, usual_servers
from tests.perf.streams import allow_many_sockets, event_costs, event_figures, megabytes_with_open_streams
from tests.perf.trips import trips_for_a_turn
from tests.perf.turns import Traffic, turn_costs, turn_figures
from tests.redis_server import RedisServer, why_unavailable

# By case and server, for CPU against the bare proxy. What is not named here is reported, and has no limit.
CPU_LIMITS = {
    "chat": {ON_SQLITE: 6, ON_REDIS: 7.5},
    "messages": {ON_SQLITE: 10, ON_REDIS: 12.5},
    "small": {ON_SQLITE: 5, ON_REDIS: 6.5},
    "events": {ON_SQLITE: 1.5},
}
BEDROCK_LIMIT = 2
TRIPS_LIMIT = 3
OPEN_STREAMS_LIMIT_MB = 180

PASSES = 11
TRAFFIC = {
    "chat": Traffic("Chat, 100 rounds", CHAT, conversations=50, rounds=100),
    "messages": Traffic("Messages, 100 rounds", ANTHROPIC, conversations=50, rounds=100),
    "small": Traffic("Chat, 1 KB", CHAT, conversations=100, rounds=0),
    "long": Traffic("Messages, 1,000 rounds", ANTHROPIC, conversations=5, rounds=1000),
}
CASES = [*TRAFFIC, "trips", "events", "bedrock", "open-streams"]


def redis_if_available(stack):
    if reason := why_unavailable():
        print(f"Redis: skipped, since {reason}")
        return None
    return stack.enter_context(RedisServer(keep_data=False))


async def _figures(cases, passes):
    allow_many_sockets()
    async with mock_backend() as backend, aiohttp.ClientSession() as session:
        with ExitStack() as stack:
            redis = redis_if_available(stack)
            servers = await usual_servers(stack, backend, redis)
            for case in cases:
                limits = CPU_LIMITS.get(case, {})
                if case in TRAFFIC:
                    costs = await turn_costs(session, backend, servers, TRAFFIC[case], passes)
                    yield turn_figures(TRAFFIC[case].title, costs, limits)
                elif case == "trips" and redis:
                    trips = await trips_for_a_turn(session, backend, redis, [CHAT, ANTHROPIC])
                    yield [Figure(f"{api}: a turn on Redis", trips[api], "trips", TRIPS_LIMIT) for api in trips]
                elif case == "events":
                    # A word in a stream does not reach the store, so one store is enough.
                    streaming = {name: servers[name] for name in (NGINX, BARE, ON_SQLITE)}
                    yield event_figures(await event_costs(session, backend, streaming, passes), limits)
                elif case == "bedrock":
                    # With a key, botocore looks for no credentials.
                    on_bedrock = await ours(stack, backend, platform="bedrock", key_command="echo made-up")
                    both = {"plain": servers[ON_SQLITE], "bedrock": on_bedrock}
                    costs = await event_costs(session, backend, both, passes, ANTHROPIC)
                    ratio = median_ratio(costs["bedrock"], costs["plain"])
                    yield [Figure("an event from Bedrock: CPU / a plain one in Messages", ratio, limit=BEDROCK_LIMIT)]
                elif case == "open-streams":
                    # A new process, since the other cases have grown the heap of theirs.
                    memory = await megabytes_with_open_streams(backend, await ours(stack, backend))
                    yield [Figure(f"1,000 open streams, {ON_SQLITE}: memory", memory, "MB", OPEN_STREAMS_LIMIT_MB)]


def measure(cases=CASES, passes=PASSES):
    return as_they_come(_figures(cases, passes))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", choices=CASES)
    parser.add_argument("--passes", type=int, default=PASSES)
    options = parser.parse_args()
    for figure in measure(options.cases, options.passes):
        print(figure, flush=True)
