"""Which model a bound request belongs to."""

from msgspec import Struct

from harness.policy.config import Config
from harness.policy.identity import digest, trimmed
from harness.policy.memory.attribution import Attribution
from harness.policy.memory.issuers import UNKNOWN
from harness.policy.rules.request import Request
from harness.policy.wire.facts import Facts


class Binding(Struct, frozen=True):
    provider_bound: bool
    issuers: tuple[str, ...]
    """One model, or one for each boundary that the request needs, or none if only the holder can be guessed."""
    is_guess: bool = False
    """No recorded response says whose it is."""
    has_no_evidence: bool = False
    """Whoever spoke last under its ids has no more claim to it than any other model."""


def held_keys(request: Request) -> list[str]:
    """What the request says that a server holds."""
    response_id, marks = trimmed(request.previous_response_id), request.facts
    return [*marks.uploads, *marks.held, *([digest(response_id)] if response_id else [])]


def bind(
    config: Config, request: Request, attribution: Attribution, holder: str, *, is_blind: bool, records: bool
) -> Binding:
    """`records` says whether the router records its responses."""
    facts, tuning, keys = request.facts, config.tuning, held_keys(request)
    held = _issuers_of(keys, attribution) if request.provider_bound else []
    # An upload that no model has accepted yet may go anywhere.
    new_uploads = facts.new_uploads
    only_new_uploads = new_uploads > 0 and new_uploads == len(keys) and not held
    provider_bound = request.provider_bound and not only_new_uploads
    if tuning.reasoning_state == "hold" and facts.reasoning and not provider_bound:
        held = _held_by_reasoning(config, request, attribution, holder)
        # Without the store, any block may be the holder's.
        provider_bound = is_blind or bool(held)
    if not (facts.tool_loop or provider_bound):
        return Binding(False, (), is_guess=only_new_uploads)
    loop = _issuers_of_the_loop(facts, attribution)
    needed = {config.boundary(issuer): issuer for issuer in reversed(loop + held)}
    if len(needed) > 1:
        return Binding(provider_bound, tuple(needed.values()))
    is_guess = not held and (not loop or is_unrecorded(request, attribution))
    evidence = [*loop, attribution.continued]
    if facts.tool_loop:
        evidence += [*reversed(attribution.replies[facts.loop_start :]), *held]
    # Had the holder made this call, its response or its request would be known. A commit was lost, or much forgotten.
    is_unseen = facts.tool_loop and attribution.last_reply and facts.prefix_hashes and not any(evidence)
    distrusts_holder = records and tuning.unknown_reasoning == "strip" and tuning.unknown_owner != "reject"
    if (is_guess and request.refused_by) or (is_unseen and distrusts_holder):
        return Binding(provider_bound, (), is_guess, has_no_evidence=True)
    # A loop needs its own model. Other state needs only the boundary, so the conversation can stay where it is.
    for model in (*evidence, holder, *held):
        if model and (not needed or config.boundary(model) in needed):
            return Binding(provider_bound, (model,), is_guess)
    return Binding(provider_bound, (), is_guess)


def _issuers_of(keys: list[str], attribution: Attribution) -> list[str]:
    """Those that are recorded, newest first."""
    return [issue.model for key in reversed(keys) if (issue := attribution.recorded.get(key)) and issue.model]


def _issuers_of_the_loop(facts: Facts, attribution: Attribution) -> list[str]:
    """Of the reply that waits for results, and of the calls that still run."""
    waiting = [] if facts.tail == "closed" else list(filter(None, attribution.replies[-1:]))
    return waiting + _issuers_of(facts.running, attribution) if facts.open_calls else waiting


def is_unrecorded(request: Request, attribution: Attribution) -> bool:
    """Whether a response must have issued what binds the request, and none that was recorded did."""
    facts, marks = request.facts, request.facts
    if facts.tail != "closed" and attribution.last_reply:
        keys = list(attribution.last_reply)
    else:
        keys = list(marks.running) if facts.open_calls else []
        held = held_keys(request)
        keys += held if len(held) > marks.new_uploads else []
    return bool(keys) and all(issue is None or issue.is_vague for issue in map(attribution.recorded.get, keys))


def _held_by_reasoning(config: Config, request: Request, attribution: Attribution, holder: str) -> list[str]:
    """The newest block from the boundary of this thread's model. Older ones were given up when it moved."""
    issuers = [issuer for issuer in attribution.blocks.issuers if issuer != UNKNOWN]
    if not issuers:
        return []
    of_thread = [attribution.continued, *attribution.replies[-1:]] if request.facts.latest_reasoning else []
    model = next(filter(None, [*of_thread, holder, issuers[-1]]))
    return [issuer for issuer in issuers if config.boundary(issuer) == config.boundary(model)][-1:]
