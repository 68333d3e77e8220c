"""What a target is told, and what it answers. No type here can carry an expectation, a tag or a step's id."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct

from harness.policy import (
    Api,
    Constraints,
    Exclusion,
    Experience,
    Facts,
    FailedAttempt,
    GateVerdict,
    Identity,
    Message,
    Mode,
    Outcome,
    read_body,
    read_messages,
)
from harness.safeguards import Segment, TracedSegment


class Speaker(NamedTuple):
    """An identity's trimmed ids. A missing one is empty."""

    session: str
    conversation: str
    agent: str
    tenant: str


@lru_cache(1024)
def speaker(identity: Identity) -> Speaker:
    return Speaker(*[(getattr(identity, name) or "").strip() for name in Speaker._fields])


def fields_in_common(source: type[Struct], target: type[Struct]) -> tuple[str, ...]:
    """An input keeps its name from the step to the event to the request, so nobody has to list it."""
    return tuple(name for name in source.__struct_fields__ if name in target.__struct_fields__)


class Event(Struct, frozen=True, kw_only=True, tag_field="kind"):
    """Something that happens to the router."""

    number: Annotated[int, Meta(description="Its place in the scenario, from 0.")]
    time: Annotated[float, Meta(description="Seconds since the scenario began, on a virtual clock.")]
    identity: Annotated[Identity, Meta(description="Whose event this is. An id that is missing is left out.")]
    store_down: Annotated[bool, Meta(description="Whether the router's store is out of reach for this event.")] = False


class Answer(Struct, frozen=True, kw_only=True, tag_field="kind"):
    """What the router did about an event."""

    explanation: Annotated[str, Meta(description="Why, in the router's words. Both replays must agree.")] = ""
    warnings: Annotated[tuple[str, ...], Meta(description="Anything amiss. The report repeats them.")] = ()


class WireRequest(Struct, frozen=True, kw_only=True):
    """One whole request in a provider's format."""

    api: Annotated[Api, Meta(description="Whose format the body has.")]
    body: Annotated[dict[str, Any], Meta(description="The JSON body, history included.")]
    headers: Annotated[dict[str, str], Meta(description="The client's headers, where the scenario has any.")] = {}
    stream: Annotated[bool, Meta(description="Whether a live request asks for a stream.")] = False
    leaves: Annotated[bool, Meta(description="Whether its client hangs up at the stream's first output.")] = False


class Turn(Event, frozen=True, kw_only=True, tag="turn"):
    """A request to route and dispatch."""

    messages: Annotated[tuple[Message, ...], Meta(description="The whole history. Empty when there is a `request`.")]
    request: Annotated[WireRequest | None, Meta(description="Set in place of `messages`.")] = None
    candidates: Annotated[tuple[str, ...], Meta(description="The eligible models.")]
    proposal: Annotated[str, Meta(description="The model to pick unless something holds the request.")]
    scores: Annotated[Mapping[str, float], Meta(description="By model; higher is better.")]
    mode: Annotated[Mode, Meta(description="Only `apply` may depart from the proposal.")] = "apply"
    decision: Annotated[str, Meta(description="The name of the task. A change is drift.")] = ""
    turn_index: Annotated[int | None, Meta(description="Null: the number of assistant messages.")] = None
    previous_response_id: Annotated[str, Meta(description="If not blank, the provider holds state.")] = ""
    cache_warmth: Annotated[float, Meta(description="From 0 to 1, where 0 means unknown.")] = 0.0
    history_tokens: Annotated[int, Meta(description="Tokens that the owner has seen before.")] = 0
    context_tokens: Annotated[int, Meta(description="Tokens in the whole request.")] = 0
    experience: Annotated[Mapping[str, Experience], Meta(description="Each model's record, for a rescue.")] = {}
    constraints: Annotated[Constraints, Meta(description="What the model must satisfy.")] = Constraints()
    role: Annotated[str, Meta(description="The selected role, one of the config's.")] = ""
    attempts: Annotated[tuple[FailedAttempt, ...], Meta(description="The earlier tries of this request.")] = ()
    budget_tokens: Annotated[int | None, Meta(description="Compact the request's body to fit this.")] = None
    system: Annotated[
        str | None, Meta(description="The delivered system prompt, where the messages and the body lack it.")
    ] = None
    manifest: Annotated[
        tuple[Segment, ...] | None, Meta(description="The segments that the prompt is said to have.")
    ] = None
    dispatch: Annotated[
        Literal["ok", "failed", "timed_out", "cancelled", "pending"],
        Meta(description="What the backend does. Only `ok` may change the owner; a settle event ends `pending`."),
    ] = "ok"
    outcome: Annotated[Outcome | None, Meta(description="How the turn goes, once it is served.")] = None
    live: Annotated[bool, Meta(description="Whether emulated backends answer it.")] = False
    backends: Annotated[
        Mapping[str, str],
        Meta(description="On a live turn, for a target that `calls_backends`: each model's base URL."),
    ] = {}

    @property
    def history(self) -> tuple[Message, ...] | dict[str, Any]:
        return self.request.body if self.request else self.messages

    def facts(self) -> Facts:
        """Reads the request, or else the messages, with the library's readers."""
        return read_body(self.request.api, self.request.body) if self.request else read_messages(self.messages)


