"""Speaks the JSON Lines protocol for a Python target."""

import os
import traceback
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import BinaryIO

import msgspec

from harness.targets._messages import VERSION, Call, Hello, Ready, Reply, Reset, Tell, Trouble, Welcome
from harness.targets._protocol import Target, TargetError


def claim_stdout() -> BinaryIO:
    """The real stdout. From here on, whatever a target prints goes to stderr, and cannot be taken for a reply."""
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return output


def serve(build: Callable[[], Target], lines: Iterable[bytes], output: BinaryIO) -> bool:
    """Until the input ends or there is an error. Returns whether all went well."""
    decoder: msgspec.json.Decoder[Call] = msgspec.json.Decoder(Call)
    with ExitStack() as cleanup:
        session = _Session(build, cleanup)
        for number, line in enumerate(lines):
            failed, call = False, None
            try:
                call = decoder.decode(line)
                reply = msgspec.json.encode(session.reply(call))
            except Exception as error:
                message = _described(error) if call else f"line {number + 1} is not {VERSION}: {error}"
                failed, reply = True, msgspec.json.encode(Trouble(id=call.id if call else number, message=message))
            output.write(reply + b"\n")
            output.flush()
            if failed:
                return False
    return True


class _Session:
    def __init__(self, build: Callable[[], Target], cleanup: ExitStack) -> None:
        self._build = build
        self._cleanup = cleanup
        self._target: Target | None = None
        self._is_reset = False

    def reply(self, call: Call) -> Reply:
        if isinstance(call, Hello):
            self._target = self._target or self._cleanup.enter_context(closing(self._build()))
            return Welcome(id=call.id, protocol=VERSION, capabilities=self._target.capabilities)
        if self._target is None:
            raise TargetError("hello must come first")
        if isinstance(call, Reset):
            self._target.reset(call.setup)
            self._is_reset = True
            return Ready(id=call.id)
        if not self._is_reset:
            raise TargetError("reset must come before an event")
        return Tell(id=call.id, answer=self._target.handle(call.event))  # type: ignore[arg-type]


def _described(error: Exception) -> str:
    if isinstance(error, TargetError):
        return str(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    text = f"{type(error).__name__}: {error} ({Path(frame.filename).name}:{frame.lineno})"
    return text.encode(errors="backslashreplace").decode()
