"""What streams cost a server: CPU for each event, and memory while they are open."""

import asyncio
import resource
from statistics import median

import aiohttp
from msgspec import json

from tests.perf.backend import Stream
from tests.perf.conversations import CHAT, PATHS, Conversation
from tests.perf.figures import Figure, median_ratio
from tests.perf.servers import BARE, DIRECT
from tests.perf.turns import issue_histories

_EVENTS = 400
_STREAMS_AT_ONCE = 4
_OPEN_STREAMS = 1000
_CONVERSATIONS = 20


def _streamed_request(conversation):
    return json.encode(conversation.request(conversation.history) | {"stream": True})


async def _cpu_for_streams(session, backend, server, api, events):
    async def read(number):
        conversation = Conversation(api, f"stream {number}", rounds=0, brief=True)
        async with server.post(session, PATHS[api], conversation.headers, _streamed_request(conversation)) as response:
            assert (await response.read()).count(b" word") == events

    # The pause makes the events come one by one, as a model's do.
    backend.answer = Stream(events, pause_seconds=0.002)
    before = server.cpu()
    await asyncio.gather(*map(read, range(_STREAMS_AT_ONCE)))
    return server.cpu() - before


async def event_costs(session, backend, servers, passes, api=CHAT):
    """By server and then by pass: CPU seconds for each event that a long stream has more than a short one."""
    costs = {name: [] for name in servers if name != DIRECT}
    for name in costs:
        # A server's first stream is slower than the rest.
        await _cpu_for_streams(session, backend, servers[name], api, 2)
    for _ in range(passes):
        for name in costs:
            short = await _cpu_for_streams(session, backend, servers[name], api, 2)
            long = await _cpu_for_streams(session, backend, servers[name], api, 2 + _EVENTS)
            costs[name].append((long - short) / (_EVENTS * _STREAMS_AT_ONCE))
    return costs


def event_figures(costs, limits):
    """`limits` are by server, for its ratio to the bare proxy."""
    for name, cpu in costs.items():
        yield Figure(f"a streamed event, {name}: CPU", median(cpu) * 1e6, "us")
        if name != BARE:
            yield Figure(
                f"a streamed event, {name}: CPU / bare", median_ratio(cpu, costs[BARE]), limit=limits.get(name)
            )


def allow_many_sockets():
    """For this process, and for those that it starts from now on."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 8192), most))


async def megabytes_with_open_streams(backend, server):
    """Each stream answers a turn of 100 rounds, in a session of its own. Many share a history, as forks do."""
    conversations = [Conversation(CHAT, f"open {number}", rounds=100) for number in range(_CONVERSATIONS)]
    opened = []

    async def open_forks(conversation):
        body = _streamed_request(conversation)
        for number in range(_OPEN_STREAMS // _CONVERSATIONS):
            headers = conversation.headers | {"x-session-id": f"{conversation.headers['x-session-id']}-{number}"}
            response = await server.post(session, PATHS[CHAT], headers, body)
            opened.append(response)
            assert b" word" in await response.content.readline()

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        await issue_histories(session, backend, [server], conversations)
        backend.answer = Stream(events=2, pause_seconds=600)
        await asyncio.gather(*map(open_forks, conversations))
        megabytes = sum(process.memory_info().rss for process in server.processes) / 1e6
        for response in opened:
            response.close()
    return megabytes
