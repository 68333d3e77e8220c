"""Carries out a decision's plan on a body, and names each edit that this takes."""

from collections.abc import Mapping
from typing import Any

from harness.policy.errors import PolicyError
from harness.policy.rules.decision import Decision
from harness.policy.wire import Api, format_of, unwrapped, with_output_limit, without_state


def prepare(api: Api, body: Mapping[str, Any], decision: Decision) -> dict[str, Any]:
    """The body as `decision.model` accepts it. The original is not changed, and shares the parts that stay."""
    return edited(api, body, decision)[0]


def edited(api: Api, body: Mapping[str, Any], decision: Decision) -> tuple[dict[str, Any], list[str]]:
    """The same, and the names of its edits. What is not edited is shared, so comparing two bodies costs little."""
    plan = decision._plan
    if plan is None:
        raise PolicyError("decision", "a rejected request must not be sent")
    form = format_of(api)
    original, rewrap = unwrapped(api, body)
    foreign = {block.digest for block in decision.foreign_reasoning} | plan.foreign_unsigned
    stripped = without_state(api, original, foreign, plan.facts, spared=plan.lookalikes)
    limited = with_output_limit(api, stripped, plan.fit.max_output)
    adapted = form.adapt(limited, plan.fit)
    adapted_fields = {field for field in (*limited, *adapted) if adapted.get(field) != limited.get(field)}
    edits = {
        "compaction": plan.facts.is_compacted,
        "reasoning": foreign and stripped != original,
        "output-limit": limited != stripped,
        "dialect": adapted_fields.intersection(form.PROMPT),
        "settings": adapted_fields.difference(form.PROMPT),
    }
    return rewrap(adapted), [name for name, was_made in edits.items() if was_made]
