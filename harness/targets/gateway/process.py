"""Runs a user's command under the keeper: a gateway, which must come to listen, or a task of `measure`."""

import os
import socket
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from harness.targets.protocol import TargetError

_LAST_LINES = 12
_KEPT_LINES = 40
_MAX_LINE = 64 * 1024
_KEEPER = Path(__file__).with_name("keeper.py")


class Kept:
    """A command that runs. `kept` makes one."""

    def __init__(self, keeper: subprocess.Popen[bytes]) -> None:
        self._keeper = keeper
        self._said: deque[bytes] = deque(maxlen=_KEPT_LINES)
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def status(self) -> int | None:
        """It is None until the command and all that it started have ended."""
        return self._keeper.poll()

    def last_words(self, stops: bool = True) -> list[str]:
        """The last lines that the command wrote. It is stopped first if this is told to."""
        if stops:
            assert self._keeper.stdin
            self._keeper.stdin.close()
            self._keeper.wait()
            self._listener.join(1)
        return [line.decode(errors="replace").rstrip() for line in list(self._said)[-_LAST_LINES if stops else 0 :]]

    def why_it_never_ran(self) -> str:
        """Of a task that has ended. It is empty if the command was started, whatever its status."""
        assert self._keeper.stderr
        return self._keeper.stderr.read().decode(errors="replace").strip() if self.status() else ""

    def _listen(self) -> None:
        assert self._keeper.stdout
        while line := self._keeper.stdout.readline(_MAX_LINE):
            self._said.append(line)


@contextmanager
def kept(
    kind: Literal["server", "task"], words: Sequence[str], folder: Path, environment: Mapping[str, str]
) -> Iterator[Kept]:
    """Nothing that the command has started outlives the block."""
    with subprocess.Popen(
        [sys.executable, "-P", _KEEPER, kind, *words],
        cwd=folder,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE if kind == "task" else subprocess.STDOUT,
        start_new_session=True,
    ) as keeper:
        process = Kept(keeper)
        try:
            yield process
        finally:
            process.last_words()


def with_our_python(command: Sequence[str]) -> list[str]:
    return [word.replace("{python}", sys.executable) for word in command]


def is_listening(address: tuple[str, int], timeout: float) -> bool:
    try:
        socket.create_connection(address, timeout).close()
    except OSError:
        return False
    return True


@contextmanager
def started(
    command: Sequence[str],
    folder: Path,
    address: tuple[str, int],
    timeout: float,
    variables: Mapping[str, str] | None = None,
) -> Iterator[Callable[[bool], list[str]]]:
    """Gives a function for the last lines that the command wrote, which stops it first if it is told to."""
    if is_listening(address, timeout):
        raise TargetError(f"the port {address[1]} is in use: stop what listens there, or leave `start` out")
    words = with_our_python(command)
    # Debian keeps its servers where an ordinary user's PATH does not look.
    environment = os.environ | {"PATH": os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin"])}
    environment |= variables or {}
    with kept("server", words, folder, environment) as server:
        deadline = time.monotonic() + timeout
        while not is_listening(address, timeout):
            if (status := server.status()) is not None:
                raise TargetError(f"{words[0]} exited with status {status}", tuple(server.last_words()))
            if time.monotonic() > deadline:
                cause = f"nothing listens on the port {address[1]} after {timeout:g} s"
                raise TargetError(cause, tuple(server.last_words()))
            time.sleep(0.05)
        yield server.last_words
