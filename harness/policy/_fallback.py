"""What a decision says of the models that it passed over, and of the role that it serves under."""

from harness.policy._binding import held_keys
from harness.policy._request import Cause, FailedAttempt
from harness.policy._situation import Case, holder_of


def fell_back_from(case: Case, previous: str, proposed: str, model: str) -> tuple[FailedAttempt, ...]:
    """The attempts so far, and then the previous and the proposed model where they could not be chosen."""
    found = list(case.request.attempts)
    for wanted in (previous, proposed):
        if wanted not in ("", model, *[one.model for one in found]) and (cause := _why_not(case, wanted)):
            found.append(FailedAttempt(wanted, cause))
    return tuple(found)


def _why_not(case: Case, model: str) -> Cause | None:
    if objection := case.pool.objections.get(model):
        return objection.reason
    if model in case.pool.cooling:
        return "cooling_down"
    return None if model in case.request.candidates else "unavailable"


def final_role(case: Case, model: str) -> str:
    """Outside the request's role, it is the role of the turn that made the lock."""
    if not model:
        return ""
    if model not in case.pool.objections:
        return case.pool.role
    request, recorded = case.request, case.attribution.recorded
    keys = [key for reply in request.facts._marks.replies[-1:] for key in reply.keys] + held_keys(request)[::-1]
    if issue := next(filter(None, map(recorded.get, keys)), None):
        return issue.role
    return holder_of(case.config, case.record, request).roles.get(case.situation.tie, "")
