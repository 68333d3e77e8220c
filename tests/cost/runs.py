"""Traces that can be worked out on paper, and a gateway that routes as a test says."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from tests.support import cli, free_port, write

_open = build_opener(ProxyHandler({})).open


def request(t, blocks, *, extra=0, out=10, result=False, **more):
    """A block has 100 tokens. `blocks` is their number, or their ids."""
    ids = list(range(blocks)) if isinstance(blocks, int) else blocks
    kind = "tool_result" if result else "text"
    return {"t": t, "in": 100 * len(ids) + extra, "out": out, "hash_ids": ids, "input_types": [kind], **more}


def trace(*requests):
    return json.dumps({"block_size": 100, "requests": list(requests)}, indent=1)


LOOP = trace(request(0, 10), request(10, 12, result=True), request(20, 15, result=True, type="s"))
"""On one backend: 1,500 tokens are written at 1.25, 2,200 read at 0.1, and 30 answered at 5. That is 2,245."""


def cost(folder, *arguments):
    """The result of the command, and its report."""
    report = folder / "out/cost.json"
    result = cli("cost", *arguments, "--report", report)
    return result, json.loads(report.read_bytes()) if report.exists() else None


def priced(folder, text, *arguments, name="trace.json"):
    result, report = cost(folder, write(folder, text, name), *arguments)
    assert result.exit_code == 0, result.output
    return report


def in_turn(*names):
    numbers = count()
    return lambda _: [names[next(numbers) % len(names)]]


@contextmanager
def gateway(folder, choose, *, api="anthropic-messages", **backends):
    """Gives the options that name it. `choose` returns the backends to ask, or a status. It may edit what it sees."""
    backends = {name: {"port": free_port(), **more} for name, more in (backends or {"a": {}, "b": {}}).items()}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            chosen = choose(self)
            answers = [(chosen, b"{}")] if isinstance(chosen, int) else list(map(self.ask, chosen))
            status, data = answers[0]
            self.send_response(status)
            self.send_header("content-length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def ask(self, name, body=None):
            url = f"http://127.0.0.1:{backends[name]['port']}{self.path}"
            try:
                with _open(Request(url, json.dumps(body or self.body).encode())) as response:
                    return response.status, response.read()
            except HTTPError as error:
                return error.code, error.read()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        file = {
            "schema_version": "routing-harness-gateway.v1",
            "url": f"http://127.0.0.1:{server.server_port}",
            "model": "agent",
            "apis": [api],
            "headers": {"x-session-id": "{session}", "x-agent-id": "{agent}"},
            "backends": backends,
        }
        try:
            yield "--target", f"gateway:{write(folder, json.dumps(file), 'gateway.yaml')}"
        finally:
            server.shutdown()