class Attempt(Struct, frozen=True, kw_only=True):
    """A request as one backend received it."""

    model: Annotated[str, Meta(description="The model that received it.")]
    body: Annotated[dict[str, Any] | None, Meta(description="Null if the router left it unchanged.")] = None
    time: Annotated[float, Meta(description="When it is sent, if the router has waited since the turn's time.")] = 0.0
    headers: Annotated[dict[str, str], Meta(description="From a target that honours `connections`.")] = {}


class BackendReply(Struct, frozen=True, kw_only=True):
    """What a backend made of an attempt, or a router of a request, as HTTP would bring it."""

    status: Annotated[int, Meta(description="0 when the connection closed without an answer.")]
    headers: Annotated[dict[str, str], Meta(description="With their names in lower case.")] = {}
    body: Annotated[str, Meta(description="JSON, or server-sent events.")] = ""
    breaks: Annotated[bool, Meta(description="Whether the connection breaks after the body.")] = False


class TurnAnswer(Answer, frozen=True, kw_only=True, tag="turn"):
    """Where the request went."""

    model: Annotated[str, Meta(description="The model that the request went to. Empty for a rejection.")]
    previous_model: Annotated[str, Meta(description="The owner before this turn, or the holder of its lock.")] = ""
    owner: Annotated[str, Meta(description="The owner after the dispatch. Empty for none.")] = ""
    sampling_allowed: Annotated[bool, Meta(description="Whether the proposer was free to explore.")] = False
    preflight_reason: Annotated[str, Meta(description="Why sampling was on or off.")] = ""
    action: Annotated[str, Meta(description="What became of the proposal.")] = ""
    reason: Annotated[str, Meta(description="Why that model was chosen.")] = ""
    hard_locked: Annotated[bool, Meta(description="Whether a lock decided.")] = False
    gate: Annotated[GateVerdict | None, Meta(description="The progress gate's verdict, if it gave one.")] = None
    excluded: Annotated[dict[str, Exclusion], Meta(description="The first reason against each candidate.")] = {}
    final_role: Annotated[str, Meta(description="The role that the request was served under.")] = ""
    fell_back_from: Annotated[
        tuple[FailedAttempt, ...], Meta(description="The models that were tried or passed over, in order.")
    ] = ()
    rule: Annotated[str, Meta(description="The name of the rule that decided. Shown even if it is not declared.")] = ""
    body: Annotated[
        dict[str, Any] | None, Meta(description="The body as it was sent on, if the router changed it.")
    ] = None
    other_attempts: Annotated[
        tuple[Attempt, ...], Meta(description="Retries and fallbacks. The invariants hold for these too.")
    ] = ()
    response: Annotated[
        tuple[dict[str, Any], ...],
        Meta(description="From a target that made its own attempts: the body or the events that its client got."),
    ] = ()
    relayed: Annotated[
        BackendReply | None, Meta(description="From one that honours `backend_failures`: its reply to its client.")
    ] = None
    held_back: Annotated[
        bool, Meta(description="Under `connections`: it read all of a stream before its client got any output.")
    ] = False
    left_open: Annotated[
        bool, Meta(description="Under `connections`: a backend's reply stayed open after the client had left.")
    ] = False
    channel: Annotated[str, Meta(description="How the prompt was traced: native-l0, pack-only or message-prepend.")] = (
        ""
    )
    segments: Annotated[
        tuple[TracedSegment, ...], Meta(description="The traced segments of the prompt, in order.")
    ] = ()
    changed_segments: Annotated[
        tuple[str, ...], Meta(description="The ids of those that changed since the last commit.")
    ] = ()


