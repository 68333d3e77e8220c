"""Lines that a thread writes, so that a full pipe or a slow disk stops no stream."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

_MAX_WAITING_BYTES = 64 * 1024 * 1024
_GATHER_SECONDS = 0.02
_LAST_LINES_SECONDS = 2


class Log:
    def __init__(self, write: Callable[[list[bytes]], None]) -> None:
        """`write` may block, and must not raise. Each line that it is given has its end."""
        self._write = write
        self._is_closed = False
        self._lines: list[bytes] = []
        self._size = 0
        self._changed = threading.Condition()
        self._writer = threading.Thread(target=self._keep_writing, daemon=True)
        self._writer.start()

    def add(self, line: bytes) -> bool:
        """Returns False, and loses the line, if too much is waiting."""
        with self._changed:
            if self._size > _MAX_WAITING_BYTES:
                return False
            self._lines.append(line + b"\n")
            self._size += len(line)
            self._changed.notify()
        return True

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify()
        self._writer.join(_LAST_LINES_SECONDS)

    def _keep_writing(self) -> None:
        while lines := self._take():
            self._write(lines)
            del lines
            time.sleep(_GATHER_SECONDS)

    def _take(self) -> list[bytes]:
        with self._changed:
            self._changed.wait_for(lambda: self._lines or self._is_closed)
            lines = self._lines
            self._lines = []
            self._size = 0
        return lines


def log_to(descriptor: int) -> Log:
    def write(lines: list[bytes]) -> None:
        with suppress(OSError), open(descriptor, "wb", closefd=False) as stream:
            stream.writelines(lines)

    return Log(write)
