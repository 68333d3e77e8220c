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


def held_keys(request: Request) -> list[str]:
    """What the request says that a server holds."""
    response_id, marks = trimmed(request.previous_response_id), request.facts._marks
    return [*marks.uploads, *marks.held, *([digest(response_id)] if response_id else [])]


def bind(config: Config, request: Request, attribution: Attribution, holder: str, *, is_blind: bool) -> Binding:
    facts, marks, boundary = request.facts, request.facts._marks, config.boundary

    def recorded(keys: list[str]) -> list[str]:
        return [issue.model for key in reversed(keys) if (issue := attribution.recorded.get(key)) and issue.model]

    held = recorded(held_keys(request)) if request.provider_bound else []
    # An upload that no model has accepted yet may go anywhere.
    provider_bound = request.provider_bound and not (0 < marks.new_uploads == len(held_keys(request)) and not held)
    if config.tuning.reasoning_state == "hold" and facts.reasoning and not provider_bound:
        held = _held_by_reasoning(config, request, attribution, holder)
        # Without the store, any block may be the holder's.
        provider_bound = is_blind or bool(held)
    if not (facts.tool_loop or provider_bound):
        return Binding(False, ())
    loop = [issuer for issuer in attribution.replies[-1:] if issuer and facts.tail != "closed"]
    loop += recorded(marks.running) if facts.open_calls else []
    needed = tuple({boundary(issuer): issuer for issuer in reversed(loop + held)}.values())
    if len(needed) > 1:
        return Binding(provider_bound, needed)
    earlier_in_loop = attribution.replies[marks.loop_start :][::-1] if facts.tool_loop else []
    # A loop needs its own model. Other state needs only the boundary, so the conversation can stay where it is.
    for model in (*loop, attribution.continued, *earlier_in_loop, *(held if facts.tool_loop else ()), holder, *held):
        if model and (not needed or boundary(model) == boundary(needed[0])):
            return Binding(provider_bound, (model,))
    return Binding(provider_bound, ())


def is_unrecorded(request: Request, attribution: Attribution) -> bool:
    """Whether a response must have issued what binds the request, and none that was recorded did."""
    facts, marks = request.facts, request.facts._marks
    of_loop = [key for reply in marks.replies[-1:] for key in reply.keys] if facts.tail != "closed" else []
    keys = of_loop or [*(marks.running if facts.open_calls else ()), *held_keys(request)]
    return bool(keys) and attribution.recorded.keys().isdisjoint(keys)


def _held_by_reasoning(config: Config, request: Request, attribution: Attribution, holder: str) -> list[str]:
    """The newest block from the boundary of this thread's model. Older ones were given up when it moved."""
    issuers = [issuer for issuer in attribution.blocks.issuers if issuer != UNKNOWN]
    of_thread = (
        (attribution.continued or "".join(attribution.replies[-1:])) if request.facts.latest_reasoning else UNKNOWN
    )
    model = of_thread or holder or "".join(issuers[-1:])
    return [issuer for issuer in issuers if config.boundary(issuer) == config.boundary(model)][-1:]
