"""What a turn with a whole answer costs each server."""

import asyncio
import time
from statistics import mean, median
from typing import NamedTuple

from tests.perf.conversations import Conversation
from tests.perf.figures import Figure, median_ratio
from tests.perf.servers import BARE, DIRECT

_SETTLE_SECONDS = 0.01


class Traffic(NamedTuple):
    """In one pass, each of the conversations takes one turn."""

    title: str
    api: str
    conversations: int
    rounds: int
    """Half-way through the passes. With 0, every turn opens a new conversation, with a brief prompt."""


class Costs(NamedTuple):
    """Seconds for a turn, by server and then by pass."""

    cpu: dict[str, list[float]]
    wait: dict[str, list[float]]
    kilobytes: float


async def take_turn(session, backend, server, turn):
    """Returns the seconds that the client waited."""
    backend.answer = turn.answer
    backend.last_body = b""
    began = time.perf_counter()
    async with server.post(session, turn.path, turn.headers, turn.body) as response:
        answer = await response.read()
    waited = time.perf_counter() - began
    assert response.status == 200, f"status {response.status}: {answer[:500]}"
    assert backend.last_body, "the request did not reach the backend"
    if server.is_ours:
        # A history of unknown issuer loses its reasoning, and that is another job than the one to be timed.
        is_unedited = backend.last_body == turn.body
        assert is_unedited, "the proxy edited the request"
        assert answer == turn.answer, "the proxy edited the answer"
        # Chat has nothing to edit, so only the reason shows that its loop was found.
        reason = response.headers["x-routing-reason"]
        assert reason == ("tool_or_protocol_state" if turn.has_history else "new_conversation"), reason
    return waited


async def issue_histories(session, backend, servers, conversations):
    """Lets the backend issue their calls and signatures through those servers that remember them."""
    for conversation in conversations:
        turn = conversation.first_turn()
        for server in servers:
            if server.is_ours:
                await take_turn(session, backend, server, turn)


async def turn_costs(session, backend, servers, traffic, passes):
    """Every server gets the same turns. They alternate by pass, so that a busy spell hits them alike."""
    cpu = {name: [] for name in servers}
    wait = {name: [] for name in servers}
    sizes = []
    if traffic.rounds:
        rounds = max(1, traffic.rounds - 1 - passes // 2)
        conversations = [Conversation(traffic.api, f"{traffic} {one}", rounds) for one in range(traffic.conversations)]
        await issue_histories(session, backend, servers.values(), conversations)
    for number in range(1 + passes):
        if not traffic.rounds:
            names = [f"{traffic} {number} {one}" for one in range(traffic.conversations)]
            conversations = [Conversation(traffic.api, name, rounds=0, brief=True) for name in names]
        turns = [conversation.next_turn() for conversation in conversations]
        sizes += [len(turn.body) for turn in turns]
        for name, server in servers.items():
            before = server.cpu()
            waits = [await take_turn(session, backend, server, turn) for turn in turns]
            # A server may still be at work after the client has its answer.
            await asyncio.sleep(_SETTLE_SECONDS)
            is_warm = number > 0
            if is_warm:
                cpu[name].append((server.cpu() - before) / len(turns))
                wait[name].append(median(waits))
    return Costs(cpu, wait, mean(sizes) / 1000)


def turn_figures(title, costs, limits):
    """`limits` are by server, for its ratio to the bare proxy."""
    yield Figure(f"{title}: a request", costs.kilobytes, "KB")
    for name, cpu in costs.cpu.items():
        if name == DIRECT:
            continue
        added = median(costs.wait[name]) - median(costs.wait[DIRECT])
        yield Figure(f"{title}, {name}: time added", added * 1e3, "ms")
        yield Figure(f"{title}, {name}: CPU", median(cpu) * 1e3, "ms")
        if name != BARE:
            yield Figure(f"{title}, {name}: CPU / bare", median_ratio(cpu, costs.cpu[BARE]), limit=limits.get(name))
