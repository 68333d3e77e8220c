"""Does experience show that the owner is failing, and that the proposal would do better?"""

from harness.policy.memory.record import rounded
from harness.policy.rules.request import Experience
from harness.policy.rules.situation import Case

_NO_EXPERIENCE = Experience()
_STRIKES = 2


def needs_rescue(case: Case) -> bool:
    owner = case.situation.owner
    if case.situation.bound or not owner or owner == case.proposal:
        return False
    return _is_failing(case.request.experience.get(owner, _NO_EXPERIENCE)) and _proposal_is_better(case)


def _is_failing(owner: Experience) -> bool:
    return owner.failed >= _STRIKES or (owner.underpowered >= _STRIKES and owner.underpowered > owner.good_fit)


def _proposal_is_better(case: Case) -> bool:
    proposal = case.request.experience.get(case.proposal, _NO_EXPERIENCE)
    if proposal.good_fit > proposal.underpowered:
        return True
    owner_score = case.scores.get(case.situation.owner)
    if owner_score is None:
        return False
    return rounded(case.scores[case.proposal] - owner_score) >= case.config.tuning.switch_margin
