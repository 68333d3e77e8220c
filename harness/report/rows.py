"""The report's rows: one type for each kind of step."""

from typing import Annotated, Any

from msgspec import UNSET, Meta, Struct, UnsetType

from harness.corpus.vocabulary import Category
from harness.policy import FailedAttempt, GateVerdict
from harness.safeguards import TracedSegment


class BaseRow(Struct, frozen=True, kw_only=True, tag_field="kind"):
    scenario: Annotated[str, Meta(description="The scenario's id.")]
    step: Annotated[str, Meta(description="The step's id.")]
    failures: Annotated[tuple[str, ...], Meta(description="What went wrong. Empty when the step passed.")]
    location: (
        Annotated[str, Meta(description="`file:line:column` of the first failure, relative to the corpus.")] | UnsetType
    ) = UNSET
    known_failure: Annotated[bool, Meta(description="Set when --known-failures lists this failure.")] | UnsetType = (
        UNSET
    )
    expected: Annotated[dict[str, Any], Meta(description="What the step asserts. Gate fields read `gate.NAME`.")]
    coverage: Annotated[tuple[str, ...], Meta(description="The step's tags, less any that proved false.")]
    unobserved: Annotated[tuple[str, ...], Meta(description="What it asserts, but the target cannot report.")] = ()
    invariants: (
        Annotated[dict[str, bool], Meta(description="Of the invariants that only some steps test: whether each held.")]
        | UnsetType
    ) = UNSET
    excluded: (
        Annotated[dict[str, str], Meta(description="The target's first reason against each candidate.")] | UnsetType
    ) = UNSET
    explanation: Annotated[str, Meta(description="The target's own account of what it did.")]
    warnings: Annotated[tuple[str, ...], Meta(description="What the target warned of.")]

    @property
    def name(self) -> str:
        return f"{self.scenario}/{self.step}"

    def summary(self) -> str:
        """What happened, in a few words."""
        raise NotImplementedError

    def _exclusions(self) -> list[str]:
        return [f"{model} excluded ({reason})" for model, reason in (self.excluded or {}).items()]


class PromptTrace(Struct, frozen=True, kw_only=True):
    """What was traced of a turn's system prompt."""

    channel: Annotated[str, Meta(description="native-l0, pack-only (manifest refused) or message-prepend (none).")]
    segments: Annotated[tuple[TracedSegment, ...], Meta(description="The traced segments, in order.")]
    changed: Annotated[tuple[str, ...], Meta(description="The ids of those that changed since the last commit.")]


