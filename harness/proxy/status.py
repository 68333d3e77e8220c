"""The pages about the proxy itself. None needs a key."""

import asyncio
import math

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST

from harness.proxy.metrics import Metrics
from harness.proxy.setup import Setup

STATUS_PATHS = ("/health", "/ready", "/metrics")
_STORE_SECONDS = 0.5
"""Kubernetes gives a probe one second."""


async def status_page(path: str, setup: Setup, metrics: Metrics, *, is_stopping: bool) -> web.Response:
    guard = setup.router.guard
    if path == "/health":
        return web.json_response({"status": "ok"})
    if path == "/metrics":
        page = metrics.page(guard.health(), store_is_up=guard.store_is_up)
        return web.Response(body=page, headers={"content-type": CONTENT_TYPE_LATEST})
    try:
        await asyncio.wait_for(guard.check_store(), _STORE_SECONDS)
        store_is_up = guard.store_is_up
    except TimeoutError:
        store_is_up = False
    backends = {
        name: {
            "state": standing.state,
            "seconds_left": math.ceil(standing.seconds_left),
            "draining": not setup.file.backends[name].weight,
        }
        for name, standing in guard.health().items()
    }
    # A store that is down is down for every replica, so taking this one out would help nobody.
    return web.json_response(
        {
            "status": "stopping" if is_stopping else "ready",
            "store": "up" if store_is_up else "down",
            "backends": backends,
        },
        status=503 if is_stopping else 200,
    )
