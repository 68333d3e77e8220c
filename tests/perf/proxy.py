"""The proxy beside nginx, the floor, and an aiohttp proxy that reads nothing, the yardstick."""

import asyncio
import json
import resource
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import aiohttp
import psutil

from harness.targets.gateway.process import started
from tests.perf.figures import Figure
from tests.perf.wire import exchanges
from tests.policy.wire.bodies import CHAT, conversation
from tests.support import free_port, write

ROOT = Path(__file__).parents[2]
OURS, YARDSTICK = "routing-harness", "bare aiohttp"
ROUNDS, TURNS, EVENTS, STREAMS, OPEN_STREAMS = 27, 40, 400, 4, 1000
ROUNDS_OF_HISTORY = 100

_NGINX = """
daemon off; pid nginx.pid; error_log stderr; events {{}}
http {{
  access_log off; client_body_buffer_size 1m;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  upstream mock {{ server {backend}; keepalive 16; }}
  server {{
    listen 127.0.0.1:{port};
    proxy_http_version 1.1; proxy_set_header Connection ""; proxy_buffering off;
    location / {{ proxy_pass http://mock; }}
  }}
}}
"""


class Server(NamedTuple):
    url: str
    processes: list[psutil.Process]
    headers: dict

    def cpu(self):
        """In seconds. Linux counts each thread's to the nanosecond, where `cpu_times` counts ticks."""
        threads = [path for process in self.processes for path in Path(f"/proc/{process.pid}/task").iterdir()]
        return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def start(stack, folder, command_for, headers=None):
    port, before = free_port(), set(psutil.Process().children())
    stack.enter_context(started([str(word) for word in command_for(port)], folder, ("127.0.0.1", port), 180))
    (keeper,) = set(psutil.Process().children()) - before
    return Server(f"http://127.0.0.1:{port}", keeper.children(recursive=True), headers or {})


def usual_servers(stack, folder):
    script = ["{python}", Path(__file__).with_name("servers.py")]
    backend = start(stack, folder, lambda port: [*script, "backend", port])

    def nginx(port):
        config = write(folder, _NGINX.format(port=port, backend=backend.url.removeprefix("http://")), "nginx.conf")
        return ["nginx", "-p", folder, "-c", config, "-e", "stderr"]

    def ours(port):
        file = {"schema_version": "routing-harness-proxy.v1", "port": port, "backends": {"mock": {"url": backend.url}}}
        return ["{python}", "-m", "harness", "proxy", write(folder, json.dumps(file), "proxy.yaml")]

    return {
        "direct": backend,
        "nginx": start(stack, folder, nginx),
        YARDSTICK: start(stack, folder, lambda port: [*script, "bare", port, backend.url]),
        OURS: start(stack, folder, ours),
    }


def _body(rounds, **more):
    return json.dumps({**conversation(CHAT, list(exchanges())[:rounds]), "model": "mock", **more}).encode()


def _post(session, server, body, session_id):
    headers = {"content-type": "application/json", "x-session-id": session_id, **server.headers}
    return session.post(f"{server.url}/v1/chat/completions", data=body, headers=headers, raise_for_status=True)


async def _ask(session, server, body, session_id):
    async with _post(session, server, body, session_id) as response:
        return await response.read()


async def play_history(session, server):
    """So that the backend has issued the calls and the reasoning of the turn that is timed."""
    history = conversation(CHAT, list(exchanges()))["messages"]
    for rounds in range(ROUNDS_OF_HISTORY):
        await _ask(session, server, _body(rounds, metadata={"answer": json.dumps(history[1 + 2 * rounds])}), "turns")


async def _turns(session, server, body):
    """CPU and median wall seconds for each."""
    cpu, waits = server.cpu(), []
    for _ in range(TURNS):
        began = time.perf_counter()
        assert b"call_" in await _ask(session, server, body, "turns")
        waits.append(time.perf_counter() - began)
    return (server.cpu() - cpu) / TURNS, statistics.median(waits)


async def _event(session, server):
    """CPU seconds for each event that a long stream has more than a short one. They come one by one."""
    spent = []
    for events in (2, 2 + EVENTS):
        body, cpu = _body(1, stream=True, max_tokens=events, seed=2), server.cpu()
        streams = await asyncio.gather(*[_ask(session, server, body, f"stream-{one}") for one in range(STREAMS)])
        spent.append(server.cpu() - cpu)
        assert all(stream.count(b" word") == events for stream in streams)
    return (spent[1] - spent[0]) / (EVENTS * STREAMS)


async def costs(servers, rounds=ROUNDS):
    """By server, the medians of CPU for a turn, wall time for a turn, and CPU for an event."""
    body, measured = _body(ROUNDS_OF_HISTORY), {name: [] for name in servers}
    async with aiohttp.ClientSession() as session:
        await play_history(session, servers[OURS])
        for _ in range(1 + rounds):
            for name, server in servers.items():
                measured[name].append((*await _turns(session, server, body), await _event(session, server)))
    return {name: list(map(statistics.median, zip(*rows[1:], strict=True))) for name, rows in measured.items()}


async def _memory_with_open_streams(server):
    """Each is a 100 KB turn of its own session."""
    body, opened = _body(ROUNDS_OF_HISTORY, stream=True, max_tokens=2, seed=600_000), []

    async def open_some(first):
        for number in range(first, OPEN_STREAMS, 20):
            opened.append(response := await _post(session, server, body, f"open-{number}"))
            assert b" word" in await response.content.readline()

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        await asyncio.gather(*map(open_some, range(20)))
        return sum(process.memory_info().rss for process in server.processes) / 1e6


def cost_figures(measured):
    direct = measured.pop("direct")[1]
    for name, (turn, wait, event) in measured.items():
        yield Figure(f"{name}: time added to a 100 KB turn", (wait - direct) * 1e3, "ms")
        yield Figure(f"{name}: CPU for that turn", turn * 1e3, "ms")
        yield Figure(f"{name}: CPU for a streamed event", event * 1e6, "us")


def measure():
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 8192), most))
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        servers = usual_servers(stack, Path(folder))
        measured = asyncio.run(costs(servers))
        memory = asyncio.run(_memory_with_open_streams(servers[OURS]))
    yield from cost_figures(measured)
    ours, yardstick = measured[OURS], measured[YARDSTICK]
    yield Figure("the proxy / the yardstick: CPU for a turn (goal: 3)", ours[0] / yardstick[0], limit=5)
    yield Figure("the proxy / the yardstick: CPU for an event (goal: 1.1)", ours[2] / yardstick[2], limit=1.3)
    yield Figure("the proxy: memory with 1,000 open streams", memory, "MB", limit=300)
