"""From the router's candidates to those that the rules choose among.

The hard constraints remove a model for good, and so does a failure of this very request. A role and a cooldown only
narrow the free choice: a model that a bound request is tied to stays within reach of its lock.
"""

from collections.abc import Sequence

from msgspec import Struct

from harness.policy._config import Config
from harness.policy._eligibility import Demands, Objection
from harness.policy._errors import PolicyError
from harness.policy._record import Limits, Record, elapsed
from harness.policy._request import Request


class Pool(Struct, frozen=True, kw_only=True):
    free: Sequence[str]
    """What a free choice may pick, in the candidates' order."""
    reachable: Sequence[str]
    """Those, and what a lock may hold the request with."""
    role: str
    """The first of the request's role and its fallbacks that has a model left."""
    objections: dict[str, Objection]
    cooling: Sequence[str]
    limits: Limits
    inherited: Limits


def pool_for(config: Config, request: Request, record: Record | None, inherited: Limits, tie: str, now: float) -> Pool:
    """`tie` is the model that a lock holds the request with, if one does."""
    if request.role and request.role not in config.roles:
        raise PolicyError("role", f"{request.role!r} is not a role")
    stated_tokens = max(request.context_tokens, request.history_tokens)
    demands = Demands(request.constraints, inherited, request.facts, stated_tokens)
    objections, failed = demands.objections(config, request.candidates), request.failed_models
    eligible = [model for model in request.candidates if model not in objections and model not in failed]
    role, members = _role_and_members(config, request.role, eligible)
    objections |= {
        model: Objection("role", f"is outside the role {role}") for model in eligible if model not in members
    }
    cooling = cooling_down(config, record, now) if request.mode == "apply" else {}
    free = [model for model in members if model not in cooling] or members
    home = config.boundary(tie)
    return Pool(
        free=free,
        reachable=[model for model in eligible if model in free or config.boundary(model) == home],
        role=role,
        objections={model: objections[model] for model in request.candidates if model in objections},
        cooling=[model for model in members if model not in free],
        limits=demands.limits,
        inherited=inherited,
    )


def _role_and_members(config: Config, selected: str, eligible: list[str]) -> tuple[str, list[str]]:
    for role in config.fallbacks(selected):
        if members := [model for model in eligible if model in config.roles[role].models]:
            return role, members
    return selected, [] if selected else eligible


def cooling_down(config: Config, record: Record | None, now: float) -> dict[str, float]:
    failures, seconds = record.failures if record else {}, config.tuning.failure_cooldown_seconds
    return {model: at for model, at in failures.items() if max(elapsed(at, now), 0) < seconds}
