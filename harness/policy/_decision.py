"""The pure decision: a case goes in, and an explained decision comes out."""

from msgspec import Struct

from harness.policy import _wording
from harness.policy._gate import GateVerdict
from harness.policy._record import Ticket
from harness.policy._rules import action_of, choose
from harness.policy._scoring import Score
from harness.policy._situation import Case, Situation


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
    )