class TurnRow(BaseRow, frozen=True, kw_only=True, tag="turn"):
    """One request, and where it went. What the target cannot report is null."""

    turn: Annotated[int, Meta(description="The step's position in its scenario, from 0.")]
    category: Annotated[Category, Meta(description="The category that the corpus gives the step.")]
    previous_model: Annotated[str, Meta(description="The owner, or the holder where its lock decided; else empty.")]
    proposed_model: Annotated[str, Meta(description="The scripted proposal.")]
    final_model: Annotated[str, Meta(description="The model that was chosen; empty for a rejection.")]
    rejected: Annotated[bool, Meta(description="Whether the request was refused.")]
    candidate_count: Annotated[int, Meta(description="How many models were eligible.")]
    sampling_allowed: Annotated[bool | None, Meta(description="Whether preflight let the proposer explore.")]
    preflight_reason: Annotated[str | None, Meta(description="Why sampling was on or off.")]
    replay_action: Annotated[str | None, Meta(description="What became of the proposal.")]
    replay_reason: Annotated[str | None, Meta(description="Why the final model was chosen.")]
    rule: Annotated[str, Meta(description="The name of the rule that decided.")]
    hard_locked: Annotated[bool | None, Meta(description="Whether a lock decided.")]
    cache_warmth_input: Annotated[float, Meta(description="The scripted cache warmth.")]
    dispatch: Annotated[str, Meta(description="What the backend did: ok, failed, timed_out, cancelled or pending.")] = (
        "ok"
    )
    role: Annotated[str, Meta(description="The selected role.")] | UnsetType = UNSET
    final_role: Annotated[str, Meta(description="The role that it was served under.")] | UnsetType = UNSET
    fell_back_from: (
        Annotated[tuple[FailedAttempt, ...], Meta(description="The models that were tried or passed over.")] | UnsetType
    ) = UNSET
    stripped: Annotated[int | None, Meta(description="How many reasoning blocks were removed from the request.")] = 0
    prompt: Annotated[PromptTrace, Meta(description="Only in a scenario with prompt_segments.")] | UnsetType = UNSET
    progress_gate: Annotated[GateVerdict, Meta(description="The gate's verdict, if it gave one.")] | UnsetType = UNSET
    unasserted: Annotated[tuple[str, ...], Meta(description="What keeps the turn from being fully asserted.")]

    @property
    def switched(self) -> bool:
        return not self.rejected and bool(self.previous_model) and self.previous_model != self.final_model

    def summary(self) -> str:
        if self.rejected:
            parts = ["rejected"]
        elif self.switched:
            parts = [f"{self.previous_model} → {self.final_model}"]
        else:
            parts = [f"{'stays' if self.previous_model else 'starts'} on {self.final_model}"]
        if self.hard_locked:
            parts[0] += ", locked"
        if self.proposed_model != self.final_model:
            parts.append(f"{self.proposed_model} proposed")
        parts += self._exclusions()
        tried = [one for one in self.fell_back_from or () if one.model not in (self.excluded or ())]
        parts += [f"{one.model} {one.failure.replace('_', ' ')}" for one in tried]
        if self.final_role:
            parts.append(f"as {self.final_role}" + ("" if self.role == self.final_role else f", not {self.role}"))
        if self.stripped:
            parts.append(f"{self.stripped} stripped")
        if self.prompt:
            parts.append(" ".join(["prompt", self.prompt.channel, *(segment.id for segment in self.prompt.segments)]))
        if self.dispatch != "ok":
            parts.append(f"dispatch {self.dispatch}")
        return "; ".join(parts)


class LiveRow(BaseRow, frozen=True, kw_only=True, tag="live"):
    """One step of a live scenario. The models are those of its last request, and empty for a gateway."""

    thread: Annotated[str, Meta(description="The history that it belongs to.")]
    requests: Annotated[
        int, Meta(description="How many requests the agent sent, up to the first that failed; 0 for a gateway.")
    ] = 0
    previous_model: Annotated[str, Meta(description="The model that had last answered this thread.")] = ""
    proposed_model: Annotated[str, Meta(description="The proposal.")] = ""
    final_model: Annotated[str, Meta(description="The model whose answer the client got; empty for an error.")] = ""
    rule: Annotated[str, Meta(description="The name of the rule that decided.")] = ""
    causes: (
        Annotated[tuple[str, ...], Meta(description="Why it failed, worst first: a name, and perhaps a subject.")]
        | UnsetType
    ) = UNSET

    def summary(self) -> str:
        if not self.requests:
            return f"{self.thread}: {'fails in some trials' if self.failures else 'holds in every trial'}"
        if not self.final_model:
            route = "the client gets an error"
        elif self.previous_model in ("", self.final_model):
            route = f"{'stays' if self.previous_model else 'starts'} on {self.final_model}"
        else:
            route = f"{self.previous_model} → {self.final_model}"
        parts = [f"{self.thread}: {route}"]
        if self.proposed_model != self.final_model:
            parts.append(f"{self.proposed_model} proposed")
        parts += self._exclusions()
        if self.requests > 1:
            parts.append(f"the last of {self.requests} requests")
        return "; ".join(parts)


