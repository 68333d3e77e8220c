"""What the cached prompt tells a decision: which of several equals is warm, and how large the request is."""

from msgspec.structs import replace

from harness.policy.config import Config
from harness.policy.memory.earlier import Prompt
from harness.policy.memory.record import UNKNOWN
from harness.policy.rules.request import Equals, Proposal, Request, checked_scores
from harness.policy.rules.snapshot import Snapshot


def last_model(request: Request, snapshot: Snapshot) -> str:
    """The model that gave this history its last answer, as far as a guard knows. Its cache is the warm one."""
    if snapshot.prompt:
        return snapshot.prompt.model
    facts = request.facts
    keys = [facts.fallback_credit, *(facts.replies[-1].keys if facts.replies else ())]
    issuers = [issue.model for issue in map(snapshot.issues.get, keys) if issue and issue.model]
    if issuers:
        return issuers[0]
    return snapshot.record.owner if snapshot.record and facts.replies else UNKNOWN


def preferring_the_warm(
    config: Config, request: Request, proposal: Proposal, snapshot: Snapshot
) -> tuple[Request, Proposal]:
    """Proposes the last model, or else one that can read its state, if that is as good as the router's choice."""
    # A router that gives scores has named its own choice among equals. Only a cached prompt outweighs that.
    last = last_model(request, snapshot) if snapshot.prompt or isinstance(proposal, Equals) else UNKNOWN
    if last == UNKNOWN:
        return request, proposal
    scores = checked_scores(request, proposal)
    equals = [model for model in request.candidates if scores[model] == scores[proposal.model]]
    twins = [model for model in equals if config.boundary(model) == config.boundary(last)]
    if not twins:
        return request, proposal
    warm = last if last in twins else twins[0]
    warm_first = sorted(request.candidates, key=lambda model: model != warm)  # Ties go to the earlier one.
    return replace(request, candidates=warm_first), replace(proposal, model=warm)


def preferring_a_redeemer(config: Config, request: Request, proposal: Proposal, snapshot: Snapshot) -> Proposal:
    """A refusal's token pays for the cache only in its own boundary, so another model there comes first."""
    refuser = refuser_of(request, snapshot)
    if not refuser or config.boundary(proposal.model) == config.boundary(refuser):
        return proposal
    peers = [model for model in request.candidates if config.boundary(model) == config.boundary(refuser)]
    return next((Proposal(model=model) for model in peers if model != refuser), proposal)


def refuser_of(request: Request, snapshot: Snapshot) -> str:
    """The model whose refusal gave the request its token. In a route, a backend serves the fallback model too."""
    issue = snapshot.issues.get(request.facts.fallback_credit)
    return issue.model if issue and request.tries_unknown_state and not request.is_route else ""


def with_counted_size(request: Request, proposal: Proposal, prompt: Prompt) -> Request:
    """With the size and warmth that the last turn's usage shows, unless the router has given its own."""
    has_own_size = request.history_tokens or request.context_tokens
    if prompt.tokens <= 0 or request.facts.is_compacted or has_own_size:
        return request
    added = request.facts.prompt_tokens - prompt.estimate
    size = max(prompt.tokens + added, 1)
    # A router that asks for models by name must get one of them, whatever the cache is worth.
    if proposal.scores is None or isinstance(proposal, Equals):
        return replace(request, context_tokens=size)
    warmth = request.cache_warmth or min(max(prompt.cached_tokens / prompt.tokens, 0), 1)
    return replace(request, context_tokens=size, history_tokens=min(prompt.tokens, size), cache_warmth=warmth)
