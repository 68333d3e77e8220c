"""The one pure decision: a request, a proposal and a snapshot go in, and an explained decision comes out."""

import itertools
import os
from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from harness.policy.config import Config
from harness.policy.identity import bounded, tenant_digest
from harness.policy.memory.commit import Ticket
from harness.policy.memory.record import holder_key, rounded
from harness.policy.rules import wording
from harness.policy.rules.avoidance import avoided, with_earlier_failures, with_what_its_backend_lacks
from harness.policy.rules.eligibility import pool_for, without_fallbacks
from harness.policy.rules.plan import Plan, plan_for
from harness.policy.rules.progress_gate import GateVerdict
from harness.policy.rules.prompt_cache import preferring_a_redeemer, preferring_the_warm, with_counted_size
from harness.policy.rules.request import (
    STATE_HEADERS,
    Cause,
    Equals,
    Exclusion,
    FailedAttempt,
    Proposal,
    Request,
    checked_scores,
    held_keys,
)
from harness.policy.rules.scoring import Score
from harness.policy.rules.situation import Case, Situation, assess, holder_of
from harness.policy.rules.snapshot import Snapshot
from harness.policy.rules.table import Choice, Rule, action_of, choose, gate_would_leave
from harness.policy.wire.facts import ReasoningBlock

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


def decide(config: Config, request: Request, proposal: Proposal, snapshot: Snapshot, now: float) -> Decision:
    """What the snapshot knows of the backends' health and of the cached prompt steers a request, and rejects none."""
    if request.mode != "apply":
        return _decide_around_cooldowns(config, request, proposal, snapshot, now)
    request, proposal = preferring_the_warm(config, request, proposal, snapshot)
    proposal = preferring_a_redeemer(config, request, proposal, snapshot)
    counted = with_counted_size(request, proposal, snapshot.prompt) if snapshot.prompt else request
    decision = _decide_around_cooldowns(config, counted, proposal, snapshot, now)
    if counted is not request and _is_rejected_for_its_size(request, decision):
        # Another model counts otherwise, and a hosted tool's reading is counted too. The backend knows best.
        return _decide_around_cooldowns(config, request, proposal, snapshot, now)
    return decision


def _is_rejected_for_its_size(request: Request, decision: Decision) -> bool:
    """If a model with room has merely failed, the request waits for that one rather than try a smaller."""
    too_small = {model for model, why in decision.excluded.items() if why == "context"}
    asked = {attempt.model for attempt in request.attempts}
    return decision.rejected and bool(too_small) and (not asked or not asked.isdisjoint(too_small))


def _decide_around_cooldowns(
    config: Config, request: Request, proposal: Proposal, snapshot: Snapshot, now: float
) -> Decision:
    """Passes over the backends in a cooldown, unless nothing else can serve. Then the soonest to end is asked."""
    situation, attribution = assess(config, request, snapshot, now)
    tie = ""
    resting = []
    if request.mode == "apply":
        tie = situation.tie
        resting = avoided(request, proposal, snapshot, tie, now)
        request = with_what_its_backend_lacks(with_earlier_failures(request, snapshot, tie, now), tie)
    while True:
        pool = pool_for(config, request, snapshot, now, tie, resting)
        scores = checked_scores(request, proposal)
        if request.is_route and isinstance(proposal, Equals):
            pool = without_fallbacks(config, pool, scores, tie)
        left = pool.free or pool.reachable
        case = Case(
            config=config,
            request=request,
            snapshot=snapshot,
            now=now,
            situation=situation,
            attribution=attribution,
            pool=pool,
            proposal=proposal.model if proposal.model in left else _best(left, scores),
            scores=scores,
            short_of_quota=proposal.short_of_quota if isinstance(proposal, Equals) else (),
        )
        rule, choice = choose(case)
        if choice.model or not resting:
            return _decision(case, rule, choice, proposal.model)
        resting = resting[1:]


def _best(models: Sequence[str], scores: Mapping[str, float]) -> str:
    return max(models, key=lambda model: rounded(scores[model]), default="")


def _decision(case: Case, rule: Rule, choice: Choice, proposed: str) -> Decision:
    model = choice.model
    previous = rule.previous(case.situation)
    explanation = rule.explain(case, choice)
    explanation += wording.why_it_left(case, model)
    if case.request.cold_cache:
        explanation += f"; the cache is cold: {case.request.cold_cache}"
    foreign, plan = plan_for(case, model, previous) if model else ((), None)
    role = _final_role(case, model)
    return Decision(
        model=model,
        proposal=proposed,
        previous_model=previous,
        action=action_of(choice, case.proposal),
        reason=choice.reason,
        rule=rule.name,
        hard_locked=choice.hard_locked,
        explanation=explanation,
        warnings=wording.warnings(case, model, foreign, gate_would_leave(case, choice)),
        situation=case.situation,
        scores=choice.scores,
        gate=choice.gate,
        foreign_reasoning=foreign,
        excluded={name: objection.reason for name, objection in case.pool.objections.items() if name != model},
        final_role=role,
        fell_back_from=_fell_back_from(case, previous, proposed, model),
        _plan=plan,
        _ticket=_ticket_for(case, model, role, rule.takes_ownership(case)),
    )


def _fell_back_from(case: Case, previous: str, proposed: str, model: str) -> tuple[FailedAttempt, ...]:
    """The attempts so far, and then the previous and the proposed model where they could not be chosen."""
    found = [*case.request.attempts, *[FailedAttempt(name, "resting") for name in case.pool.resting]]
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


def _final_role(case: Case, model: str) -> str:
    """Outside the request's role, it is the role of the turn that made the lock."""
    if not model:
        return ""
    if model not in case.pool.objections:
        return case.pool.role
    keys = [*case.attribution.last_reply, *reversed(held_keys(case.request))]
    if issue := next(filter(None, map(case.snapshot.issues.get, keys)), None):
        return issue.role
    return holder_of(case.config, case.snapshot, case.request).roles.get(case.situation.tie, "")


def _ticket_for(case: Case, model: str, role: str, takes_ownership: bool) -> Ticket | None:
    key = case.snapshot.record_key
    if not (key and model):
        return None
    record = case.snapshot.record
    facts = case.request.facts
    is_unread = bool(case.situation.store_error)
    # Its reasoning was removed unseen, so what answers it must not be credited as if it had been sent.
    prefix_hashes = () if is_unread and facts.reasoning else facts.prefix_hashes
    return Ticket(
        # The id is random, because forked workers and other replicas share any counter's values.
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
        new_unsigned=case.attribution.unsigned.new,
        prefix_hashes=prefix_hashes,
        # A ticket may be stored, and a store holds only digests.
        unread=replace(facts, places=[], stored_ids=()) if is_unread else None,
        limits=case.pool.limits,
        inherited=case.pool.inherited,
        role=role,
        failed=tuple(case.request.failed_models),
        tenant=tenant_digest(case.request.identity.tenant),
    )
