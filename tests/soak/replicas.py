"""Two replicas of the proxy, and an operator who keeps changing their files."""

import asyncio
import json
import signal
from collections import Counter
from itertools import count
from queue import SimpleQueue
from threading import Thread

import psutil
from prometheus_client.parser import text_string_to_metric_families

from tests.proxy.world import client_of, proxy_file, running
from tests.soak.agents import MAX_BODY_MIB
from tests.soak.backends import DRAINED
from tests.support import write

PRICES = {"prompt": 3, "cached_input": 0.3, "output": 15}
_RELOAD_SECONDS = 2


class Replicas:
    def __init__(self, stack, folder, urls, store):
        self._folder, self._urls, self._store = folder, urls, store
        self.backends = list(urls)
        self.counts, self.log, self.faults = Counter(), [], []
        self._generation, self._said = 0, SimpleQueue()
        path = self._write(0)
        self._processes = [stack.enter_context(running(path)) for _ in range(2)]
        self.urls = [process.url for process in self._processes]
        for process in self._processes:
            Thread(target=_drain, args=(process.stdout, self.log.append), daemon=True).start()
            Thread(target=_drain, args=(process.stderr, self._hear), daemon=True).start()

    def key_of(self, client):
        return _key(client, self._generation)

    async def keep_reloading(self):
        """Each good file rotates the clients' keys, and drains a backend or takes it back. Every fifth is bad."""
        for number in count(1):
            await asyncio.sleep(_RELOAD_SECONDS)
            is_bad = number % 5 == 0
            path = self._write(self._generation + 1)
            if is_bad:
                path.write_text(path.read_text().replace("backends", "backend"))
            for process in self._processes:
                process.send_signal(signal.SIGHUP)
                if ("was not reloaded" in (said := await asyncio.to_thread(self._said.get, timeout=60))) != is_bad:
                    self.faults.append(said)
            self._generation += not is_bad
            self.counts["refused reloads" if is_bad else "reloads"] += 1

    def footprints(self):
        """Each replica's memory in MiB, and its open files and sockets."""
        processes = [psutil.Process(process.pid) for process in self._processes]
        return [(process.memory_info().rss >> 20, process.num_fds()) for process in processes]

    def samples(self, name):
        for url in self.urls:
            with client_of(url) as client:
                families = text_string_to_metric_families(client.get("/metrics").text)
            yield from (sample for family in families for sample in family.samples if sample.name == name)

    def lines(self):
        return map(json.loads, self.log)

    def _hear(self, line):
        if "reloaded" in line:
            self._said.put(line)
        elif "internal" in line or "Traceback" in line:
            self.faults.append(line)

    def _write(self, generation):
        clients = {client: {"key_file": []} for client in ("team-a", "team-b")}
        for client, settings in clients.items():
            # A request may still be on its way with one of the keys before.
            for age in range(3):
                settings["key_file"].append(write(self._folder, _key(client, generation - age), f"{client}-{age}").name)
        backends = {name: {"url": url, "prices": PRICES} for name, url in self._urls.items()}
        backends[DRAINED]["weight"] = 1 - generation % 2
        return proxy_file(self._folder, backends, clients=clients, store=self._store, max_body_mib=MAX_BODY_MIB)


def _key(client, generation):
    return f"made-up-key-{generation}-of-{client}"


def _drain(pipe, take):
    for line in pipe:
        take(line)