class SettleRow(BaseRow, frozen=True, kw_only=True, tag="settle"):
    """The end of a pending dispatch."""

    settles: Annotated[str, Meta(description="The pending turn's id.")]
    dispatch: Annotated[str, Meta(description="What the backend did: ok, failed, timed_out or cancelled.")]
    owner: Annotated[str, Meta(description="The owner afterwards; empty for none.")]

    def summary(self) -> str:
        return f"{self.settles} ends {self.dispatch}; the owner is {self.owner or 'nobody'}"


class SideCallRow(BaseRow, frozen=True, kw_only=True, tag="side_call"):
    """A background call, and the model that served it."""

    purpose: Annotated[str, Meta(description="What the call was for.")]
    proposed_model: Annotated[str, Meta(description="The scripted proposal; empty for none.")]
    final_model: Annotated[str, Meta(description="The model that served; empty when the call was skipped.")]
    reason: Annotated[str, Meta(description="Why that model, or none.")]
    foreign: Annotated[
        bool | None, Meta(description="Whether it left the vendor. Null if skipped, or with neither pin nor owner.")
    ]
    events: Annotated[int, Meta(description="How many events the call logged.")]
    unstamped_events: Annotated[int, Meta(description="How many of them lack its purpose or origin.")]

    def summary(self) -> str:
        place = f"on {self.final_model}" if self.final_model else "skipped"
        return "; ".join([f"side call ({self.purpose}) {place}: {self.reason}", *self._exclusions()])


class CompactRow(BaseRow, frozen=True, kw_only=True, tag="compact"):
    """A history, and the view that was made of it."""

    budget_tokens: Annotated[int, Meta(description="The scripted budget.")]
    history_tokens: Annotated[int, Meta(description="The history's estimated tokens.")]
    tokens: Annotated[int, Meta(description="The view's estimated tokens.")]
    over_budget: Annotated[bool, Meta(description="Whether the view is still too large.")]
    dropped: Annotated[tuple[str, ...], Meta(description="The ids of the messages that are not in the view.")]
    shortened: Annotated[tuple[str, ...], Meta(description="The ids of those that were truncated or stubbed.")]
    protected: Annotated[int, Meta(description="How many messages had to stay; 0 when nothing was compacted.")]
    protected_lost: Annotated[int, Meta(description="How many of them went, or lost their metadata.")]

    def summary(self) -> str:
        parts = [f"compaction from {self.history_tokens} to {self.tokens} tokens, of {self.budget_tokens}"]
        parts += [
            f"{outcome} {', '.join(ids)}" for outcome in ("dropped", "shortened") if (ids := getattr(self, outcome))
        ]
        return "; ".join(parts)


class ReportRow(BaseRow, frozen=True, kw_only=True, tag="report"):
    """An outcome report, and the conversation that took it."""

    result: Annotated[str, Meta(description="recorded, refused or ignored.")]
    reason: Annotated[str, Meta(description="Why it was not recorded.")]
    outcome: Annotated[str, Meta(description="What was recorded.")]
    session: Annotated[str, Meta(description="The session that took it.")]
    conversation: Annotated[str, Meta(description="The conversation that took it.")]
    agent: Annotated[str, Meta(description="The agent that took it.")]

    @property
    def misattributed(self) -> bool:
        """Whether the report was recorded, although the corpus wants it recorded elsewhere or not at all."""
        places = [name for name in ("result", "session", "conversation", "agent") if name in self.expected]
        return self.result == "recorded" and any(self.expected[name] != getattr(self, name) for name in places)

    def summary(self) -> str:
        if self.result != "recorded":
            return f"report {self.result}: {self.reason}"
        taker = "/".join(filter(None, (self.session, self.conversation, self.agent)))
        return f"report recorded: {self.outcome} for {taker}"


RoutedRow = TurnRow | LiveRow
Row = RoutedRow | SettleRow | SideCallRow | CompactRow | ReportRow


def causes_in(row: Row) -> tuple[str, ...]:
    """Only a live step's failures have causes."""
    return (row.causes or ()) if isinstance(row, LiveRow) else ()
