"""Which model a bound request belongs to."""

from typing import NamedTuple

from harness.policy.config import Config
from harness.policy.identity import digest, trimmed
from harness.policy.memory.attribution import Attribution
from harness.policy.memory.issuers import UNKNOWN
from harness.policy.rules.request import Request


class Binding(NamedTuple):
    provider_bound: bool
    issuers: tuple[str, ...]
    """One model, or one for each boundary that the request needs, or none if only the holder can be guessed."""
    is_guess: bool = False
    """No recorded response says whose it is."""
    has_no_evidence: bool = False
    """Whoever spoke last under its ids has no more claim to it than any other model."""


def held_keys(request: Request) -> list[str]:
    """What the request says that a server holds."""
    response_id, marks = trimmed(request.previous_response_id), request.facts._marks
    return [*marks.uploads, *marks.held, *([digest(response_id)] if response_id else [])]


def bind(
    config: Config, request: Request, attribution: Attribution, holder: str, *, is_blind: bool, records: bool
) -> Binding:
    """`records` says whether the router records its responses."""
    facts, marks, boundary = request.facts, request.facts._marks, config.boundary

    def recorded(keys: list[str]) -> list[str]:
        return [issue.model for key in reversed(keys) if (issue := attribution.recorded.get(key)) and issue.model]

    held = recorded(held_keys(request)) if request.provider_bound else []
    # An upload that no model has accepted yet may go anywhere.
    only_new_uploads = marks.new_uploads > 0 and marks.new_uploads == len(held_keys(request)) and not held
    provider_bound = request.provider_bound and not only_new_uploads
    if config.tuning.reasoning_state == "hold" and facts.reasoning and not provider_bound:
        held = _held_by_reasoning(config, request, attribution, holder)
        # Without the store, any block may be the holder's.
        provider_bound = is_blind or bool(held)
    if not (facts.tool_loop or provider_bound):
        return Binding(False, (), is_guess=only_new_uploads)
    loop = [issuer for issuer in attribution.replies[-1:] if issuer and facts.tail != "closed"]
    loop += recorded(marks.running) if facts.open_calls else []
    needed = tuple({boundary(issuer): issuer for issuer in reversed(loop + held)}.values())
    if len(needed) > 1:
        return Binding(provider_bound, needed)
    is_guess = not held and (not loop or is_unrecorded(request, attribution))
    if is_guess and request.refused_by:
        return Binding(provider_bound, (), is_guess, has_no_evidence=True)
    earlier_in_loop = attribution.replies[marks.loop_start :][::-1] if facts.tool_loop else []
    evidence = (*loop, attribution.continued, *earlier_in_loop, *(held if facts.tool_loop else ()))
    # Had the holder made this call, its response or its request would be known. A commit was lost, or much forgotten.
    is_unseen = bool(attribution.last_reply and marks.threads) and facts.tool_loop and not any(evidence)
    distrusts_holder = records and config.tuning.unknown_reasoning == "strip"
    if is_unseen and distrusts_holder and config.tuning.unknown_owner != "reject":
        return Binding(provider_bound, (), is_guess, has_no_evidence=True)
    # A loop needs its own model. Other state needs only the boundary, so the conversation can stay where it is.
    for model in (*evidence, holder, *held):
        if model and (not needed or boundary(model) == boundary(needed[0])):
            return Binding(provider_bound, (model,), is_guess)
    return Binding(provider_bound, (), is_guess)


def is_unrecorded(request: Request, attribution: Attribution) -> bool:
    """Whether a response must have issued what binds the request, and none that was recorded did."""
    facts, marks = request.facts, request.facts._marks
    of_loop = attribution.last_reply if facts.tail != "closed" else ()
    held = held_keys(request)
    keys = of_loop or [*(marks.running if facts.open_calls else ()), *(held if len(held) > marks.new_uploads else ())]
    return bool(keys) and all(issue is None or issue.is_vague for issue in map(attribution.recorded.get, keys))


def _held_by_reasoning(config: Config, request: Request, attribution: Attribution, holder: str) -> list[str]:
    """The newest block from the boundary of this thread's model. Older ones were given up when it moved."""
    issuers = [issuer for issuer in attribution.blocks.issuers if issuer != UNKNOWN]
    of_thread = (
        (attribution.continued or "".join(attribution.replies[-1:])) if request.facts.latest_reasoning else UNKNOWN
    )
    model = of_thread or holder or "".join(issuers[-1:])
    return [issuer for issuer in issuers if config.boundary(issuer) == config.boundary(model)][-1:]
