"""The hard constraints. They are applied once, before any rule, and nothing later can bring a model back."""

from collections.abc import Iterable
from typing import NamedTuple

from harness.policy._config import Config, Model
from harness.policy._facts import Facts
from harness.policy._record import Limits, rounded
from harness.policy._request import Constraints, Exclusion

_PRICED_TOKENS = 1_000_000


class Objection(NamedTuple):
    reason: Exclusion
    detail: str
    """Goes on from the model's name."""


def limits_of(constraints: Constraints) -> Limits:
    return Limits(constraints.allowed, constraints.unsafe, constraints.regions)


class Demands:
    """What one request asks of any model."""

    def __init__(self, constraints: Constraints, inherited: Limits, facts: Facts, stated_tokens: int) -> None:
        marks = facts._marks
        self.limits = limits_of(constraints) & inherited
        self._needs = marks.needs.union(constraints.capabilities)
        self._prompt, self._output = stated_tokens or marks.prompt_tokens, marks.output_tokens
        self._max_cost = constraints.max_cost

    def objections(self, config: Config, models: Iterable[str]) -> dict[str, Objection]:
        return {name: found for name in models if (found := self._first_objection(name, config.model(name)))}

    def _first_objection(self, name: str, model: Model) -> Objection | None:
        limits, tokens = self.limits, self._prompt + self._output
        if limits.allowed is not None and name not in limits.allowed:
            return Objection("authorization", "is not allowed")
        if name in limits.unsafe:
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
