"""The built-in target: the real policy, through the calls that a router makes."""

from collections.abc import Callable, Mapping
from typing import Any

from harness.policy import Decision, Identity, Policy, Proposal, Request, prepare
from harness.safeguards import Trace, compact_request
from harness.targets._histories import Histories
from harness.targets._outage import Unreliable
from harness.targets._safeguards import Safeguards
from harness.targets.events import (
    Answer,
    Compact,
    Event,
    Report,
    Response,
    Settle,
    SettleAnswer,
    SideCall,
    Turn,
    TurnAnswer,
    fields_in_common,
)
from harness.targets.protocol import FIELDS, INPUTS, Capabilities, Setup

_PASSED_ON = fields_in_common(Turn, Request)


class PolicyTarget:
    capabilities = Capabilities(
        evidence="the real protection policy, with scripted proposals and outcomes; no model is called",
        honours=INPUTS,
        reports=FIELDS,
        hears_responses=True,
    )

    def __init__(self, make_policy: Callable[..., Policy] = Policy) -> None:
        """`make_policy(config, clock=clock)` is called for each scenario, and must give fresh memory."""
        self._make_policy = make_policy
        self._now = 0.0

    def reset(self, setup: Setup) -> None:
        self._policy = self._make_policy(setup.config, clock=lambda: self._now)
        self._policy.store = self._store = Unreliable(self._policy.store)
        self._safeguards = Safeguards(self._policy, setup)
        self._histories = Histories()
        self._pending: dict[int, tuple[Turn, Decision, Trace]] = {}
        self._handlers: dict[type[Event], Callable[[Any], Answer]] = {
            Turn: self._turn,
            Settle: self._settle,
            SideCall: self._safeguards.side_call,
            Compact: self._safeguards.compact,
            Report: self._safeguards.report,
        }

    def handle(self, event: Event) -> Answer:
        self._now, self._store.down = event.time, event.store_down
        answer = self._handlers[type(event)](event)
        self._store.down = False
        return answer

    def hear(self, response: Response) -> None:
        turn, decision = self._last_accepted
        assert turn.request
        assert turn.number == response.turn, "a response follows its turn, or the settle event of its turn"
        self._store.down = turn.store_down and turn.dispatch == "ok"
        for payload in response.payloads:
            self._policy.record_response(decision, turn.request.api, payload)
        self._store.down = False

    def close(self) -> None:
        pass

    def _turn(self, turn: Turn) -> TurnAnswer:
        trace, cold_cache = self._safeguards.before_turn(turn)
        inputs = {name: getattr(turn, name) for name in _PASSED_ON}
        facts = self._histories.facts(turn)
        request = Request(facts=facts, decision_name=turn.decision, cold_cache=cold_cache, **inputs)
        outgoing: Mapping[str, Any] = turn.request.body if turn.request else {}
        if turn.request and turn.budget_tokens:
            request, outgoing = compact_request(request, turn.request.api, outgoing, budget_tokens=turn.budget_tokens)
        preflight = self._policy.preflight(request)
        decision = self._policy.decide(request, Proposal(model=turn.proposal, scores=turn.scores))
        body = None
        if turn.request and not decision.rejected:
            body = prepare(turn.request.api, outgoing, decision)
            body = None if body == turn.request.body else body
        if turn.dispatch == "ok":
            self._accepted(turn, decision, trace)
        elif turn.dispatch == "pending":
            self._pending[turn.number] = turn, decision, trace
        return TurnAnswer(
            model=decision.model,
            previous_model=decision.previous_model,
            owner=self._owner(turn.identity),
            sampling_allowed=preflight.sampling_allowed,
            preflight_reason=preflight.reason,
            action=decision.action,
            reason=decision.reason,
            hard_locked=decision.hard_locked,
            gate=decision.gate,
            excluded=decision.excluded,
            final_role=decision.final_role,
            fell_back_from=decision.fell_back_from,
            rule=decision.rule,
            body=body,
            channel=trace.channel,
            segments=trace.segments,
            changed_segments=trace.changed,
            explanation=decision.explanation,
            warnings=(*decision.warnings, trace.warning) if trace.warning else decision.warnings,
        )

    def _settle(self, settle: Settle) -> SettleAnswer:
        waiting = self._pending.pop(settle.turn)
        if settle.dispatch == "ok":
            self._accepted(*waiting)
        return SettleAnswer(owner=self._owner(settle.identity))

    def _accepted(self, turn: Turn, decision: Decision, trace: Trace) -> None:
        self._policy.commit(decision)
        self._last_accepted = turn, decision
        self._safeguards.after_commit(turn, decision, trace)
        if turn.outcome:
            self._policy.record_outcome(decision, turn.outcome)

    def _owner(self, identity: Identity) -> str:
        self._store.down = False  # The grader may look where the router could not.
        memory = self._policy.recall(identity)
        return memory.owner if memory else ""
