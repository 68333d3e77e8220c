"""Reads what a response issued. Whatever a backend sends, nothing is raised: a stream must go on."""

from collections.abc import Mapping
from typing import NamedTuple

from harness.policy.errors import BodyError
from harness.policy.memory.recorded import Issue
from harness.policy.rules.decision import Decision
from harness.policy.wire import Api, format_of
from harness.policy.wire.marking import issued_keys


class Heard(NamedTuple):
    issues: dict[str, Issue]
    """Those that this decision's earlier events did not have."""
    warnings: tuple[str, ...] = ()


def listen(decision: Decision, api: Api, payload: object, now: float) -> Heard:
    form, plan, issues = format_of(api), decision._plan, dict[str, Issue]()
    if plan is None or payload == "[DONE]":
        return Heard(issues)
    try:
        # Without `alt=sse`, Gemini streams a list.
        for event in payload if isinstance(payload, list) else [payload]:
            if not isinstance(event, Mapping):
                raise BodyError((), "must be an object")
            for key, is_chained in issued_keys(form.hear(event, plan.so_far), plan.marks.history):
                if key in plan.heard:
                    continue
                plan.heard.add(key)
                after, depth = (plan.after, plan.depth) if is_chained else ("", 0)
                compacted = is_chained and plan.marks.is_compacted
                issues[key] = Issue(decision.model, now, after, depth, decision.final_role, compacted)
                if is_chained:
                    plan.after, plan.depth = key, plan.depth + 1
    except (BodyError, TypeError, AttributeError) as error:
        return Heard(
            issues, (f"a response of {decision.model} is not in the form of {api}, and was not all recorded: {error}",)
        )
    return Heard(issues)
