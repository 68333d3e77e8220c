"""Which backends a request keeps away from, for as long as another can serve it."""

import math

from msgspec.structs import replace

from harness.policy.rules.prompt_cache import last_model, refuser_of
from harness.policy.rules.request import Proposal, Request
from harness.policy.rules.snapshot import Snapshot


def avoided(request: Request, proposal: Proposal, snapshot: Snapshot, tie: str, now: float) -> list[str]:
    """The candidates to pass over, in the order in which to give that up. `tie` holds the request, if it is bound."""
    asked = {attempt.model for attempt in request.attempts}
    warm = last_model(request, snapshot)
    refuser = refuser_of(request, snapshot)
    ends = {}
    for model in request.candidates:
        if model in asked:
            continue
        if _has_failed_it_before(snapshot, model, tie) or (model == refuser != proposal.model):
            ends[model] = math.inf
        elif until := snapshot.health.avoided_until(model, now, is_warm=model == warm, holds_the_loop=model == tie):
            ends[model] = until
    # A backend that was only slow may yet answer, so it comes before one that is known to end the request.
    unwell = sorted(ends, key=lambda model: (ends[model], _would_trap(snapshot, model, tie), model))
    if not (request.draining or request.unsuited):
        return unwell
    unasked = [model for model in request.candidates if model not in asked]
    # A drained backend works, so it comes before those that may not. One that lacks a feature comes after them.
    drained = [model for model in unasked if model in request.draining and model != tie and model not in ends]
    unsuited = [model for model in unasked if model in request.unsuited]
    unsuited.sort(key=lambda model: (model != tie, model in ends, model in request.draining))
    return [model for model in drained + unwell if model not in unsuited] + unsuited


def with_what_its_backend_lacks(request: Request, tie: str) -> Request:
    """No wait gives a backend a feature. Another model takes over only once the user speaks, as after any failure."""
    if tie not in request.unsuited:
        return request
    return replace(request, is_out_for_long=True, is_stuck=request.is_stuck or bool(request.facts.last_words))


def with_earlier_failures(request: Request, snapshot: Snapshot, tie: str, now: float) -> Request:
    """After some failures a request can go nowhere else. So the loop's next request is handed off in its place."""
    if not _has_failed_it_before(snapshot, tie, tie):
        return request
    silence = snapshot.silences.get(tie)
    was_silent_for_long = silence is not None and silence.is_long
    is_out_for_long = was_silent_for_long or snapshot.health.is_out_for_long(tie, snapshot.conversation, now)
    return replace(
        request,
        is_out_for_long=request.is_out_for_long or is_out_for_long,
        is_stuck=request.is_stuck or snapshot.has_spoken_since_unserved,
    )


def _has_failed_it_before(snapshot: Snapshot, model: str, tie: str) -> bool:
    return _would_trap(snapshot, model, tie) or model in snapshot.silences


def _would_trap(snapshot: Snapshot, model: str, tie: str) -> bool:
    return snapshot.health.would_trap(model, snapshot.conversation, holds_the_loop=model == tie)
