"""Which model a bound request belongs to."""

from msgspec import Struct

from harness.policy.config import Config
from harness.policy.memory.attribution import Attribution
from harness.policy.memory.record import UNKNOWN
from harness.policy.rules.request import Request, held_keys
from harness.policy.rules.snapshot import Snapshot
from harness.policy.wire.facts import Facts


class Binding(Struct, frozen=True):
    provider_bound: bool
    issuers: tuple[str, ...]
    """One model, or one for each boundary that the request needs, or none if only the holder can be guessed."""
    is_guess: bool = False
    """No recorded response says whose it is."""
    has_no_evidence: bool = False
    """Whoever spoke last under its ids has no more claim to it than any other model."""


def bind(config: Config, request: Request, snapshot: Snapshot, attribution: Attribution, holder: str) -> Binding:
    """`holder` is the model that last served the conversation."""
    facts = request.facts
    keys = held_keys(request)
    of_held_state = _issuers_of(keys, snapshot) if request.provider_bound else []
    # An upload that no model has accepted yet may go anywhere.
    only_new_uploads = 0 < facts.new_uploads == len(keys) and not of_held_state
    provider_bound = request.provider_bound and not only_new_uploads
    if config.tuning.reasoning_state == "hold" and facts.reasoning and not provider_bound:
        of_held_state = _held_by_reasoning(config, facts, attribution, holder)
        # Without the store, any block may be the holder's.
        provider_bound = bool(snapshot.error or of_held_state)
    if not (facts.tool_loop or provider_bound):
        return Binding(False, (), is_guess=only_new_uploads)

    of_loop = _issuers_of_the_loop(facts, snapshot, attribution)
    by_boundary = {config.boundary(issuer): issuer for issuer in reversed(of_loop + of_held_state)}
    if len(by_boundary) > 1:
        return Binding(provider_bound, tuple(by_boundary.values()))

    is_guess = not of_held_state and (not of_loop or is_unrecorded(request, snapshot, attribution))
    evidence = [*of_loop, attribution.continued]
    if facts.tool_loop:
        evidence += [*reversed(attribution.replies[facts.loop_start :]), *of_held_state]
    # Had the holder made this call, its response or its request would be known. A commit was lost, or much forgotten.
    is_unseen_loop = facts.tool_loop and attribution.last_reply and facts.prefix_hashes and not any(evidence)
    if (is_guess and request.refused_by) or (is_unseen_loop and _distrusts_holder(config, snapshot)):
        return Binding(provider_bound, (), is_guess, has_no_evidence=True)

    # A loop needs its own model. Other state needs only the boundary, so the conversation can stay where it is.
    for model in (*evidence, holder, *of_held_state):
        if model and (not by_boundary or config.boundary(model) in by_boundary):
            if is_guess and request.is_route and model not in request.candidates:
                return Binding(provider_bound, (), is_guess, has_no_evidence=True)  # The issuer may be in this route.
            return Binding(provider_bound, (model,), is_guess)
    return Binding(provider_bound, (), is_guess)


def is_unrecorded(request: Request, snapshot: Snapshot, attribution: Attribution) -> bool:
    """Whether a response must have issued what binds the request, and none that was recorded did."""
    facts = request.facts
    if facts.tail != "closed" and attribution.last_reply:
        keys = list(attribution.last_reply)
    else:
        keys = list(facts.running) if facts.open_calls else []
        held = held_keys(request)
        if len(held) > facts.new_uploads:
            keys += held
    return bool(keys) and all(issue is None or issue.is_vague for issue in map(snapshot.issues.get, keys))


def _distrusts_holder(config: Config, snapshot: Snapshot) -> bool:
    tuning = config.tuning
    return snapshot.records_responses and tuning.unknown_reasoning == "strip" and tuning.unknown_owner != "reject"


def _issuers_of(keys: list[str], snapshot: Snapshot) -> list[str]:
    """The recorded issuers of those keys, newest first."""
    return [issue.model for key in reversed(keys) if (issue := snapshot.issues.get(key)) and issue.model]


def _issuers_of_the_loop(facts: Facts, snapshot: Snapshot, attribution: Attribution) -> list[str]:
    """The issuers of the reply that waits for results, and of the calls that still run."""
    waiting = [] if facts.tail == "closed" else list(filter(None, attribution.replies[-1:]))
    return waiting + _issuers_of(facts.running, snapshot) if facts.open_calls else waiting


def _held_by_reasoning(config: Config, facts: Facts, attribution: Attribution, holder: str) -> list[str]:
    """The issuer of the newest block from the present boundary. Older blocks were given up when the history moved."""
    issuers = [issuer for issuer in attribution.blocks.issuers if issuer != UNKNOWN]
    if not issuers:
        return []
    of_this_history = [attribution.continued, *attribution.replies[-1:]] if facts.latest_reasoning else []
    present = next(filter(None, [*of_this_history, holder, issuers[-1]]))
    return [issuer for issuer in issuers if config.boundary(issuer) == config.boundary(present)][-1:]
