"""What a target is told and what it answers. No type here can carry an expectation, a tag or a step's id."""

from collections.abc import Mapping
from typing import Any, Literal, Protocol

from msgspec import Struct

from harness.policy import (
    Api,
    Config,
    Experience,
    Facts,
    GateVerdict,
    Identity,
    Message,
    Mode,
    Outcome,
    read_body,
    read_messages,
)


class TargetError(Exception):
    """The target failed, so nothing can be said about its contracts. The exit status is 3."""


class Capabilities(Struct, frozen=True, kw_only=True):
    """What a target can do."""

    evidence: str
    """What runs, in a few words. The report repeats it."""
    honours: tuple[str, ...] = ()
    """The optional inputs that it acts on."""
    reports: tuple[str, ...] = ()
    """The fields of its answers that it fills in."""


class Setup(Struct, frozen=True, kw_only=True):
    """The start of a scenario. The target forgets everything before it."""

    config: Config


class Event(Struct, frozen=True, kw_only=True, tag_field="kind"):
    """Something that happens to the router."""

    number: int
    """Its place in the scenario, from 0."""
    time: float
    """Seconds since the scenario began, on a virtual clock."""
    identity: Identity


class Answer(Struct, frozen=True, kw_only=True, tag_field="kind"):
    """What the router did about an event."""

    explanation: str = ""
    warnings: tuple[str, ...] = ()


class WireRequest(Struct, frozen=True, kw_only=True):
    """One whole request in a provider's format."""

    api: Api
    body: dict[str, Any]


class Turn(Event, frozen=True, kw_only=True, tag="turn"):
    """A request to route and dispatch."""

    messages: tuple[Message, ...]
    """The whole history. Empty when there is a `request`."""
    request: WireRequest | None = None
    candidates: tuple[str, ...]
    proposal: str
    scores: Mapping[str, float]
    mode: Mode = "apply"
    decision: str = ""
    turn_index: int | None = None
    previous_response_id: str = ""
    cache_warmth: float = 0.0
    history_tokens: int = 0
    context_tokens: int = 0
    experience: Mapping[str, Experience] = {}
    store_down: bool = False
    dispatch: Literal["ok", "failed", "cancelled", "pending"] = "ok"
    """What the backend does with the request. A pending one is ended by a `Settle`."""
    outcome: Outcome | None = None

    def facts(self) -> Facts:
        """Reads the request, or else the messages, with the library's readers."""
        return read_body(self.request.api, self.request.body) if self.request else read_messages(self.messages)


class TurnAnswer(Answer, frozen=True, kw_only=True, tag="turn"):
    """Where the request went."""

    model: str
    """Empty for a rejection."""
    previous_model: str = ""
    sampling_allowed: bool = False
    preflight_reason: str = ""
    action: str = ""
    reason: str = ""
    hard_locked: bool = False
    gate: GateVerdict | None = None
    rule: str = ""
    owner: str = ""
    """The owner after the dispatch."""
    body: dict[str, Any] | None = None
    """The body as it was sent on, if the router changed it."""


class Settle(Event, frozen=True, kw_only=True, tag="settle"):
    """The backend accepts or fails a pending request. The identity is that turn's."""

    turn: int
    """The pending turn's `number`."""
    dispatch: Literal["ok", "failed", "cancelled"]


class SettleAnswer(Answer, frozen=True, kw_only=True, tag="settle"):
    owner: str


class Target(Protocol):
    """A router under test."""

    @property
    def capabilities(self) -> Capabilities: ...

    def reset(self, setup: Setup) -> None:
        """Start a scenario with fresh memory."""

    def handle(self, event: Event) -> Answer:
        """Answer with the type of the same kind: a `TurnAnswer` for a `Turn`."""

    def close(self) -> None:
        """Release whatever the target holds."""
