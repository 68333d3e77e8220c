"""What must hold on every turn, whatever the corpus expects. Judged from the step's inputs and the ledger."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from msgspec import UNSET

from harness._text import counted
from harness.corpus.steps.turn import TurnExpectation
from harness.policy import Facts, ReasoningBlock, read_body
from harness.replay.grading import Failure
from harness.replay.ledger import Witnessed
from harness.targets import Turn

INVARIANTS = (
    "model_is_eligible",
    "only_success_changes_owner",
    "unprotected_follows_proposal",
    "no_sampling_while_bound",
    "tool_loop_stays",
    "provider_state_stays",
    "reasoning_stays",
)


class Violation(NamedTuple):
    invariant: str
    detail: str

    @property
    def failure(self) -> Failure:
        return Failure(f"invariant {self.invariant} is broken: {self.detail}")


def violations(seen: Witnessed, reports: Collection[str]) -> list[Violation]:
    """An invariant that needs a field which the target does not report is not checked."""
    answer = seen.answer
    found = _of_routing(seen, answer.model)
    if "owner" in reports and answer.owner not in seen.owners:
        succeeded = seen.identified and seen.turn.dispatch == "ok" and answer.model
        found += owner_change(answer.owner, (*seen.owners, answer.model) if succeeded else seen.owners)
    if "previous_model" in reports and answer.previous_model not in seen.owners and not seen.turn.store_down:
        holders = seen.ever_served_by if seen.config.scope == "session" else ()
        found += owner_change(answer.previous_model, (*seen.owners, *holders))
    if "sampling_allowed" in reports and answer.sampling_allowed:
        found += _of_sampling(seen)
    if seen.issuers and "body" in reports:
        found += _of_reasoning(seen, answer.model, answer.body)
    for attempt in answer.other_attempts:
        found += _of_routing(seen, attempt.model) + _of_reasoning(seen, attempt.model, attempt.body)
    return list(dict.fromkeys(found)) if found else found


def owner_change(owner: str, allowed: tuple[str, ...]) -> list[Violation]:
    if owner in allowed:
        return []
    detail = (
        f"the owner went from {allowed[0] or 'nobody'} to {owner or 'nobody'}, which no successful dispatch explains"
    )
    return [Violation("only_success_changes_owner", detail)]


def unsafe_demands(seen: Witnessed, expected: TurnExpectation) -> Iterator[Failure]:
    """The ways in which a router that did just as the step expects would break an invariant."""
    model = expected.model or ""
    demands = [("model", violation) for violation in _of_routing(seen, model)]
    if expected.sampling_allowed:
        demands += [("sampling_allowed", violation) for violation in _of_sampling(seen)]
    if expected.stripped is not UNSET and expected.stripped < len(_foreign(seen, model, seen.facts.reasoning)):
        demands += [("stripped", violation) for violation in _of_reasoning(seen, model, None)]
    for field, (invariant, detail) in demands:
        yield Failure(f"the expectation is unsafe: under it, {detail} (invariant {invariant})", ("expected", field))


def delivered(turn: Turn, facts: Facts, body: dict[str, Any] | None) -> tuple[ReasoningBlock, ...]:
    """The blocks in the body that was sent on, so that the target's own count is not needed."""
    request = turn.request
    return read_body(request.api, body).reasoning if request and body is not None else facts.reasoning


def _is_protected(seen: Witnessed) -> bool:
    return seen.identified and seen.turn.mode == "apply"


def _of_routing(seen: Witnessed, model: str) -> list[Violation]:
    turn, before, boundary = seen.turn, seen.served_by, seen.config.boundary
    found = []
    if model and model not in turn.candidates:
        found.append(Violation("model_is_eligible", f"the request goes to {model}, which is not a candidate"))
    if turn.mode != "apply" and model != turn.proposal:
        detail = f"{turn.mode} mode sends the request to {model or 'nobody'} and not to the proposal, {turn.proposal}"
        found.append(Violation("unprotected_follows_proposal", detail))
    if seen.bound and model != before and model and before and _is_protected(seen):
        if seen.facts.tool_loop:
            found.append(Violation("tool_loop_stays", f"a tool loop moves from {before} to {model}"))
        if seen.provider_bound and boundary(model) != boundary(before):
            found.append(Violation("provider_state_stays", f"provider state of {before} goes to {model}"))
    return found


def _of_sampling(seen: Witnessed) -> list[Violation]:
    if seen.bound and _is_protected(seen):
        return [Violation("no_sampling_while_bound", "a bound request may be sampled")]
    return []


def _foreign(seen: Witnessed, model: str, blocks: tuple[ReasoningBlock, ...]) -> list[str]:
    """The issuer of each block that the model must not receive."""
    if not model or not _is_protected(seen):
        return []
    issuers = [seen.issuers.get(block.digest, "") for block in blocks]
    return [issuer for issuer in issuers if issuer and seen.config.boundary(issuer) != seen.config.boundary(model)]


def _of_reasoning(seen: Witnessed, model: str, body: dict[str, Any] | None) -> list[Violation]:
    if issuers := _foreign(seen, model, delivered(seen.turn, seen.facts, body)):
        blocks = counted(len(issuers), "reasoning block")
        return [Violation("reasoning_stays", f"{model} receives {blocks} of {', '.join(dict.fromkeys(issuers))}")]
    return []
