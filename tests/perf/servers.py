"""Starts the servers that are measured, each as its users do. They run until `stack` is closed."""

import asyncio
import json
import tempfile
from pathlib import Path
from typing import NamedTuple

import psutil

from harness.targets.gateway.process import started
from tests.support import free_port, write

ROOT = Path(__file__).parents[2]
DIRECT = "direct"
NGINX = "nginx"
BARE = "bare aiohttp"
ON_SQLITE = "ours on SQLite"
ON_REDIS = "ours on Redis"

# The environment's own install may be of another checkout.
_PYTHON = ["env", f"PYTHONPATH={ROOT}", "{python}"]
_NGINX_CONFIG = """
daemon off; pid nginx.pid; error_log stderr; events {{}}
http {{
  access_log off; client_max_body_size 32m; client_body_buffer_size 8m;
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
    headers: dict[str, str]
    is_ours: bool = False

    def cpu(self):
        """In seconds. Linux counts each thread's to the nanosecond, where `cpu_times` counts ticks."""
        threads = [path for process in self.processes for path in Path(f"/proc/{process.pid}/task").iterdir()]
        return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9

    def post(self, session, path, headers, body):
        return session.post(self.url + path, data=body, headers=headers | self.headers)


def new_folder(stack):
    return Path(stack.enter_context(tempfile.TemporaryDirectory()))


async def start(stack, folder, port, command, headers=None):
    before = set(psutil.Process().children())
    running = started([str(word) for word in command], folder, ("127.0.0.1", port), 180)
    # The backend must answer meanwhile, since a gateway may probe it before it listens.
    await asyncio.to_thread(stack.enter_context, running)
    (keeper,) = set(psutil.Process().children()) - before
    return Server(f"http://127.0.0.1:{port}", keeper.children(recursive=True), headers or {})


async def nginx(stack, backend):
    folder = new_folder(stack)
    port = free_port()
    config = write(folder, _NGINX_CONFIG.format(port=port, backend=backend.url.removeprefix("http://")), "nginx.conf")
    return await start(stack, folder, port, ["nginx", "-p", folder, "-c", config, "-e", "stderr"])


async def bare(stack, backend):
    port = free_port()
    return await start(stack, new_folder(stack), port, [*_PYTHON, "-m", "tests.perf.bare", port, backend.url])


async def ours(stack, backend, store="proxy.sqlite", **settings):
    """`settings` are those of each backend."""
    folder = new_folder(stack)
    port = free_port()
    file = {
        "schema_version": "routing-harness-proxy.v1",
        "port": port,
        # With two accounts the proxy has a choice to make, and must know who issued the history.
        "backends": {name: {"url": backend.url, **settings} for name in ("east", "west")},
        "store": store,
    }
    path = write(folder, json.dumps(file), "proxy.yaml")
    server = await start(stack, folder, port, [*_PYTHON, "-m", "harness", "proxy", path])
    return server._replace(is_ours=True)


async def usual_servers(stack, backend, redis):
    """By name. `redis` may be None."""
    servers = {
        DIRECT: Server(backend.url, [], {}),
        NGINX: await nginx(stack, backend),
        BARE: await bare(stack, backend),
        ON_SQLITE: await ours(stack, backend),
    }
    if redis:
        servers[ON_REDIS] = await ours(stack, backend, redis.patient_url)
    return servers
