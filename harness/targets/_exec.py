"""A target in another process, in any language."""

import sys
from collections.abc import Mapping, Sequence
from itertools import count
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from harness.policy import BodyError, read_body
from harness.support.problems import suggestion
from harness.support.text import quoted
from harness.targets.events import Answer, Compact, CompactAnswer, Event, Response, Turn, TurnAnswer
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
from harness.targets.process import LineProcess, excerpt
from harness.targets.protocol import FIELDS, INPUTS, Backends, Capabilities, Setup, TargetError

ReplyT = TypeVar("ReplyT", CapabilitiesLine, ReadyLine, AnswerLine)

_DECODER: msgspec.json.Decoder[Reply] = msgspec.json.Decoder(Reply)
_MAX_ATTEMPTS = 1000
_SILENT = TurnAnswer(model="")


class ExecTarget:
    def __init__(
        self, command: Sequence[str], *, environment: Mapping[str, str], timeout: float, start_timeout: float
    ) -> None:
        self._process = LineProcess(command, environment)
        self._ids = count()
        self._timeout = timeout
        self._backends: Backends | None = None
        try:
            hello = HelloLine(id=next(self._ids), protocol=VERSION)
            self.capabilities = self._exchange(hello, CapabilitiesLine, start_timeout).capabilities
            if problem := _unknown_name(self.capabilities):
                raise self._process.failure(problem)
        except BaseException:
            self._process.kill()
            raise
        declared = ("model", "rule", *self.capabilities.reports)
        self._undeclared = {name: getattr(_SILENT, name) for name in FIELDS if name not in declared}

    def reset(self, setup: Setup) -> None:
        self._exchange(ResetLine(id=next(self._ids), setup=setup), ReadyLine, self._timeout)

    def connect(self, backends: Backends) -> None:
        self._backends = backends

    def handle(self, event: Event) -> Answer:
        answer = self._exchange(EventLine(id=next(self._ids), event=event), AnswerLine, self._timeout).answer  # type: ignore[arg-type]
        if isinstance(answer, TurnAnswer):
            answer = replace(answer, **self._undeclared)
        if problem := _misfit(event, answer):
            raise self._process.failure(problem)
        return answer

    def hear(self, response: Response) -> None:
        self._exchange(ResponseLine(id=next(self._ids), response=response), ReadyLine, self._timeout)

    def close(self) -> None:
        if sys.exception():  # An error at the process's exit must not hide the one that is being raised.
            self._process.kill()
        try:
            self._process.close()
        except TargetError as error:
            raise TargetError(f"the target failed after its last step: {error}", error.stderr) from None

    def _exchange(self, call: Call, wanted: type[ReplyT], timeout: float) -> ReplyT:
        reply = self._reply_to(call, timeout)
        is_live = isinstance(call, EventLine) and isinstance(call.event, Turn) and call.event.live
        for _ in range(_MAX_ATTEMPTS):
            if not (is_live and self._backends and isinstance(reply, AttemptLine)):
                break
            reply = self._reply_to(BackendLine(id=call.id, reply=self._backends(reply.attempt)), timeout)
        if reply.id != call.id or not isinstance(reply, wanted):
            problem = f"its reply is {_tag(type(reply))} {reply.id}, and not {_tag(wanted)} {call.id}"
            raise self._process.failure(problem)
        return reply

    def _reply_to(self, call: Call, timeout: float) -> Reply:
        line = self._process.exchange(msgspec.json.encode(call), timeout)
        try:
            reply = _DECODER.decode(line)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise self._process.failure(f"it wrote {excerpt(line)}, which is not {VERSION}: {error}") from None
        if isinstance(reply, ErrorLine):
            raise self._process.failure(reply.message[:1000])
        return reply


def _tag(kind: type[msgspec.Struct]) -> object:
    return kind.__struct_config__.tag


def _unknown_name(capabilities: Capabilities) -> str:
    """A misspelt name would quietly turn checks off."""
    for verb, names, known in (("honours", capabilities.honours, INPUTS), ("reports", capabilities.reports, FIELDS)):
        for name in names:
            if name not in known:
                return f"it {verb} {quoted(name)}, which is unknown; {suggestion(name, known)}"
    return ""


def _misfit(event: Event, answer: Answer) -> str:
    """What would keep a well-typed answer from being graded."""
    if _tag(type(answer)) != _tag(type(event)):
        return f"it answered a {_tag(type(event))} event as if it were a {_tag(type(answer))}"
    if isinstance(event, Compact) and isinstance(answer, CompactAnswer):
        positions = [position for position, _ in answer.view]
        if positions != sorted(set(positions) & set(range(len(event.messages)))):
            return "its view's positions are not those of the history, in order"
    if isinstance(event, Turn) and isinstance(answer, TurnAnswer) and event.request:
        for body in (answer.body, *(attempt.body for attempt in answer.other_attempts)):
            try:
                if body is not None:
                    read_body(event.request.api, body)
            except BodyError as error:
                return f"the body that it sent on is malformed: {error}"
    return ""
