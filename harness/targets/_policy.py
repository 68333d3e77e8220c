"""The built-in target: the real policy, through the calls that a router makes."""

from collections.abc import Callable

from harness.policy import Policy, Proposal, Request, read_messages
from harness.targets._protocol import Answer, Capabilities, Event, Setup, Turn, TurnAnswer


class PolicyTarget:
    capabilities = Capabilities(
        evidence="the real protection policy, with scripted proposals and outcomes; no model is called",
        honours=Turn.__struct_fields__,
        reports=TurnAnswer.__struct_fields__,
    )

    def __init__(self, make_policy: Callable[..., Policy] = Policy) -> None:
        """`make_policy(config, clock=clock)` is called for each scenario, and must give fresh memory."""
        self._make_policy = make_policy
        self._now = 0.0
        self._policy = Policy()

    def reset(self, setup: Setup) -> None:
        self._policy = self._make_policy(setup.config, clock=lambda: self._now)

    def handle(self, event: Event) -> Answer:
        assert isinstance(event, Turn)
        self._now = event.time
        return self._turn(event)

    def close(self) -> None:
        pass

    def _turn(self, turn: Turn) -> TurnAnswer:
        request = Request(
            identity=turn.identity,
            facts=read_messages(turn.messages),
            candidates=turn.candidates,
            mode=turn.mode,
            decision_name=turn.decision,
            turn_index=turn.turn_index,
            previous_response_id=turn.previous_response_id,
            cache_warmth=turn.cache_warmth,
            history_tokens=turn.history_tokens,
            context_tokens=turn.context_tokens,
            experience=turn.experience,
        )
        preflight = self._policy.preflight(request)
        decision = self._policy.decide(request, Proposal(model=turn.proposal, scores=turn.scores))
        self._policy.commit(decision)
        if turn.outcome:
            self._policy.record_outcome(decision, turn.outcome)
        return TurnAnswer(
            model=decision.model,
            previous_model=decision.previous_model,
            sampling_allowed=preflight.sampling_allowed,
            preflight_reason=preflight.reason,
            action=decision.action,
            reason=decision.reason,
            hard_locked=decision.hard_locked,
            gate=decision.gate,
            rule=decision.rule,
            explanation=decision.explanation,
            warnings=decision.warnings,
        )
