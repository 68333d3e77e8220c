"""The JSON Lines protocol of `exec:` targets. The harness writes one line, and reads one with the same id."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from harness.targets.events import AnyAnswer, AnyEvent, Attempt, BackendReply, Response
from harness.targets.protocol import Capabilities, Setup

Version = Literal["routing-harness-target.v1"]
VERSION: Version = "routing-harness-target.v1"


class Line(Struct, frozen=True, kw_only=True, tag_field="type"):
    id: Annotated[int, Meta(description="Counts the harness's lines. A reply repeats it.")]


class HelloLine(Line, frozen=True, kw_only=True, tag="hello"):
    """The harness's first line. Reply with `capabilities`."""

    protocol: Annotated[Version, Meta(description="The version that the harness speaks.")]


class ResetLine(Line, frozen=True, kw_only=True, tag="reset"):
    """A scenario starts: forget everything. Reply with `ready`."""

    setup: Annotated[Setup, Meta(description="What holds for the whole scenario.")]


class EventLine(Line, frozen=True, kw_only=True, tag="event"):
    """One step. Reply with an `answer` of the event's kind."""

    event: Annotated[AnyEvent, Meta(description="What happens.")]


class ResponseLine(Line, frozen=True, kw_only=True, tag="response"):
    """Only for a target that `hears_responses`. Reply with `ready`."""

    response: Annotated[Response, Meta(description="What the backend sent back.")]


class BackendLine(Line, frozen=True, kw_only=True, tag="backend"):
    """The reply to an `attempt`. Go on with another attempt, or with the turn's `answer`."""

    reply: Annotated[BackendReply, Meta(description="What the backend made of it.")]


class AttemptLine(Line, frozen=True, kw_only=True, tag="attempt"):
    """From a target that `makes_attempts`, before its answer to a live turn and with that line's id."""

    attempt: Annotated[Attempt, Meta(description="The request for a backend.")]


class CapabilitiesLine(Line, frozen=True, kw_only=True, tag="capabilities"):
    """The reply to `hello`."""

    protocol: Annotated[Version, Meta(description="The version that the target speaks.")]
    capabilities: Annotated[Capabilities, Meta(description="What the target can do.")]


class ReadyLine(Line, frozen=True, kw_only=True, tag="ready"):
    """The reply to `reset` and to `response`."""


class AnswerLine(Line, frozen=True, kw_only=True, tag="answer"):
    """The reply to `event`."""

    answer: Annotated[AnyAnswer, Meta(description="What the router did.")]


class ErrorLine(Line, frozen=True, kw_only=True, tag="error"):
    """The reply to any line, when the target cannot go on. A rejected request is an answer, and not an error."""

    message: Annotated[str, Meta(description="What went wrong. The run stops with it.")]


Call = HelloLine | ResetLine | EventLine | ResponseLine | BackendLine
Reply = CapabilitiesLine | ReadyLine | AttemptLine | AnswerLine | ErrorLine
