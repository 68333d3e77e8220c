"""Starts a gateway file's command, and waits until the gateway listens."""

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

from harness.targets.protocol import TargetError

_LAST_LINES = 12
_KEPT_LINES = 40
_MAX_LINE = 64 * 1024
_KEEPER = Path(__file__).with_name("keeper.py")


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
    words = [word.replace("{python}", sys.executable) for word in command]
    # Debian keeps its servers where an ordinary user's PATH does not look.
    environment = os.environ | {"PATH": os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin"])}
    environment |= variables or {}
    said: deque[bytes] = deque(maxlen=_KEPT_LINES)
    with subprocess.Popen(
        [sys.executable, "-P", _KEEPER, *words],
        cwd=folder,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as keeper:
        stdin, stdout = keeper.stdin, keeper.stdout
        assert stdin
        assert stdout

        def listen() -> None:
            while line := stdout.readline(_MAX_LINE):
                said.append(line)

        def last_words(stops: bool = True) -> list[str]:
            if stops:
                stdin.close()
                keeper.wait()
                listener.join(1)
            return [line.decode(errors="replace").rstrip() for line in list(said)[-_LAST_LINES if stops else 0 :]]

        (listener := threading.Thread(target=listen, daemon=True)).start()
        try:
            deadline = time.monotonic() + timeout
            while not is_listening(address, timeout):
                if (status := keeper.poll()) is not None:
                    raise TargetError(f"{words[0]} exited with status {status}", tuple(last_words()))
                if time.monotonic() > deadline:
                    cause = f"nothing listens on the port {address[1]} after {timeout:g} s"
                    raise TargetError(cause, tuple(last_words()))
                time.sleep(0.05)
            yield last_words
        finally:
            last_words()
