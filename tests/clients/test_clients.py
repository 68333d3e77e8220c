"""Real agents finish a tool loop through the proxy, whatever befalls it. Behind a round-robin, the same loop breaks."""

import itertools
import re
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from harness.providers.emulator import FaultScript
from harness.providers.server import Server
from tests.clients.backends import CALLS, Scripted
from tests.clients.programs import IN_NODE, IN_PYTHON, NOTE
from tests.proxy.world import proxy_file, running
from tests.support import free_port

PAGE = (Path(__file__).parents[2] / "docs/proxy.md").read_text()
CLIENTS = [
    pytest.param(name, program, id=f"{language}-{re.sub(r'[^A-Za-z]+', '-', name)}")
    for language, programs in (("python", IN_PYTHON), ("node", IN_NODE))
    for name, program in programs.items()
]
# A client gives up within two seconds, so the next proxy has done its imports before the first is killed.
_WAITING_PROXY = "import harness.proxy.server; from harness.cli import main; print(flush=True); input(); main()"


class Troubled(Scripted):
    """The first request meets a rate limit, the first result an outage, and the second the proxy's death."""

    def __init__(self, program, restart):
        super().__init__(program)
        self._restart = restart
        # The proxy asks twice, so the client itself sees the outage.
        self.troubles = {0: ["429"], 1: ["500", "500"], 2: ["silence"]}

    def meet(self, backend):
        if not self.troubles.get(self.served):
            return super().meet(backend)
        if (trouble := self.troubles[self.served].pop()) == "silence":
            self._restart()
        return backend, FaultScript(failures={backend: trouble}, retry_after=1)


class RoundRobin(Scripted):
    """As a balancer that knows nothing of conversations would have it."""

    order = itertools.cycle(("east", "west"))

    def meet(self, backend):
        return super().meet(next(self.order))


@pytest.mark.parametrize(("name", "make"), CLIENTS)
def test_it_finishes_through_the_proxy(tmp_path, place, name, make):
    def restart():
        first.kill()
        first.wait()
        print(file=second.stdin, flush=True)
        assert second.stdout.readline().startswith("Ready:")

    port = free_port()
    providers = Troubled(program := place.program(make, f"http://127.0.0.1:{port}"), restart)
    with ExitStack() as stack:
        server = stack.enter_context(closing(Server(lambda _: providers)))
        path = proxy_file(tmp_path, {one: {"url": server.url(one)} for one in ("east", "west")}, port=port)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        second = stack.enter_context(subprocess.Popen([sys.executable, "-c", _WAITING_PROXY, "proxy", path], **pipes))
        stack.callback(second.kill)
        first = stack.enter_context(running(path))
        second.stdout.readline()
        done = place.run(program)
    assert (done.returncode, "Done with" in done.stdout) == (0, True), done.stdout + done.stderr
    assert [entry.refusal or entry.lost for entry in providers.journal if entry.refusal or entry.lost] == []
    limited, *loop = providers.turns[:7]
    assert [entry.failure for entry in (limited, *loop)] == ["429", None, "500", "500", None, "silence", None]
    assert {entry.backend for entry in loop} == {"east", "west"} - {limited.backend}
    parts = loop[-1].history
    assert loop[-1].response.is_stream
    assert sum(part.kind == "reasoning" for part in parts) >= CALLS
    assert any(NOTE in part.text for part in parts if part.kind == "result")
    assert f"| {name} |" in PAGE


@pytest.mark.parametrize(("name", "make"), CLIENTS)
def test_a_round_robin_breaks_it(place, name, make):
    with closing(Server(lambda _: providers)) as server:
        providers = RoundRobin(program := place.program(make, server.url("east")))
        done = place.run(program)
    is_refused = any(entry.refusal for entry in providers.turns)
    assert is_refused or len({entry.backend for entry in providers.turns[: CALLS + 1]}) == 2
    result = "fails" if "Done with" not in done.stdout else "loses its reasoning" if is_refused else "changes its model"
    assert re.search(rf"^\| {name} \|.*\| {result} \|$", PAGE, re.MULTILINE), result
