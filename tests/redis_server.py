"""A real Redis or Valkey server on a loopback port of its own."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

PATIENCE_SECONDS = 60


def _program():
    return shutil.which("redis-server") or shutil.which("valkey-server")


def why_unavailable():
    if not _program():
        return "neither redis-server nor valkey-server is on PATH"
    return "" if find_spec("redis") else "the redis package is not installed"


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class RedisServer:
    """Runs inside a `with` block. What it has acknowledged survives `kill`, unless `keep_data` is off."""

    def __init__(self, *options, keep_data=True):
        self._options = ["--save", "", "--appendonly", "yes" if keep_data else "no", "--appendfsync", "no", *options]

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory()
        # Another process can take the port between the probe and the start.
        for attempts_left in (2, 1, 0):
            self.port = _free_port()
            try:
                self.start()
                break
            except RuntimeError:
                if not attempts_left:
                    raise
        self.url = f"redis://127.0.0.1:{self.port}"
        # For tests that are not about time-outs, so that a busy machine cannot fail them.
        self.patient_url = f"{self.url}?socket_timeout={PATIENCE_SECONDS}&socket_connect_timeout={PATIENCE_SECONDS}"
        return self

    def __exit__(self, *_):
        self.kill()
        self._folder.cleanup()

    def start(self):
        log = Path(self._folder.name, "log")
        command = [_program(), "--bind", "127.0.0.1", "--port", str(self.port), "--dir", log.parent, *self._options]
        with log.open("w") as output:
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        deadline = time.monotonic() + PATIENCE_SECONDS
        try:
            while "Ready to accept connections" not in log.read_text():
                if self._process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"the server did not start:\n{log.read_text()}")
                time.sleep(0.01)
        except BaseException:
            self.kill()
            raise

    def kill(self):
        self._process.kill()
        self._process.wait()

    @contextmanager
    def killed(self):
        self.kill()
        yield
        self.start()

    @contextmanager
    def frozen(self):
        """The port stays open, and nothing answers. In the end it thaws by itself, so that a hang fails its test."""
        self._process.send_signal(signal.SIGSTOP)
        os.waitpid(self._process.pid, os.WUNTRACED)
        thaw = threading.Timer(PATIENCE_SECONDS, self._process.send_signal, [signal.SIGCONT])
        thaw.start()
        try:
            yield
        finally:
            thaw.cancel()
            self._process.send_signal(signal.SIGCONT)

    def client(self, **options):
        import redis

        return redis.Redis.from_url(self.patient_url, **options)
