"""What a client and the backends know of each other, so that a stream's pace is judged without timing it."""

from typing import Literal

from msgspec import Struct

Stall = Literal["", "before_answer", "before_last_output", "endless"]
"""Where a backend waits for its client. An `endless` stream repeats its last piece, as a model that goes on writing."""


class Pacing(Struct, kw_only=True):
    """Shared by one request of a client, and all the attempts that a router makes of it."""

    patience_seconds: float = 5
    """How long either side waits for what a sound router passes on at once."""
    client_has_output: bool = False
    client_is_done: bool = False
    stalled: int = 0
    """How many backends are waiting, with their connections open."""
    was_held_back: bool = False
    """Whether a backend had to end its stream before the client had any of it."""
