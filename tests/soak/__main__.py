"""Two replicas on Redis under all kinds of trouble. No loop may be lost, nothing may leak, and tokens must add up."""

import argparse
import asyncio
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from tests.proxy.world import soon
from tests.redis_server import RedisServer
from tests.soak.accounts import settle
from tests.soak.agents import AGENTS, Crowd
from tests.soak.backends import NAMES, Backends, Trickling
from tests.soak.replicas import Replicas

ROUNDS = 10
MAX_GROWTH_MIB = 16
"""From a replica's highest memory in the first half to that in the second. Its allocator may keep so much free."""
MAX_FILES = 30 + AGENTS * (len(NAMES) + 1)
"""An idle replica may keep a connection for each agent, to each backend and to Redis."""


async def play(requests, crowd, replicas):
    """The replicas' footprints after each round."""
    reloading, footprints = asyncio.create_task(replicas.keep_reloading()), []
    for number in range(1, ROUNDS + 1):
        await crowd.run(until=requests * number // ROUNDS)
        footprints.append(replicas.footprints())
        shown = "; ".join(f"{mib} MiB, {files} files" for mib, files in footprints[-1])
        print(f"After {crowd.counts['requests']:>7,} requests: {shown}", flush=True)
    if reloading.done():
        reloading.result()
    return footprints


def leaks(footprints):
    for history in zip(*footprints, strict=True):
        memory, files = zip(*history, strict=True)
        if max(memory[ROUNDS // 2 :]) > max(memory[: ROUNDS // 2]) + MAX_GROWTH_MIB:
            yield f"a replica's memory grew: {memory}"
        if max(files) > MAX_FILES:
            yield f"a replica kept too many files open: {files}"


def soak(requests):
    began, backends = time.monotonic(), Backends()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        redis = stack.enter_context(RedisServer(keep_data=False))
        server = stack.enter_context(closing(Trickling(lambda _: backends)))
        replicas = Replicas(stack, folder, {name: server.url(name) for name in NAMES}, redis.patient_url)
        crowd = Crowd(replicas)
        footprints = asyncio.run(play(requests, crowd, replicas))
        soon(lambda: not any(sample.value for sample in replicas.samples("routing_open_requests")))
        time.sleep(1)  # The last lines are on their way.
        faults, given, counted = settle(backends, crowd, replicas)
    counts = {**crowd.counts, **replicas.counts, "failed attempts": backends.counts["failures"]}
    print(f"In {time.monotonic() - began:.0f} s:", ", ".join(f"{count:,} {name}" for name, count in counts.items()))
    print(f"Tokens of whole answers, by the emulators: {given}\nThe same, by the proxy:                    {counted}")
    return [*crowd.faults, *backends.broken, *replicas.faults, *faults, *leaks(footprints)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=100_000)
    faults = soak(parser.parse_args().requests)
    print(*faults[:20], f"FAIL: {len(faults)} faults" if faults else "PASS", sep="\n")
    sys.exit(bool(faults))
