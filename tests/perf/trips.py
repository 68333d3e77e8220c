"""Counts the proxy's round trips to Redis, with a relay between the two.

Redis's own count of reads will not do, since it reads one large command in several pieces.
"""

import asyncio
from contextlib import AsyncExitStack, closing, suppress
from statistics import median

from tests.perf.conversations import Conversation
from tests.perf.servers import ours
from tests.perf.turns import issue_histories, take_turn

_SILENCE_SECONDS = 0.01
_SETTLE_SECONDS = 0.1
_TURNS = 7


class _Relay:
    """It holds what a client sends until the client is silent. So a pipeline is one trip, however it arrives."""

    def __init__(self, redis_port):
        self._redis_port = redis_port
        self.trips = 0

    async def serve(self, from_client, to_client):
        from_redis, to_redis = await asyncio.open_connection("127.0.0.1", self._redis_port)
        replies = asyncio.create_task(_copy(from_redis, to_client))
        with closing(to_client), closing(to_redis), suppress(ConnectionError):
            while commands := await _read_until_silence(from_client):
                self.trips += 1
                to_redis.write(commands)
        replies.cancel()


async def _copy(reader, writer):
    while data := await reader.read(2**20):
        writer.write(data)


async def _read_until_silence(reader):
    data = await reader.read(2**20)
    with suppress(TimeoutError):
        while more := await asyncio.wait_for(reader.read(2**20), _SILENCE_SECONDS):
            data += more
    return data


async def trips_for_a_turn(session, backend, redis, apis):
    """By API, for a turn of 100 rounds with a whole answer. The relay is slow, so this proxy is not the timed one."""
    relay = _Relay(redis.port)
    trips = {}
    async with await asyncio.start_server(relay.serve, "127.0.0.1", 0) as listener, AsyncExitStack() as stack:
        port = listener.sockets[0].getsockname()[1]
        server = await ours(stack, backend, redis.patient_url.replace(redis.url, f"redis://127.0.0.1:{port}"))
        for api in apis:
            conversation = Conversation(api, "trips", rounds=100)
            await issue_histories(session, backend, [server], [conversation])
            counts = []
            for _ in range(_TURNS):
                before = relay.trips
                await take_turn(session, backend, server, conversation.next_turn())
                # A write that follows the answer counts too.
                await asyncio.sleep(_SETTLE_SECONDS)
                counts.append(relay.trips - before)
            # The first turns also open connections and load scripts.
            trips[api] = median(counts)
    return trips
