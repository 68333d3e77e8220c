"""Promises that the manual makes about the gate's commands."""

import select
import shlex
import socket
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import HEADER, free_port, run, write

CHAT = f"{HEADER}scenarios: [{{id: chat, apis: [openai-chat], shows: relaying, steps: [{{id: ask, says: Hello.}}]}}]\n"


@contextmanager
def redirecting_to(port):
    """A gateway that answers every request with a redirect. Gives its own port."""

    class Redirects(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.send_response(307)
            self.send_header("location", f"http://127.0.0.1:{port}{self.path}")
            self.send_header("content-length", "0")
            self.end_headers()

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Redirects) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def test_the_gate_does_not_follow_a_gateway_s_redirect(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as elsewhere, redirecting_to(elsewhere.getsockname()[1]) as port:
        gateway = (
            f"{{schema_version: routing-harness-gateway.v1, url: 'http://127.0.0.1:{port}', model: agent, "
            f"apis: [openai-chat], backends: {{east: {{port: {free_port()}}}}}}}"
        )
        target = f"gateway:{write(tmp_path, gateway, 'gateway.yaml')}"
        result, report = run(write(tmp_path, CHAT), tmp_path, "--target", target, "--timeout", "2")
        assert select.select([elsewhere], [], [], 0)[0] == []
    assert result.exit_code == 1, result.output
    assert report["rows"][0]["causes"] == ["rejects-valid-request 307"]


def test_no_file_shows_a_target_s_command_line(tmp_path):
    corpus = write(tmp_path, CHAT.replace("says: Hello.", "says: Hello., expected: {rejected: true}"))
    command = shlex.join([sys.executable, "-X", "made-up-key", "-m", "harness", "serve"])
    options = [word for name in ("junit", "markdown", "html") for word in (f"--{name}", tmp_path / name)]
    result, _ = run(corpus, tmp_path, "--target", f"exec:{command}", *options)
    assert result.exit_code == 1, result.output
    assert [path.name for path in tmp_path.iterdir() if "made-up-key" in path.read_text()] == []
    assert "exec:COMMAND" in (tmp_path / "markdown").read_text()
