"""The pure decision: a case goes in, and an explained decision comes out."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from harness.policy import _wording
from harness.policy._commit import Ticket, ticket_for
from harness.policy._errors import PolicyError
from harness.policy._facts import ReasoningBlock
from harness.policy._fallback import fell_back_from, final_role
from harness.policy._plan import Plan, plan_for
from harness.policy._progress_gate import GateVerdict
from harness.policy._request import Exclusion, FailedAttempt
from harness.policy._rules import action_of, choose, gate_would_leave
from harness.policy._scoring import Score
from harness.policy._situation import Case, Situation
from harness.policy._wire import Api, format_of, without_state

_STATE_HEADERS = ("x-codex-turn-state",)


class Decision(Struct, frozen=True, kw_only=True):
    """Where a request goes, and why. Nothing is remembered until it is committed."""

    model: str
    """The model to call; empty when the request is rejected."""
    proposal: str
    previous_model: str
    """The owner, or the holder or issuer where its lock decided; empty when there is none."""
    action: str
    """Compares `model` with the proposal, as in `hold_current` or `allow_switch`."""
    reason: str
    """A fixed string, for logs and contracts."""
    rule: str
    """The one of `RULES` that decided."""
    hard_locked: bool
    """Whether the scores had no say."""
    explanation: str
    """One line for people. Its wording may change."""
    warnings: tuple[str, ...]
    situation: Situation
    scores: tuple[Score, ...]
    """Empty unless the scores decided."""
    gate: GateVerdict | None
    """The progress gate's verdict, where it judged a move."""
    foreign_reasoning: tuple[ReasoningBlock, ...]
    """The blocks that `model` must not receive. `prepare` removes them."""
    excluded: dict[str, Exclusion] = {}
    """The first reason against each candidate that a constraint or the role ruled out."""
    final_role: str = ""
    """The role that the request is served under."""
    fell_back_from: tuple[FailedAttempt, ...] = ()
    """The models that were tried or passed over, in order."""
    _ticket: Ticket | None = None
    _plan: Plan | None = None

    @property
    def rejected(self) -> bool:
        return not self.model

    @property
    def foreign_headers(self) -> tuple[str, ...]:
        """The request headers, in lower case, that hold another model's state and must not be sent on."""
        return () if self.model in (self.situation.issuers or (self.previous_model,)) else _STATE_HEADERS


def decide(case: Case, proposed: str, key: str | None) -> Decision:
    """`key` is where a commit would write, if anywhere."""
    rule, choice = choose(case)
    explanation, cold_cache = rule.explain(case, choice), case.request.cold_cache
    foreign, plan = plan_for(case, choice.model) if choice.model else ((), None)
    takes_ownership, previous = rule.takes_ownership(case), rule.previous(case.situation)
    role, objections = final_role(case, choice.model), case.pool.objections
    return Decision(
        model=choice.model,
        proposal=proposed,
        previous_model=previous,
        action=action_of(choice, case.proposal),
        reason=choice.reason,
        rule=rule.name,
        hard_locked=choice.hard_locked,
        explanation=f"{explanation}; the cache is cold: {cold_cache}" if cold_cache else explanation,
        warnings=_wording.warnings(case, foreign, gate_would_leave(case, choice)),
        situation=case.situation,
        scores=choice.scores,
        gate=choice.gate,
        foreign_reasoning=foreign,
        excluded={model: objection.reason for model, objection in objections.items() if model != choice.model},
        final_role=role,
        fell_back_from=fell_back_from(case, previous, proposed, choice.model),
        _plan=plan,
        _ticket=ticket_for(key, case, choice.model, role, takes_ownership) if key and choice.model else None,
    )


def prepare(api: Api, body: Mapping[str, Any], decision: Decision) -> dict[str, Any]:
    """The body as `decision.model` accepts it. The original is not changed, and shares the parts that stay."""
    if decision.rejected:
        raise PolicyError("decision", "a rejected request must not be sent")
    plan, seals = decision._plan, {block.digest for block in decision.foreign_reasoning}
    form = format_of(api)
    if plan is None:
        return without_state(api, body, seals, None)
    outgoing = without_state(api, body, seals | plan.foreign_loose, plan.marks)
    return form.adapt(outgoing, plan.dialect) if plan.dialect else outgoing
