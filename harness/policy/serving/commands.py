"""All that an exchange can ask of its driver. The driver sends back the result, or throws in what was raised."""

from collections.abc import Callable, Generator
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct

from harness.policy.rules.decision import Decision

Result = TypeVar("Result")

END = object()
"""The result of a `Read` when the stream has no more."""


class Dispatch(Struct, frozen=True, kw_only=True):
    """One attempt, for the router to send."""

    model: str
    body: dict[str, Any]
    """As the model accepts it. Its `model` field is still the client's."""
    headers: dict[str, str]
    """The client's, in lower case, less credentials, those of its connection, and any with another model's state."""
    decision: Decision


class UseStore(NamedTuple):
    work: Callable[[], Any]


class Read(NamedTuple):
    """The next piece of the backend's stream."""


class Close(NamedTuple):
    """The backend's stream, if there is one."""


class Answer(NamedTuple):
    """What `serve` returns. The pieces of a stream follow."""

    whole: Any = None


class Relay(NamedTuple):
    piece: Any


Steps = Generator[Dispatch | UseStore | Read | Close | Answer | Relay, Any, Result]
