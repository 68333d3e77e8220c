"""The pure decision: a case goes in, and an explained decision comes out."""

import itertools
import os
from collections.abc import Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from harness.policy.errors import PolicyError
from harness.policy.identity import bounded, tenant_digest
from harness.policy.memory.commit import Ticket
from harness.policy.memory.record import holder_key
from harness.policy.rules import wording
from harness.policy.rules.binding import held_keys
from harness.policy.rules.plan import Plan, plan_for
from harness.policy.rules.progress_gate import GateVerdict
from harness.policy.rules.request import STATE_HEADERS, Cause, Exclusion, FailedAttempt
from harness.policy.rules.scoring import Score
from harness.policy.rules.situation import Case, Situation, holder_of
from harness.policy.rules.table import action_of, choose, gate_would_leave
from harness.policy.wire import Api, fitted, unwrapped, without_state
from harness.policy.wire.facts import Facts, ReasoningBlock

_sequence = itertools.count()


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
        return self._plan.foreign_headers if self._plan else STATE_HEADERS


def decide(case: Case, proposed: str, key: str | None) -> Decision:
    """`key` is where a commit would write, if anywhere."""
    rule, choice = choose(case)
    explanation, cold_cache = rule.explain(case, choice), case.request.cold_cache
    takes_ownership, previous = rule.takes_ownership(case), rule.previous(case.situation)
    foreign, plan = plan_for(case, choice.model, previous) if choice.model else ((), None)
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
        warnings=wording.warnings(case, choice.model, foreign, gate_would_leave(case, choice)),
        situation=case.situation,
        scores=choice.scores,
        gate=choice.gate,
        foreign_reasoning=foreign,
        excluded={model: objection.reason for model, objection in objections.items() if model != choice.model},
        final_role=role,
        fell_back_from=fell_back_from(case, previous, proposed, choice.model),
        _plan=plan,
        _ticket=_ticket_for(key, case, choice.model, role, takes_ownership) if key and choice.model else None,
    )


def prepare(api: Api, body: Mapping[str, Any], decision: Decision) -> dict[str, Any]:
    """The body as `decision.model` accepts it. The original is not changed, and shares the parts that stay."""
    if (plan := decision._plan) is None:
        raise PolicyError("decision", "a rejected request must not be sent")
    seals = {block.digest for block in decision.foreign_reasoning}
    body, rewrap = unwrapped(api, body)
    body = without_state(api, body, seals | plan.foreign_loose, plan.marks, spared=plan.lookalikes)
    return rewrap(fitted(api, body, plan.fit))


def fell_back_from(case: Case, previous: str, proposed: str, model: str) -> tuple[FailedAttempt, ...]:
    """The attempts so far, and then the previous and the proposed model where they could not be chosen."""
    found = list(case.request.attempts)
    for wanted in (previous, proposed):
        if wanted not in ("", model, *[one.model for one in found]) and (cause := _why_not(case, wanted)):
            found.append(FailedAttempt(wanted, cause))
    return tuple(found)


def _why_not(case: Case, model: str) -> Cause | None:
    if objection := case.pool.objections.get(model):
        return objection.reason
    if model in case.pool.cooling:
        return "cooling_down"
    return None if model in case.request.candidates else "unavailable"


def final_role(case: Case, model: str) -> str:
    """Outside the request's role, it is the role of the turn that made the lock."""
    if not model:
        return ""
    if model not in case.pool.objections:
        return case.pool.role
    request, recorded = case.request, case.attribution.recorded
    keys = [*case.attribution.last_reply, *reversed(held_keys(request))]
    if issue := next(filter(None, map(recorded.get, keys)), None):
        return issue.role
    return holder_of(case.config, case.record, request).roles.get(case.situation.tie, "")


def _ticket_for(key: str, case: Case, model: str, role: str, takes_ownership: bool) -> Ticket:
    record, facts, is_unread = case.record, case.request.facts, bool(case.situation.store_error)
    # Its reasoning was removed unseen, so what answers it must not be credited as if it had been sent.
    threads = () if is_unread and facts.reasoning else facts.prefix_hashes
    return Ticket(
        # Random, because forked workers and other replicas share any counter's values.
        id=int.from_bytes(os.urandom(7)),
        key=key,
        epoch=record.epoch if record else None,
        order=(record.version if record else 0, case.now, next(_sequence)),
        conversation=holder_key(case.config, case.request.identity),
        model=model,
        takes_ownership=takes_ownership,
        decision_name=bounded(case.request.decision_name),
        turn_index=case.request.turn,
        assistant_turns=facts.assistant_turns,
        new_blocks=case.attribution.blocks.new,
        new_loose=case.attribution.loose.new,
        threads=threads,
        unread=_storable(facts) if is_unread else None,
        limits=case.pool.limits,
        inherited=case.pool.inherited,
        role=role,
        failed=tuple(case.request.failed_models),
        tenant=tenant_digest(case.request.identity.tenant),
    )


def _storable(facts: Facts) -> Facts:
    return replace(facts, places=[], stored_ids=())
