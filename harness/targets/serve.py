"""Speaks the JSON Lines protocol for a Python target."""

import os
import sys
import traceback
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from typing import BinaryIO, TypeVar, get_args

import msgspec
from msgspec.structs import replace

from harness.targets.events import AnyAnswer, Attempt, BackendReply
from harness.targets.lines import (
    VERSION,
    AnswerLine,
    AttemptLine,
    BackendLine,
    Call,
    CapabilitiesLine,
    ErrorLine,
    EventLine,
    HelloLine,
    ReadyLine,
    Reply,
    ResetLine,
    ResponseLine,
)
from harness.targets.protocol import Backends, Capabilities, Target, TargetError, connect, tell

StructT = TypeVar("StructT", bound=msgspec.Struct)

_ANSWERS = {answer.__struct_config__.tag: answer for answer in get_args(AnyAnswer)}


def claim_stdin() -> BinaryIO:
    """The real stdin. From here on, a target that reads finds nothing, and cannot swallow a call."""
    lines = os.fdopen(os.dup(0), "rb")
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return lines


def claim_stdout() -> BinaryIO:
    """The real stdout. From here on, whatever a target prints goes to stderr, and cannot be taken for a reply."""
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.stdout = sys.stderr  # Stderr is line-buffered, so a crash or a hang loses no whole line.
    return output


def serve(build: Callable[[], Target], lines: Iterable[bytes], output: BinaryIO) -> bool:
    """Answers lines until the input ends or there is an error. Returns whether all went well."""
    decoder: msgspec.json.Decoder[Call] = msgspec.json.Decoder(Call)
    numbered = enumerate(lines)
    call = None

    def backends(attempt: Attempt) -> BackendReply:
        output.write(msgspec.json.encode(AttemptLine(id=call.id if call else 0, attempt=attempt)) + b"\n")
        output.flush()
        return msgspec.json.decode(next(numbered)[1], type=BackendLine).reply

    with closing(_Session(build, backends)) as session:
        for number, line in numbered:
            failed = False
            call = None
            try:
                call = decoder.decode(line)
                reply = msgspec.json.encode(session.reply(call))
            except Exception as error:
                message = _described(error) if call else f"line {number + 1} is not {VERSION}: {error}"
                failed = True
                reply = msgspec.json.encode(ErrorLine(id=call.id if call else number, message=message))
            output.write(reply + b"\n")
            output.flush()
            if failed:
                return False
    return True


class _Session:
    def __init__(self, build: Callable[[], Target], backends: Backends) -> None:
        self._build = build
        self._backends = backends
        self._target: Target | None = None
        self._is_reset = False

    def reply(self, call: Call) -> Reply:
        if isinstance(call, HelloLine):
            if self._target is None:
                self._target = self._build()
            capabilities = _checked(self._target.capabilities, Capabilities, "its capabilities are")
            connect(self._target, self._backends)
            if not hasattr(self._target, "connect"):
                capabilities = replace(capabilities, makes_attempts=False)
            return CapabilitiesLine(id=call.id, protocol=VERSION, capabilities=capabilities)
        if self._target is None:
            raise TargetError("hello must come first")
        if isinstance(call, ResetLine):
            self._target.reset(call.setup)
            self._is_reset = True
            return ReadyLine(id=call.id)
        if not self._is_reset:
            raise TargetError("reset must come before an event")
        if isinstance(call, ResponseLine):
            tell(self._target, call.response)
            return ReadyLine(id=call.id)
        if not isinstance(call, EventLine):
            raise TargetError("no attempt waits for a backend's reply")
        wanted = _ANSWERS[call.event.__struct_config__.tag]
        return AnswerLine(id=call.id, answer=_checked(self._target.handle(call.event), wanted, "handle returned"))

    def close(self) -> None:
        try:
            if self._target is not None:
                self._target.close()
        except Exception as error:
            raise TargetError(f"close failed: {_described(error)}") from None


def _checked(value: object, wanted: type[StructT], subject: str) -> StructT:
    """Structs check no types when they are built. Checking here gives an error in Python's terms, and not JSON's."""
    if not isinstance(value, wanted):
        found = "None" if value is None else f"a {type(value).__name__}"
        raise TargetError(f"{subject} {found}, and not a {wanted.__name__}")
    try:
        return msgspec.json.decode(msgspec.json.encode(value), type=wanted)
    except (msgspec.MsgspecError, TypeError, ValueError, RecursionError) as error:
        raise TargetError(f"{subject} a {wanted.__name__} with a wrong value: {error}") from None


def _described(error: Exception) -> str:
    if isinstance(error, TargetError):
        return str(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    # A syntax error names its own line, and the frame is the importer's.
    place = "" if isinstance(error, SyntaxError) else f" ({Path(frame.filename).name}:{frame.lineno})"
    text = f"{type(error).__name__}: {error}{place}"
    return text.encode(errors="backslashreplace").decode()
