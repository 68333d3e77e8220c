"""Reads what a response issued. Whatever a backend sends, nothing is raised: a stream must go on."""

from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from harness.policy.errors import BodyError
from harness.policy.memory.issuers import UNKNOWN
from harness.policy.memory.recorded import RECORDS_RESPONSES, Issue
from harness.policy.rules.decision import Decision
from harness.policy.rules.plan import Plan
from harness.policy.wire import Api, format_of
from harness.policy.wire.marking import Issued, issued_keys


class Heard(Struct, frozen=True):
    issues: dict[str, Issue]
    """Those that this decision's earlier events did not have."""
    warnings: tuple[str, ...] = ()
    is_news: bool = False
    """Whether there is anything to store."""


def listen(decision: Decision, api: Api, payloads: Iterable[object], now: float) -> Heard:
    form, plan, issues, warnings = format_of(api), decision._plan, dict[str, Issue](), list[str]()
    # Without `alt=sse`, Gemini streams a list.
    events = [event for one in payloads for event in (one if isinstance(one, list) else [one]) if event != "[DONE]"]
    if plan is None or not events:
        return Heard(issues)
    makes_a_call = False
    for event in events:
        try:
            if not isinstance(event, Mapping):
                raise BodyError((), "must be an object")
            for issued in issued_keys(form.parse_response(event, plan.so_far), plan.marks, plan.identity):
                if issued.key not in plan.heard:
                    issues[issued.key] = plan.heard[issued.key] = _issue(decision, plan, issued, now)
                    makes_a_call |= issued.is_call
        except (BodyError, TypeError, AttributeError, RecursionError) as error:
            cause = f"a response of {decision.model} is not in the form of {api}, and was not all recorded: {error}"
            warnings.append(cause)
    if makes_a_call:
        # All that came with a call is needed when its result arrives, such as the id of a stored response.
        opened = {key: replace(issue, is_open=True) for key, issue in plan.heard.items() if not issue.is_open}
        plan.heard |= opened
        issues |= opened
    if plan.is_first_record:
        issues[RECORDS_RESPONSES] = Issue(UNKNOWN, now)
    return Heard(issues, tuple(warnings), is_news=bool(issues or plan.answered))


def _issue(decision: Decision, plan: Plan, issued: Issued, now: float) -> Issue:
    if not issued.is_chained:
        return Issue(decision.model, now, role=decision.final_role, is_vague=issued.is_vague)
    issue = Issue(decision.model, now, plan.after, plan.depth, decision.final_role, plan.marks.is_compacted)
    plan.after, plan.depth = issued.key, plan.depth + 1
    return issue
