"""A child process that is spoken to in lines, and that cannot hang, flood or outlive the harness's run."""

import os
import queue
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress

from harness.targets._protocol import TargetError

_LONGEST_LINE = 32 * 1024 * 1024
_STDERR_BYTES = 2000
_STDERR_LINES = 12
_GRACE_SECONDS = 2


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
        self._listener = threading.Thread(target=self._keep_stderr, daemon=True)
        self._listener.start()
        threading.Thread(target=self._converse, daemon=True).start()

    def exchange(self, line: bytes, timeout: float) -> bytes:
        self._lines.put(line)
        try:
            reply = self._replies.get(timeout=timeout)
        except queue.Empty:
            status = self._process.poll()
            raise self.failure(f"no answer within {timeout:g} s" if status is None else _ending(status)) from None
        if len(reply) > _LONGEST_LINE:
            raise self.failure(f"it wrote a line of more than {_LONGEST_LINE >> 20} MiB")
        if not reply:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_GRACE_SECONDS)
            status = self._process.poll()
            raise self.failure("it closed its output" if status is None else _ending(status))
        return reply

    def failure(self, cause: str) -> TargetError:
        """Ends the process, and gives the error with the last of its stderr."""
        self._kill()
        self._listener.join(_GRACE_SECONDS)
        return TargetError(cause, tuple(self._stderr.decode(errors="replace").splitlines()[-_STDERR_LINES:]))

    def close(self) -> None:
        """The end of its input asks it to leave."""
        try:
            self._lines.put(None)
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_GRACE_SECONDS)
        finally:
            self._kill()

    def _kill(self) -> None:
        if self._ended:
            return
        self._ended = True
        if hasattr(os, "killpg"):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.wait()
        self._lines.put(None)

    def _converse(self) -> None:
        stdin, stdout = self._process.stdin, self._process.stdout
        assert stdin
        assert stdout
        with stdout:
            for line in iter(self._lines.get, None):
                # If it has died, what it wrote and how it ended say more than the broken pipe.
                with suppress(OSError):
                    stdin.write(line + b"\n")
                    stdin.flush()
                self._replies.put(stdout.readline(_LONGEST_LINE + 1))
            with suppress(OSError):
                stdin.close()
            self._process.wait()

    def _keep_stderr(self) -> None:
        assert self._process.stderr
        with self._process.stderr as stderr:
            while chunk := os.read(stderr.fileno(), 1 << 16):
                self._stderr = (self._stderr + chunk)[-_STDERR_BYTES:]


def _ending(status: int) -> str:
    return f"it was ended by signal {-status}" if status < 0 else f"it exited with status {status}"
