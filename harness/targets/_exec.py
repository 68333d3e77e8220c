"""A target in another process, in any language."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import TypeVar

import msgspec

from harness._text import quoted
from harness.policy import BodyError, read_body
from harness.targets._events import Answer, Compact, CompactAnswer, Event, Turn, TurnAnswer
from harness.targets._messages import VERSION, Ask, Call, Hello, Ready, Reply, Reset, Tell, Trouble, Welcome
from harness.targets._process import LineProcess
from harness.targets._protocol import Setup

ReplyT = TypeVar("ReplyT", Welcome, Ready, Tell)

_DECODER: msgspec.json.Decoder[Reply] = msgspec.json.Decoder(Reply)


class ExecTarget:
    def __init__(
        self, command: Sequence[str], *, environment: Mapping[str, str], timeout: float, start_timeout: float
    ) -> None:
        self._process = LineProcess(command, environment)
        self._ids = count()
        self._timeout = timeout
        try:
            hello = Hello(id=next(self._ids), protocol=VERSION)
            self.capabilities = self._exchange(hello, Welcome, start_timeout).capabilities
        except BaseException:
            self.close()
            raise

    def reset(self, setup: Setup) -> None:
        self._exchange(Reset(id=next(self._ids), setup=setup), Ready, self._timeout)

    def handle(self, event: Event) -> Answer:
        answer = self._exchange(Ask(id=next(self._ids), event=event), Tell, self._timeout).answer  # type: ignore[arg-type]
        if problem := _misfit(event, answer):
            raise self._process.failure(problem)
        return answer

    def close(self) -> None:
        self._process.close()

    def _exchange(self, call: Call, wanted: type[ReplyT], timeout: float) -> ReplyT:
        line = self._process.exchange(msgspec.json.encode(call), timeout)
        try:
            reply = _DECODER.decode(line)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            shown = quoted(line[:400].decode(errors="replace").rstrip())
            raise self._process.failure(f"it wrote {shown}, which is not {VERSION}: {error}") from None
        if isinstance(reply, Trouble):
            raise self._process.failure(reply.message[:1000])
        if reply.id != call.id or not isinstance(reply, wanted):
            problem = f"its reply is {_tag(type(reply))} {reply.id}, and not {_tag(wanted)} {call.id}"
            raise self._process.failure(problem)
        return reply


def _tag(kind: type[msgspec.Struct]) -> object:
    return kind.__struct_config__.tag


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
