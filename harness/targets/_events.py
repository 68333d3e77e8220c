"""What a target is told, and what it answers. No type here can carry an expectation, a tag or a step's id."""

from collections.abc import Mapping
from typing import Any, Literal

from msgspec import Struct

from harness.policy import (
    Api,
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
from harness.safeguards import Segment, TracedSegment


class Event(Struct, frozen=True, kw_only=True, tag_field="kind"):
    """Something that happens to the router."""

    number: int
    """Its place in the scenario, from 0."""
    time: float
    """Seconds since the scenario began, on a virtual clock."""
    identity: Identity
    store_down: bool = False
    """Whether the router's store is out of reach for this event."""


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
    system: str | None = None
    """The delivered system prompt, where it is not part of the messages or the body."""
    manifest: tuple[Segment, ...] | None = None
    dispatch: Literal["ok", "failed", "cancelled", "pending"] = "ok"
    """What the backend does with the request. A pending one is ended by a `Settle`."""
    outcome: Outcome | None = None

    @property
    def history(self) -> tuple[Message, ...] | dict[str, Any]:
        return self.request.body if self.request else self.messages

    def facts(self) -> Facts:
        """Reads the request, or else the messages, with the library's readers."""
        return read_body(self.request.api, self.request.body) if self.request else read_messages(self.messages)


class Attempt(Struct, frozen=True, kw_only=True):
    """A request as one backend received it."""

    model: str
    body: dict[str, Any] | None = None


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
    other_attempts: tuple[Attempt, ...] = ()
    """Retries and fallbacks. The invariants hold for these too."""
    channel: str = ""
    segments: tuple[TracedSegment, ...] = ()
    changed_segments: tuple[str, ...] = ()


class Settle(Event, frozen=True, kw_only=True, tag="settle"):
    """The backend accepts or fails a pending request. The identity is that turn's."""

    turn: int
    """The pending turn's `number`."""
    dispatch: Literal["ok", "failed", "cancelled"]


class SettleAnswer(Answer, frozen=True, kw_only=True, tag="settle"):
    owner: str


class SideCall(Event, frozen=True, kw_only=True, tag="side_call"):
    """A background request, such as a title."""

    purpose: str
    origin: str
    candidates: tuple[str, ...]
    proposal: str | None = None
    pin: str | None = None


class SideCallAnswer(Answer, frozen=True, kw_only=True, tag="side_call"):
    model: str
    """Empty when the call is skipped."""
    reason: str = ""
    events: tuple[dict[str, Any], ...] = ()
    """What the call logged."""
    foreground_events: tuple[dict[str, Any], ...] = ()
    """What the main agent logged beside it."""


class Compact(Event, frozen=True, kw_only=True, tag="compact"):
    """A history to fit into a budget."""

    messages: tuple[Message, ...]
    budget_tokens: int
    carrier_keys: tuple[str, ...]


class CompactAnswer(Answer, frozen=True, kw_only=True, tag="compact"):
    view: tuple[tuple[int, Message], ...]
    """Each message that stays, after its position in the history."""
    over_budget: bool = False


class Report(Event, frozen=True, kw_only=True, tag="report"):
    """The result of a command that an agent ran. Its identity is empty."""

    command: str
    exit_code: int
    output: str = ""
    directory: str = ""


class ReportAnswer(Answer, frozen=True, kw_only=True, tag="report"):
    result: Literal["recorded", "refused", "ignored"]
    reason: str = ""
    outcome: str = ""
    session: str = ""
    conversation: str = ""
    agent: str = ""


AnyEvent = Turn | Settle | SideCall | Compact | Report
AnyAnswer = TurnAnswer | SettleAnswer | SideCallAnswer | CompactAnswer | ReportAnswer
