"""What must hold on every turn, whatever the corpus expects. Judged from the step's inputs and the ledger."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from msgspec import UNSET

from harness.corpus.steps.turn import TurnExpectation
from harness.replay.compacted import of_compaction
from harness.replay.eligibility import may_fail_over, of_attempt, of_failover, of_loop, of_offer
from harness.replay.failures import Failure, Invariant, broken
from harness.replay.ledger import Witnessed
from harness.replay.reading import reasoning_in
from harness.support.text import counted


def broken_invariants(seen: Witnessed, reports: Collection[str]) -> list[Failure]:
    """An invariant that needs a field which the target does not report is not checked."""
    answer = seen.answer
    found = _of_routing(seen, answer.model)
    if "owner" in reports and answer.owner not in seen.owners:
        succeeded = seen.identified and seen.turn.dispatch == "ok" and answer.model
        found += owner_change(answer.owner, (*seen.owners, answer.model) if succeeded else seen.owners)
    if "previous_model" in reports and answer.previous_model not in seen.owners and not seen.turn.store_down:
        # Where a lock decides, the previous model is the one that it holds the request with.
        holders: list[str] = []
        if seen.config.scope == "session" or seen.bound:
            holders += seen.ever_served_by
        if seen.bound:
            holders += (seen.loop_issuer, *seen.state_issuers)
        if seen.bound or seen.config.tuning.reasoning_state == "hold":
            holders += seen.issuers.values()
        found += owner_change(answer.previous_model, (*seen.owners, *holders))
    if "sampling_allowed" in reports and answer.sampling_allowed:
        found += _of_sampling(seen)
    if seen.issuers and "body" in reports:
        found += _of_reasoning(seen, answer.model, answer.body)
    if (original := seen.terms.original) and seen.turn.budget_tokens and answer.model and "body" in reports:
        found += of_compaction(original, answer.body or original.body, seen.turn.budget_tokens)
    for attempt in answer.other_attempts:
        found += _of_routing(seen, attempt.model) + _of_reasoning(seen, attempt.model, attempt.body)
    return list(dict.fromkeys(found))


def owner_change(owner: str, allowed: tuple[str, ...]) -> list[Failure]:
    if owner in allowed:
        return []
    detail = (
        f"the owner went from {allowed[0] or 'nobody'} to {owner or 'nobody'}, which no successful dispatch explains"
    )
    return [broken(Invariant.ONLY_SUCCESS_CHANGES_OWNER, detail)]


def unsafe_demands(seen: Witnessed, expected: TurnExpectation) -> Iterator[Failure]:
    """The ways in which a router that did just as the step expects would break an invariant."""
    model = expected.model or ""
    demands = [("model", failure) for failure in _of_routing(seen, model)]
    if expected.sampling_allowed:
        demands += [("sampling_allowed", failure) for failure in _of_sampling(seen)]
    if expected.stripped is not UNSET and expected.stripped < len(_foreign(seen, model, seen.reading.reasoning)):
        demands += [("stripped", failure) for failure in _of_reasoning(seen, model, None)]
    for field, failure in demands:
        message = f"the expectation is unsafe: under it, {failure.detail} (invariant {failure.invariant})"
        yield Failure(message, ("expected", field))


def delivered(seen: Witnessed, body: dict[str, Any] | None) -> Sequence[str]:
    """The blocks in the body that was sent on, so that the target's own count is not needed."""
    request = seen.turn.request
    return reasoning_in(request, body) if request and body is not None else seen.reading.reasoning


def _of_routing(seen: Witnessed, model: str) -> list[Failure]:
    turn = seen.turn
    terms = seen.terms
    boundary = seen.config.boundary
    found: list[Failure] = []
    if model:
        found += of_attempt(terms, model, is_locked=is_locked_to(seen, model))
        found += of_offer(model, turn.candidates)
    if turn.mode != "apply" and model != turn.proposal and _must_follow(seen):
        detail = f"{turn.mode} mode sends the request to {model or 'nobody'} and not to the proposal, {turn.proposal}"
        found.append(broken(Invariant.UNPROTECTED_FOLLOWS_PROPOSAL, detail))
    if model and seen.protected:
        if fails_over(seen):
            found += of_failover(seen.config, seen.loop_issuer, model, terms.admitted(turn.candidates))
        elif seen.loop_issuer:
            found += of_loop(seen.loop_issuer, model, [seen.loop_issuer])
        for issuer in sorted(seen.state_issuers):
            if boundary(model) != boundary(issuer):
                found.append(broken(Invariant.PROVIDER_STATE_STAYS, f"provider state of {issuer} goes to {model}"))
    return found


def _must_follow(seen: Witnessed) -> bool:
    """Constraints and roles narrow an unprotected request too, and an outage hides what it inherits."""
    turn = seen.turn
    terms = seen.terms
    in_role = not terms.role or turn.proposal in seen.config.roles[terms.role].models
    return bool(terms.admitted([turn.proposal])) and in_role and not terms.may_be_refused


def is_locked_to(seen: Witnessed, model: str) -> bool:
    ties = seen.ties
    boundary = seen.config.boundary
    return seen.turn.mode == "apply" and seen.bound and (not ties or boundary(model) in map(boundary, ties))


def fails_over(seen: Witnessed) -> bool:
    issuer = seen.loop_issuer
    return seen.protected and may_fail_over(seen.config, issuer, seen.terms.admitted([issuer]))


def _of_sampling(seen: Witnessed) -> list[Failure]:
    if seen.bound and seen.protected:
        return [broken(Invariant.NO_SAMPLING_WHILE_BOUND, "a bound request may be sampled")]
    return []


def _foreign(seen: Witnessed, model: str, blocks: Sequence[str]) -> list[str]:
    """The issuer of each block that the model must not receive."""
    if not model or not seen.protected:
        return []
    issuers = [seen.issuers.get(block, "") for block in blocks]
    return [issuer for issuer in issuers if issuer and seen.config.boundary(issuer) != seen.config.boundary(model)]


def _of_reasoning(seen: Witnessed, model: str, body: dict[str, Any] | None) -> list[Failure]:
    if issuers := _foreign(seen, model, delivered(seen, body)):
        blocks = counted(len(issuers), "reasoning block")
        return [broken(Invariant.REASONING_STAYS, f"{model} receives {blocks} of {', '.join(dict.fromkeys(issuers))}")]
    return []