class Response(Struct, frozen=True, kw_only=True):
    """What the backend sent back for a turn that it accepted."""

    turn: Annotated[int, Meta(description="The turn's `number`.")]
    payloads: Annotated[tuple[dict[str, Any], ...], Meta(description="The JSON body, or each event of a stream.")]


class Settle(Event, frozen=True, kw_only=True, tag="settle"):
    """The backend accepts or fails a pending request. The identity is that turn's."""

    turn: Annotated[int, Meta(description="The pending turn's `number`.")]
    dispatch: Annotated[Literal["ok", "failed", "timed_out", "cancelled"], Meta(description="What the backend does.")]


class SettleAnswer(Answer, frozen=True, kw_only=True, tag="settle"):
    owner: Annotated[str, Meta(description="The owner afterwards. Empty for none.")]


class SideCall(Event, frozen=True, kw_only=True, tag="side_call"):
    """A background request, such as a title."""

    purpose: Annotated[str, Meta(description="What the call is for.")]
    origin: Annotated[str, Meta(description="Who makes it.")]
    candidates: Annotated[tuple[str, ...], Meta(description="The eligible models.")]
    proposal: Annotated[str | None, Meta(description="The model that the router would pick.")] = None
    pin: Annotated[str | None, Meta(description="The model that the session is pinned to.")] = None
    constraints: Annotated[Constraints, Meta(description="What the model must satisfy.")] = Constraints()
    context_tokens: Annotated[int, Meta(description="Tokens in its request.")] = 0


class SideCallAnswer(Answer, frozen=True, kw_only=True, tag="side_call"):
    model: Annotated[str, Meta(description="Empty when the call is skipped.")]
    reason: Annotated[str, Meta(description="Why that model, or none.")] = ""
    excluded: Annotated[dict[str, Exclusion], Meta(description="The first reason against each candidate.")] = {}
    events: Annotated[tuple[dict[str, Any], ...], Meta(description="What the call logged.")] = ()
    foreground_events: Annotated[
        tuple[dict[str, Any], ...], Meta(description="What the main agent logged beside it.")
    ] = ()


class Compact(Event, frozen=True, kw_only=True, tag="compact"):
    """A history to fit into a budget."""

    messages: Annotated[tuple[Message, ...], Meta(description="The whole history.")]
    budget_tokens: Annotated[int, Meta(description="What the view should fit into.")]
    carrier_keys: Annotated[tuple[str, ...], Meta(description="Metadata keys that protect a message.")]


class CompactAnswer(Answer, frozen=True, kw_only=True, tag="compact"):
    view: Annotated[
        tuple[tuple[int, Message], ...], Meta(description="Each message that stays, after its position in the history.")
    ]
    over_budget: Annotated[bool, Meta(description="Whether the view is still too large.")] = False


class Report(Event, frozen=True, kw_only=True, tag="report"):
    """The result of a command that an agent ran. Its identity is empty, unless the report names its sender."""

    command: Annotated[str, Meta(description="The command line.")]
    exit_code: Annotated[int, Meta(description="Its exit status.")]
    output: Annotated[str, Meta(description="What it printed.")] = ""
    directory: Annotated[str, Meta(description="Where it ran.")] = ""


class ReportAnswer(Answer, frozen=True, kw_only=True, tag="report"):
    result: Annotated[Literal["recorded", "refused", "ignored"], Meta(description="What became of the report.")]
    reason: Annotated[str, Meta(description="Why it was not recorded.")] = ""
    outcome: Annotated[str, Meta(description="What was recorded.")] = ""
    session: Annotated[str, Meta(description="The session that took it.")] = ""
    conversation: Annotated[str, Meta(description="The conversation that took it.")] = ""
    agent: Annotated[str, Meta(description="The agent that took it.")] = ""


AnyEvent = Turn | Settle | SideCall | Compact | Report
AnyAnswer = TurnAnswer | SettleAnswer | SideCallAnswer | CompactAnswer | ReportAnswer
