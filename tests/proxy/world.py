"""The proxy on a loop in this process, or as a process of its own, before emulators or scripted backends."""

import json
import os
import subprocess
import sys
import time
from contextlib import AsyncExitStack, ExitStack, closing, contextmanager
from types import SimpleNamespace

import httpx
from aiohttp import web

from harness.policy import SQLiteStore
from harness.providers.apis import APIS, as_sent
from harness.providers.emulator import Providers
from harness.providers.events import events_in
from harness.providers.parts import Part
from harness.providers.server import Server
from harness.proxy.file import read_proxy
from harness.proxy.server import serving
from harness.proxy.telemetry import Telemetry
from tests.support import agent_request, heed_signals, write

CHAT, RESPONSES, MESSAGES, GEMINI = APIS
HELLO = {"model": "agent", "max_tokens": 9, "messages": [{"role": "user", "content": "Hello."}]}
ANSWER = {"choices": [{"message": {"role": "assistant", "content": "Hi."}, "finish_reason": "stop"}]}
WORD = b'data: {"choices":[{"delta":{"content":"word"}}]}\n\n'
LAST = b'data: {"choices":[{"delta":{},"finish_reason":"stop"}]}\n\ndata: [DONE]\n\n'


def proxy_file(folder, backends, **more):
    file = {"schema_version": "routing-harness-proxy.v1", "port": 0, "backends": backends, **more}
    return write(folder, json.dumps(file, indent=1), "proxy.yaml")


def soon(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return found


def backend_of(answer):
    assert answer.status_code == 200, answer.text
    return answer.headers["x-routing-backend"]


class World(ExitStack):
    def __init__(self, folder, **providers):
        super().__init__()
        self.folder, self.providers = folder, Providers({}, **providers)
        self.server = self.enter_context(closing(Server(lambda _: self.providers)))
        self.log, self.problems, self.seen = [], [], []

    def emulators(self, *names, **settings):
        return {name: {"url": self.server.url(name), **settings} for name in names or ("east", "west")}

    def scripted(self, name, answer=ANSWER, **settings):
        """`answer` is a body, a function that makes a response, or a coroutine function of the request."""

        async def handle(request):
            seen = {"path": request.raw_path, "headers": request.headers, "data": await request.content.read()}
            self.seen.append(SimpleNamespace(backend=name, method=request.method, **seen))
            if not callable(answer):
                return web.json_response(answer)
            return made if isinstance(made := answer(request), web.StreamResponse) else await made

        async def start():
            await (
                runner := web.ServerRunner(
                    web.Server(handle, handler_cancellation=True, max_field_size=2**16), shutdown_timeout=0.1
                )
            ).setup()
            await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
            return runner

        runner = self.server.wait_for(start())
        self.callback(lambda: self.server.wait_for(runner.cleanup()))
        return {name: {"url": f"http://127.0.0.1:{runner.addresses[0][1]}", **settings}}

    def proxy(self, backends, store=None, **more):
        """A client of it. The lines that it writes gather in `log` and `problems`."""
        path = proxy_file(self.folder, backends, **more)
        file = read_proxy(path, needs_keys=True)
        store = store or self.enter_context(closing(SQLiteStore(self.folder / "proxy.sqlite")))
        telemetry = Telemetry(self._take_line, self.problems.append)

        stack = AsyncExitStack()
        server = self.server.wait_for(stack.enter_async_context(serving(file, path, store, telemetry)))
        self.last_server = server
        self.callback(lambda: self.server.wait_for(stack.aclose()))
        self.callback(lambda: self.server.wait_for(server.stop()))
        return self.enter_context(client_of(server.url))

    def reload(self, backends, **more):
        """Of the proxy that was made last. Returns what it says to that."""
        proxy_file(self.folder, backends, **more)
        self.server.wait_for(self.last_server.reload())
        return self.problems[-1].decode()

    def _take_line(self, line):
        self.log.append(json.loads(line))
        return True

    def asked(self):
        return [entry.backend for entry in self.providers.take_journal()]


def client_of(url):
    return httpx.Client(base_url=url, trust_env=False, verify=False, timeout=60, limits=httpx.Limits())


@contextmanager
def running(path, **environment):
    """The command itself, once it is ready. Its `url` is set."""
    command = [sys.executable, "-m", "harness", "proxy", path]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | environment, preexec_fn=heed_signals, **pipes) as process:
        try:
            ready = process.stdout.readline()
            assert ready.startswith("Ready: "), process.stderr.read()
            process.url = ready.split()[1].rstrip(",")
            yield process
        finally:
            process.kill()


class Agent:
    """Runs a tool whenever it is told to."""

    def __init__(self, api, task="Read it.", *, model="agent", stream=False, headers=None):
        self.api, self.model, self.stream, self.headers = api, model, stream, headers or {}
        self.history = APIS[api].render([Part("user", task)])

    def request(self, **headers):
        body = agent_request(self.api, self.history, self.model, stream=self.stream)
        path, own, body = as_sent(self.api, body, self.model, "clients-own-key", stream=self.stream)
        return {"url": path, "json": body, "headers": own | self.headers | headers}

    def ask(self, client, to=None):
        response = client.post(**self.request(**({"x-routing-proposal": to} if to else {})))
        if response.status_code == 200:
            self.hear(response.content)
        return response

    def hear(self, data):
        speech = APIS[self.api]
        whole = speech.assemble(events_in(data)) if self.stream else json.loads(data)
        self.history += speech.returned(whole)
        calls = [part for part in speech.read(speech.request(speech.returned(whole), "")) if part.kind == "call"]
        results = [Part("result", "ok", call.id, at="read") for call in calls]
        self.history += speech.render(results or [Part("user", "Go on.")])
        self.is_in_loop = bool(calls)
