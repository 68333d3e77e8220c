"""A child process that reads and writes lines, and that cannot hang, flood or outlive the harness's run."""

import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from harness.support.text import quoted
from harness.targets.protocol import TargetError

_MAX_LINE = 32 * 1024 * 1024
_STDERR_BYTES = 2000
_STDERR_LINES = 12
_GRACE_SECONDS = 2
_POLL_SECONDS = 0.25


class LineProcess:
    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        try:
            # In a session of its own, so that whatever it starts can be ended with it.
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env={**os.environ, **environment},
                start_new_session=True,
            )
        except OSError as error:
            raise TargetError(f"cannot run {command[0]}: {error.strerror}") from None
        self._stderr = b""
        self._ended = False
        self._lines: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        # Either end of a pipe can block for ever, so only these threads touch them.
        self._stderr_thread = threading.Thread(target=self._keep_stderr, daemon=True)
        self._exchange_thread = threading.Thread(target=self._exchange_lines, daemon=True)
        self._stderr_thread.start()
        self._exchange_thread.start()

    def exchange(self, line: bytes, timeout: float) -> bytes:
        """An interruption ends the process too, and is raised again with the last lines of stderr as notes."""
        try:
            self._lines.put(line)
            reply = self._reply(timeout)
        except KeyboardInterrupt as interruption:
            for note in self._kill_and_read_stderr():
                interruption.add_note(note)
            raise
        if len(reply) > _MAX_LINE:
            raise self.failure(f"it wrote a line of more than {_MAX_LINE >> 20} MiB")
        if not reply:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_GRACE_SECONDS)
            status = self._process.poll()
            raise self.failure("it closed its output" if status is None else _ending(status))
        return reply

    def failure(self, cause: str) -> TargetError:
        """Ends the process, and gives the error with the last of its stderr."""
        return TargetError(cause, self._kill_and_read_stderr())

    def close(self) -> None:
        """Closes the process's input, so that it exits. Raises TargetError if it crashes, or writes an extra line."""
        if self._ended:
            return
        try:
            self._lines.put(None)
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_GRACE_SECONDS)
            status = self._process.poll()
        finally:
            self.kill()
        self._exchange_thread.join(_GRACE_SECONDS)
        if not self._replies.empty() and (extra := self._replies.get()):
            raise self.failure(f"it wrote {excerpt(extra)}, which nothing asked for")
        if status:
            raise self.failure(_ending(status))

    def kill(self) -> None:
        if self._ended:
            return
        if hasattr(os, "killpg"):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.wait()
        self._lines.put(None)
        self._ended = True

    def _reply(self, timeout: float) -> bytes:
        """Watches the process as well as the pipe, which a child of its own may keep open."""
        deadline = time.monotonic() + timeout
        while (left := deadline - time.monotonic()) > 0:
            status = self._process.poll()
            with suppress(queue.Empty):
                return self._replies.get(timeout=min(left, _POLL_SECONDS))
            if status is not None:
                raise self.failure(_ending(status))
        raise self.failure(f"no answer within {timeout:g} s")

    def _kill_and_read_stderr(self) -> tuple[str, ...]:
        self.kill()
        self._stderr_thread.join(_GRACE_SECONDS)
        return tuple(self._stderr.decode(errors="replace").splitlines()[-_STDERR_LINES:])

    def _exchange_lines(self) -> None:
        stdin = self._process.stdin
        stdout = self._process.stdout
        assert stdin
        assert stdout
        with stdout:
            for line in iter(self._lines.get, None):
                # If it has died, what it wrote and how it ended say more than the broken pipe.
                with suppress(OSError):
                    stdin.write(line + b"\n")
                    stdin.flush()
                self._replies.put(stdout.readline(_MAX_LINE + 1))
            with suppress(OSError):
                stdin.close()
            self._replies.put(stdout.readline(_MAX_LINE))

    def _keep_stderr(self) -> None:
        assert self._process.stderr
        with self._process.stderr as stderr:
            while chunk := os.read(stderr.fileno(), 1 << 16):
                self._stderr = (self._stderr + chunk)[-_STDERR_BYTES:]


def import_path() -> str:
    """For a child interpreter's PYTHONPATH, so that it imports what this one does."""
    return os.pathsep.join(os.path.abspath(entry) for entry in sys.path)  # noqa: PTH100 - symlinks must stay


def excerpt(line: bytes) -> str:
    return quoted(line[:400].decode(errors="replace").rstrip())


def _ending(status: int) -> str:
    return f"it was ended by signal {-status}" if status < 0 else f"it exited with status {status}"
