"""Appends each exchange with a backend to a file, as a record that `import` reads. It never fails a request."""

import asyncio
import os
import stat
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from harness.policy import Reply, credentials_in
from harness.proxy.call import Outcome
from harness.proxy.encoding import parsed_object, to_json
from harness.proxy.hiding import Hiding, without_secrets
from harness.proxy.log import Log
from harness.proxy.platforms import Inner
from harness.support.credentials import holds_credential, redacted

_OPENING = b'{"'
_MAX_ANSWER_BYTES = 32 * 1024 * 1024
_HISTORY = ("messages", "input", "contents")
_MAX_DEPTH = 8
_NO_ANSWER = 502
_CLIENT_LEFT = 499


class CaptureFile:
    """It outlasts reloads. The file is opened for each write, so it may be moved away at any time."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell
        self.is_on = False
        self._path = Path()
        self._max_bytes = 0
        self._full_at: int | None = None
        """Its size when a record did not fit. A smaller one must not follow, and hide the gap."""
        self._has_told = False
        self._log = Log(self._write)

    def use(self, path: Path | None, max_mib: int) -> None:
        """Without a path, only the records that have begun are still written."""
        self.is_on = path is not None
        if path:
            self._path = path
            self._max_bytes = max_mib << 20
            self._full_at = None
            self._has_told = False

    def add(self, line: bytes) -> None:
        if not self._log.add(line):
            self._report("its disk is too slow")

    def close(self) -> None:
        self._log.close()

    def _write(self, lines: list[bytes]) -> None:
        try:
            self._append(lines)
        except OSError as error:
            self._report(error.strerror or str(error))

    def _append(self, lines: list[bytes]) -> None:
        with open(self._path, "a+b", buffering=0, opener=partial(os.open, mode=0o600)) as file:
            descriptor = file.fileno()
            found = os.fstat(descriptor)
            if not (stat.S_ISREG(found.st_mode) and _OPENING.startswith(os.pread(descriptor, len(_OPENING), 0))):
                raise OSError("something else is there already")
            os.fchmod(descriptor, 0o600)
            size = found.st_size
            if size and os.pread(descriptor, 1, size - 1) != b"\n":
                lines[0] = b"\n" + lines[0]  # A full disk has cut the last record short.
            for line in lines:
                if size == self._full_at or size + len(line) > self._max_bytes:
                    self._full_at = size or None
                    raise OSError(f"the next record would take it past its limit of {self._max_bytes >> 20} MiB")
                if file.write(line) != len(line):
                    raise OSError("its disk is full")
                size += len(line)

    def _report(self, cause: str) -> None:
        if not self._has_told:
            self._has_told = True
            self._tell(f"the capture {self._path} cannot be written: {cause}")


class Record:
    """One attempt, as its backend is sent it."""

    def __init__(self, file: CaptureFile, inner: Inner, outcome: Outcome, hiding: Hiding) -> None:
        self._file = file
        self._hiding = hiding
        self._secrets = list(credentials_in(inner.call.headers).values())
        self._answer = bytearray()
        history = {name: inner.body[name] for name in _HISTORY if name in inner.body}
        settings = {name: value for name, value in inner.body.items() if name not in history}
        self._start = to_json(
            {
                "time": time.time(),
                "id": outcome.id,
                "client": outcome.client,
                "conversation": outcome.receipt.conversation,
                "api": inner.call.api,
                "url": inner.call.path.string,
                "model": outcome.backend,
                "headers": {name: redacted(value) for name, value in inner.headers.items()},
                "request": self._without_credentials(settings, "", _MAX_DEPTH) | history,
            }
        )

    async def of(self, sending: Awaitable[Reply]) -> Reply:
        """The same reply. A stream is written when it is closed."""
        try:
            reply = await sending
        except BaseException as error:
            self._end(_CLIENT_LEFT if isinstance(error, asyncio.CancelledError) else _NO_ANSWER)
            raise
        if isinstance(reply.body, bytes):
            self._answer += reply.body
            self._end(reply.status)
            return reply
        return replace(reply, body=self._kept(reply), close=partial(self._close, reply))

    async def _kept(self, reply: Reply) -> AsyncIterator[bytes]:
        async for piece in reply.body:
            if len(self._answer) < _MAX_ANSWER_BYTES:
                self._answer += piece
            yield piece

    async def _close(self, reply: Reply) -> None:
        self._end(reply.status)
        if isinstance(reply.body, AsyncGenerator):
            await reply.body.aclose()
        if reply.close:
            reply.close()

    def _end(self, status: int) -> None:
        hide = self._hiding.in_an_error if status >= 400 else self._hiding.in_an_answer
        answer = without_secrets(hide(bytes(self._answer)), self._secrets)
        try:
            end = to_json({"status": status, "response": parsed_object(answer) or answer.decode(errors="replace")})
        except RecursionError:
            end = to_json({"status": status})
        self._file.add(b"%b,%b" % (self._start[:-1], end[1:]))

    def _without_credentials(self, node: Any, parent: str, depth: int) -> Any:
        """A request's settings may hold some, as for an MCP server, and its answer may repeat them."""
        if isinstance(node, str):
            return redacted(node)
        if isinstance(node, list) and depth:
            return [self._without_credentials(one, parent, depth - 1) for one in node]
        if not (isinstance(node, dict) and depth):
            return node
        gone = {name for name in node if holds_credential(node, name, parent)}
        for name in gone:
            self._secrets += _texts_in(node[name], depth)
        return {name: self._without_credentials(node[name], name, depth - 1) for name in node if name not in gone}


def _texts_in(node: object, depth: int) -> list[str]:
    if isinstance(node, dict | list) and depth:
        return [
            text for one in (node.values() if isinstance(node, dict) else node) for text in _texts_in(one, depth - 1)
        ]
    return [node] if isinstance(node, str) else []
