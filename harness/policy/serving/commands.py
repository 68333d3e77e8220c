"""All that an exchange can ask of its driver. The driver sends back the result, or throws in what was raised.

The result of a `Dispatch` is a `Reply`.
"""

from collections.abc import Callable, Generator
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct

from harness.policy.rules.decision import Decision
from harness.policy.serving.reply import Reply

Result = TypeVar("Result")

END = object()
"""The result of a `Read` when the stream has no more."""
LATE = object()
"""The result of a `Read` whose time has run out."""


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


class Sleep(NamedTuple):
    seconds: float


class Read(NamedTuple):
    """The next piece of the backend's stream. A driver that blocks cannot give up, and ignores `seconds`."""

    seconds: float | None = None


class Close(NamedTuple):
    """The backend's reply, if there is one."""


class Answer(NamedTuple):
    """What `serve` returns. The pieces of a stream follow."""

    reply: Reply


class Relay(NamedTuple):
    piece: Any


class RelayWhile(NamedTuple):
    """Reads and relays the pieces that need no looking at. Its result is the first that does."""

    is_plain: Callable[[Any], object]


Steps = Generator[Dispatch | UseStore | Sleep | Read | Close | Answer | Relay | RelayWhile, Any, Result]
