"""The pure decision: a case goes in, and an explained decision comes out."""

from msgspec import Struct

from harness.policy import _wording
from harness.policy._commit import Ticket
from harness.policy._facts import ReasoningBlock
from harness.policy._gate import GateVerdict
from harness.policy._issuers import foreign
from harness.policy._rules import action_of, choose
from harness.policy._scoring import Score
from harness.policy._situation import Case, Situation, holder_of


class Decision(Struct, frozen=True, kw_only=True):
    """Where a request goes, and why. Nothing is remembered until it is committed."""

    model: str
    """The model to call; empty when the request is rejected."""
    proposal: str
    previous_model: str
    """The owner, or the holder where `holder_lock` decided; empty when there is none."""
    action: str
    reason: str
    rule: str
    hard_locked: bool
    explanation: str
    warnings: tuple[str, ...]
    situation: Situation
    scores: tuple[Score, ...]
    """Empty unless the scores decided."""
    gate: GateVerdict | None
    foreign_reasoning: tuple[ReasoningBlock, ...]
    """The blocks that `model` must not receive. Pass them to `without_reasoning`."""
    _ticket: Ticket | None = None

    @property
    def rejected(self) -> bool:
        return not self.model


def decide(case: Case) -> Decision:
    rule, choice = choose(case)
    return Decision(
        model=choice.model,
        proposal=case.proposal,
        previous_model=case.situation.holder if rule == "holder_lock" else case.situation.owner,
        action=action_of(choice, case.proposal),
        reason=choice.reason,
        rule=rule,
        hard_locked=choice.hard_locked,
        explanation=_wording.explanation(case, rule, choice),
        warnings=_wording.warnings(case),
        situation=case.situation,
        scores=choice.scores,
        gate=choice.gate,
        foreign_reasoning=_foreign_reasoning(case, choice.model),
    )


def _foreign_reasoning(case: Case, model: str) -> tuple[ReasoningBlock, ...]:
    facts, boundary = case.request.facts, case.config.boundary
    if not (facts.reasoning and model and case.situation.identified and case.request.mode == "apply"):
        return ()
    if case.situation.store_error:
        # The turn is portable, so no block is needed, and none can be shown to be safe.
        return facts.reasoning
    holder = holder_of(case.config, case.record, case.request)
    crossed = holder.issuers.crossed or (bool(holder.model) and boundary(holder.model) != boundary(model))
    return foreign(facts, case.attribution, model=model, crossed=crossed, boundary=boundary)
