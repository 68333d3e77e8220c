"""What it takes to be a router under test."""

from collections.abc import Callable
from typing import Annotated, Protocol, get_args

from msgspec import Meta, Struct

from harness.policy import Api, Config
from harness.targets.events import Answer, AnyEvent, Attempt, BackendReply, Event, Response, Turn, TurnAnswer

INPUTS = (
    *("messages", *get_args(Api), "previous_response_id"),
    *("candidates", "failed_dispatch", "cancelled_dispatch", "agent", "missing_identity", "boundary"),
    *("scores", "clock", "mode", "session_scope", "tuning", "progress_gate", "outcome", "store_down"),
    *("cache_warmth", "tokens", "turn_index", "decision", "experience"),
    *(str(kind.__struct_config__.tag) for kind in get_args(AnyEvent) if kind is not Turn),
    *("prompt", "tenant"),
    *("constraints", "role", "parent", "loop_failover", "attempts", "timed_out_dispatch", "budget_tokens"),
    *("backend_failures", "connections"),
)
"""What a target can honour, beyond a session, a conversation and a proposal."""

_NEED_NO_DECLARATION = (*Answer.__struct_fields__, "other_attempts", "response", "relayed", "held_back", "left_open")
FIELDS = tuple(name for name in TurnAnswer.__struct_fields__ if name not in _NEED_NO_DECLARATION)
"""The fields of a `TurnAnswer` that a target can report."""

_HONOURS = f"The inputs that it acts on. A scenario that needs another is unsupported. Any of: {', '.join(INPUTS)}."
_REPORTS = f"The fields that it fills in, besides `model`. The others are unobserved. Any of: {', '.join(FIELDS)}."


Backends = Callable[[Attempt], BackendReply]


class TargetError(Exception):
    """The target failed, so nothing can be said about its contracts. The exit status is 3."""

    def __init__(self, message: str, stderr: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.stderr = stderr
        """The last lines that the target's process wrote to stderr."""


class Capabilities(Struct, frozen=True, kw_only=True):
    """What a target can do."""

    evidence: Annotated[str, Meta(description="What runs, in a few words. The report repeats it.")]
    honours: Annotated[tuple[str, ...], Meta(description=_HONOURS)] = ()
    reports: Annotated[tuple[str, ...], Meta(description=_REPORTS)] = ()
    hears_responses: Annotated[bool, Meta(description="Whether it wants each accepted turn's response.")] = False
    calls_backends: Annotated[bool, Meta(description="Whether it sends a live turn to the backends itself.")] = False
    makes_attempts: Annotated[bool, Meta(description="Whether it does so through the harness, without HTTP.")] = False


class Setup(Struct, frozen=True, kw_only=True):
    """The start of a scenario. The target forgets everything before it."""

    config: Annotated[Config, Meta(description="The scenario's models and settings.")]
    prompt_segments: Annotated[tuple[str, ...], Meta(description="The ids that a manifest must have, in order.")] = ()
    outcome_reports: Annotated[
        bool, Meta(description="Whether reports will come, so that conversations must be tracked.")
    ] = False


def tell(target: "Target", response: Response) -> None:
    """A target may copy our capabilities without having a `hear` method."""
    if target.capabilities.hears_responses and (hear := getattr(target, "hear", None)):
        hear(response)


def connect(target: "Target", backends: Backends) -> None:
    if target.capabilities.makes_attempts and (method := getattr(target, "connect", None)):
        method(backends)


class Target(Protocol):
    """A router under test. One that `hears_responses` also has `hear(response)`. One that `makes_attempts` has
    `connect(backends)`, and on a live turn calls `backends(attempt)` for each `BackendReply`."""

    @property
    def capabilities(self) -> Capabilities: ...

    def reset(self, setup: Setup) -> None:
        """Start a scenario with fresh memory."""

    def handle(self, event: Event) -> Answer:
        """Answer with the type of the same kind: a `TurnAnswer` for a `Turn`."""

    def close(self) -> None:
        """Release whatever the target holds."""
