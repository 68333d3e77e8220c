"""What the cached prompt tells a decision: which of several equals is warm, and how large the request is."""

from msgspec.structs import replace

from harness.policy.memory.prompts import Prompt
from harness.policy.rules.request import Equals, Proposal, Request, checked_scores


def preferring_the_warm(request: Request, proposal: Proposal, prompt: Prompt) -> tuple[Request, Proposal]:
    """Proposes the model that has the prompt in its cache, if that is as good as the router's choice."""
    scores = checked_scores(request, proposal)
    warm = prompt.model
    if warm not in request.candidates or scores[warm] != scores[proposal.model]:
        return request, proposal
    warm_first = sorted(request.candidates, key=lambda model: model != warm)  # Ties go to the earlier one.
    return replace(request, candidates=warm_first), replace(proposal, model=warm)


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
