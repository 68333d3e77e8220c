"""Runs the proxy on a copy of its file, as the gateway of one lane at a time."""

import socket
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NoReturn

import msgspec
from msgspec.structs import replace

from harness.providers.emulator import Providers
from harness.targets.events import Event
from harness.targets.gateway.target import Gateway, capabilities_of, shown_name
from harness.targets.http import require_http, start_server
from harness.targets.process import import_path
from harness.targets.protocol import Setup, TargetError
from harness.targets.proxy.plan import Lane, Plan
from harness.targets.proxy.stand_in import key_of_client, stand_in_for, with_equal_weights

_HOST = "127.0.0.1"
_COPY = "proxy.yaml"


def plan_of(path: Path, model: str = "") -> Plan:
    """The proxy's modules take 30 ms to import, which no other target should pay."""
    from harness.targets.proxy.lanes import read_plan

    return read_plan(path, model)


class Proxy:
    def __init__(self, path: Path, timeout: float) -> None:
        require_http("prometheus_client", "psutil")
        self.plan = plan_of(path)
        self._timeout = timeout
        self.name = shown_name(path)
        ran = f"the proxy on {self.name}, over HTTP, before emulated backends; no model is called"
        apis = tuple(dict.fromkeys(api for lane in self.plan.lanes for api in lane.apis))
        capabilities = capabilities_of(replace(self.plan.lanes[0], apis=apis), "")
        self.capabilities = replace(capabilities, evidence=". ".join([ran, *self.plan.lines()]))
        self._cleanup = ExitStack()

    def start(self, lane: Lane, *, keeps_weights: bool = False) -> Gateway:
        """Stops the lane before it, so that a file with many costs no more memory than one."""
        self.close()
        folder = Path(self._cleanup.enter_context(TemporaryDirectory(prefix="routing-harness-")))
        # The other backends answer too. No trial has issued their answers, so a request that strays there fails.
        strays = Providers({}, journal=0)
        outside = self._cleanup.enter_context(closing(start_server(lambda _: strays)))
        urls = {name: outside.url(name) for name in self.plan.written["backends"] if name not in lane.backends}
        port, *others = _free_ports(1 + len(lane.backends))
        backends = {name: replace(backend, port=others.pop()) for name, backend in lane.backends.items()}
        urls |= {name: f"http://{_HOST}:{backend.port}" for name, backend in backends.items()}
        written = self.plan.written if keeps_weights else with_equal_weights(self.plan.written)
        copy, environment = stand_in_for(written, port, urls)
        (folder / _COPY).write_bytes(msgspec.json.encode(copy))
        start = ("{python}", "-P", "-m", "harness", "proxy", _COPY)
        file = replace(lane, url=f"http://{_HOST}:{port}", backends=backends, start=start)
        environment["PYTHONPATH"] = import_path()
        gateway = Gateway(file, folder / _COPY, self._timeout, key_of_client(lane.client), environment)
        return self._cleanup.enter_context(closing(gateway))

    def reset(self, setup: Setup) -> None:
        """There is nothing to forget, since no id is used twice."""

    def handle(self, event: Event) -> NoReturn:
        raise TargetError("a proxy plays only live scenarios")

    def close(self) -> None:
        self._cleanup.close()


def _free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        return [held.enter_context(socket.create_server((_HOST, 0))).getsockname()[1] for _ in range(count)]
