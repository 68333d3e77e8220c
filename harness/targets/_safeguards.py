"""The built-in target's side of the safeguards, through the calls that a router makes."""

from typing import Any

from harness.policy import Decision, Message, Policy
from harness.safeguards import OutcomeReports, PromptTracer, SideCalls, Trace, compact, system_prompt
from harness.targets.events import (
    Compact,
    CompactAnswer,
    Report,
    ReportAnswer,
    SideCall,
    SideCallAnswer,
    Turn,
    speaker,
)
from harness.targets.protocol import Setup

_UNTRACED = Trace(channel="message-prepend")


class Safeguards:
    def __init__(self, policy: Policy, setup: Setup) -> None:
        self._side_calls = SideCalls(policy)
        self._reports = OutcomeReports(policy) if setup.outcome_reports else None
        self._tracer = PromptTracer(policy, setup.prompt_segments) if setup.prompt_segments else None
        self._compacted: set[tuple[str, ...]] = set()

    def before_turn(self, turn: Turn) -> tuple[Trace, str]:
        """The prompt's trace, and why the cache is cold if it is."""
        trace = _UNTRACED
        if self._tracer:
            delivered = system_prompt(turn.history) if turn.system is None else turn.system
            trace = self._tracer.trace(turn.identity, delivered, turn.manifest)
        compacted = "the history was compacted" if speaker(turn.identity) in self._compacted else ""
        return trace, trace.cold_cache or compacted

    def after_commit(self, turn: Turn, decision: Decision, trace: Trace) -> None:
        if not decision.rejected:
            self._compacted.discard(speaker(turn.identity))
        if self._tracer:
            self._tracer.commit(turn.identity, decision, trace)
        if self._reports:
            history = turn.history
            if turn.system and not turn.request:
                history = (Message(role="system", text=turn.system), *turn.messages)
            self._reports.track(turn.identity, decision, history)

    def side_call(self, event: SideCall) -> SideCallAnswer:
        log: list[dict[str, Any]] = []
        call = self._side_calls.plan(
            event.identity,
            purpose=event.purpose,
            origin=event.origin,
            emit=log.append,
            candidates=event.candidates,
            proposal=event.proposal,
            pin=event.pin,
            constraints=event.constraints,
            context_tokens=event.context_tokens,
        )
        # The foreground logs an event of the same object afterwards, so that a stamp which stuck would show.
        shared = {"type": "response"}
        call.emit({"type": "request", "model": call.model})
        call.emit(shared)
        log.append(shared)
        return SideCallAnswer(
            model=call.model,
            reason=call.reason,
            excluded=call.excluded,
            events=tuple(log[:-1]),
            foreground_events=tuple(log[-1:]),
            warnings=(call.warning,) if call.warning else (),
        )

    def compact(self, event: Compact) -> CompactAnswer:
        view = compact(event.messages, budget_tokens=event.budget_tokens, carrier_keys=event.carrier_keys)
        if view.changed:
            self._compacted.add(speaker(event.identity))
        return CompactAnswer(
            view=tuple(zip(view.positions, view.messages, strict=True)),
            over_budget=view.over_budget,
            warnings=("what may not be removed is more than the budget",) if view.over_budget else (),
        )

    def report(self, event: Report) -> ReportAnswer:
        assert self._reports, "the setup turns outcome reports on for a scenario that has any"
        receipt = self._reports.submit(
            command=event.command,
            exit_code=event.exit_code,
            output=event.output,
            directory=event.directory,
            identity=event.identity,
        )
        session, conversation, agent, _ = speaker(receipt.identity)
        return ReportAnswer(
            result=receipt.result,
            reason=receipt.reason,
            outcome=receipt.outcome,
            session=session,
            conversation=conversation,
            agent=agent,
        )
