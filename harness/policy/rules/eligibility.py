"""From the router's candidates to those that the rules choose among.

The hard constraints remove a model for good, and so do a failure of this very request and a backend's cooldown. A role
and a conversation's own cooldown only narrow the free choice: a model that a bound request is tied to stays within
reach of its lock.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from harness.policy.config import Config, Model
from harness.policy.errors import PolicyError
from harness.policy.memory.record import Limits, cooling_down, rounded
from harness.policy.rules.request import Constraints, Exclusion, Request
from harness.policy.rules.snapshot import Snapshot
from harness.policy.wire.facts import Facts

_PRICED_TOKENS = 1_000_000


class Objection(NamedTuple):
    reason: Exclusion
    detail: str
    """Words that go on from the model's name."""


def limits_of(constraints: Constraints) -> Limits:
    return Limits(constraints.allowed, constraints.unsafe, constraints.regions)


class Demands:
    """What one request asks of any model."""

    def __init__(self, constraints: Constraints, inherited: Limits, facts: Facts, stated_tokens: int) -> None:
        self.limits = limits_of(constraints) & inherited
        self._needs = facts.needs.union(constraints.capabilities)
        self._prompt = stated_tokens or facts.prompt_tokens
        self._output = facts.output_tokens
        self._may_be_truncated = facts.may_be_truncated
        self._unsafe = {name.strip().casefold() for name in self.limits.unsafe}
        self._max_cost = constraints.max_cost

    def objections(self, config: Config, models: Iterable[str]) -> dict[str, Objection]:
        return {name: found for name in models if (found := self._first_objection(name, config.model(name)))}

    def _tokens_in_window(self, model: Model) -> int:
        if self._may_be_truncated:
            return 0
        # Gemini and Claude limit only the input, in whichever API they are called.
        if model.dialect in ("anthropic", "gemini"):
            return self._prompt
        return self._prompt + min(self._output, model.max_output_tokens or self._output)

    def _first_objection(self, name: str, model: Model) -> Objection | None:
        limits = self.limits
        tokens = self._tokens_in_window(model)
        if limits.allowed is not None and name not in limits.allowed:
            return Objection("authorization", "is not allowed")
        if name.strip().casefold() in self._unsafe:
            return Objection("safety", "is unsafe")
        if limits.regions is not None and not (model.region and model.region in limits.regions):
            return Objection("residency", f"runs in {model.region}" if model.region else "has no region")
        if model.capabilities is not None and (lacking := self._needs.difference(model.capabilities)):
            return Objection("capability", f"lacks {', '.join(sorted(lacking))}")
        if model.context_window is not None and model.context_window < tokens:
            return Objection("context", f"has room for {model.context_window} of the {tokens} tokens")
        if self._max_cost is None:
            return None
        if model.prices is None:
            return Objection("budget", "has no price")
        cost = rounded(model.prices.prompt * min(self._prompt, 2**63) / _PRICED_TOKENS)
        return Objection("budget", f"would charge {cost:g}") if cost > self._max_cost else None


class Pool(Struct, frozen=True, kw_only=True):
    free: Sequence[str]
    """What a free choice may pick, in the candidates' order."""
    reachable: Sequence[str]
    """Those, and what a lock may hold the request with."""
    role: str
    """The first of the request's role and its fallbacks that has a model left."""
    objections: dict[str, Objection]
    cooling: Sequence[str]
    """The models that this conversation alone avoids, since they failed it lately."""
    eligible: Sequence[str]
    """All of the role that neither a constraint nor a failure rules out."""
    resting: Sequence[str]
    """The backends that are passed over for their health. `fell_back_from` has this word for them."""
    limits: Limits
    inherited: Limits


def pool_for(
    config: Config, request: Request, snapshot: Snapshot, now: float, tie: str, resting: Sequence[str]
) -> Pool:
    """`tie` is the model that a lock holds the request with, if one does. The `resting` ones are passed over."""
    if request.role and request.role not in config.roles:
        raise PolicyError("role", f"{request.role!r} is not a role")
    stated_tokens = max(request.context_tokens, request.history_tokens)
    inherited = snapshot.inheritance.limits
    demands = Demands(request.constraints, inherited, request.facts, stated_tokens)
    objections = demands.objections(config, request.candidates)
    out = [*request.failed_models, *request.resting, *resting]
    eligible = [model for model in request.candidates if model not in objections and model not in out]
    if request.refused_by:
        eligible = _yet_to_ask(config, request.refused_by, eligible)
    role, members = _role_and_members(config, request.role, eligible)
    objections |= {
        model: Objection("role", f"is outside the role {role}") for model in eligible if model not in members
    }
    cooling = cooling_down(config, snapshot.record, now) if request.mode == "apply" else {}
    free = [model for model in members if model not in cooling] or members
    home = config.boundary(tie)
    return Pool(
        free=free,
        reachable=[model for model in eligible if model in free or config.boundary(model) == home],
        role=role,
        objections={model: objections[model] for model in request.candidates if model in objections},
        cooling=[model for model in members if model not in free],
        eligible=members,
        resting=resting,
        limits=demands.limits,
        inherited=inherited,
    )


def without_fallbacks(config: Config, pool: Pool, scores: Mapping[str, float], tie: str) -> Pool:
    """A route's fallback is no rival of its first choices. Only a lock reaches it while one of those is free."""
    first_choices = [model for model in pool.free if scores[model] == max(scores.values())]
    if not first_choices:
        return pool
    home = config.boundary(tie)
    reachable = [model for model in pool.reachable if model in first_choices or config.boundary(model) == home]
    return replace(pool, free=first_choices, reachable=reachable)


def _yet_to_ask(config: Config, refused_by: list[str], models: list[str]) -> list[str]:
    """One model speaks for its boundary, and a search for the issuer does not leave the region where it began."""
    asked = set(map(config.boundary, refused_by))
    region = config.model(refused_by[0]).region
    return [model for model in models if config.boundary(model) not in asked and config.model(model).region == region]


def _role_and_members(config: Config, selected: str, eligible: list[str]) -> tuple[str, list[str]]:
    for role in config.fallbacks(selected):
        if members := [model for model in eligible if model in config.roles[role].models]:
            return role, members
    return selected, [] if selected else eligible
