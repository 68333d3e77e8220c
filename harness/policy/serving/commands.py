"""All that an exchange can ask of its driver. Each command is data, and so is the result that the driver sends back.

| Command        | Result                                           |
|----------------|--------------------------------------------------|
| `Load`, `Save` | The store's `Result`                             |
| `Dispatch`     | The backend's `Reply`, or `Broken`               |
| `Read`         | A piece of the stream, `END`, `LATE` or `Broken` |
| `RelayWhile`   | The same as for a `Read`                         |
| The others     | None                                             |
"""

from collections.abc import Callable, Generator
from typing import Any, TypeVar

from msgspec import Struct

from harness.policy.rules.decision import Decision
from harness.policy.serving.reply import Reply
from harness.policy.stores.protocol import Load, Save

Returned = TypeVar("Returned")

END = object()
"""The stream has no more pieces."""
LATE = object()
"""The time of a `Read` has run out."""


class Broken(Struct, frozen=True):
    """The connection failed. This stands in for the exception, whose traceback would keep the request's body alive."""

    name: str
    """The class of the exception. Its message is left out, since that may hold a key."""
    has_timed_out: bool


class Dispatch(Struct, frozen=True, kw_only=True):
    """One attempt, for the router to send."""

    model: str
    body: dict[str, Any]
    """As the model accepts it. Its `model` field is still the client's."""
    headers: dict[str, str]
    """The client's, in lower case, less credentials, those of its connection, and any with another model's state."""
    decision: Decision
    edits: tuple[str, ...] = ()
    """The names of all that differs from the client's request, with `hand-off` if a loop leaves its boundary."""
    instead: "Dispatch | None" = None
    """In `observe` mode, this is what `apply` would have sent. For a rejection, its model and body are empty."""


class Read(Struct, frozen=True):
    """Reads the next piece of the backend's stream."""

    seconds: float | None = None
    """How long to wait for it. A driver that blocks cannot give up, and ignores this."""
    ignores_errors: bool = False
    """Whether any exception counts as a broken connection."""
    is_optional: bool = False
    """Whether the piece is not worth waiting for without end. For a driver that blocks, it is then `LATE`."""


class Close(Struct, frozen=True):
    """Closes the backend's reply, if there is one."""


class Sleep(Struct, frozen=True):
    seconds: float


class Respond(Struct, frozen=True):
    """Makes `serve` return this reply. The pieces of a stream follow."""

    reply: Reply


class Relay(Struct, frozen=True):
    """Gives the client one piece of the stream."""

    piece: Any


class RelayWhile(Struct, frozen=True):
    """Reads and relays the pieces that need no looking at. Its result is the first that does."""

    is_plain: Callable[[Any], object]


Command = Load | Save | Dispatch | Read | Close | Sleep | Respond | Relay | RelayWhile
Steps = Generator[Command, Any, Returned]
