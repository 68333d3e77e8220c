"""May the proposer explore at random? The first condition that holds decides."""

from msgspec import Struct

from harness.policy.rules.request import Request
from harness.policy.rules.situation import Situation

STEADY_WARMTH = 0.65


class Preflight(Struct, frozen=True, kw_only=True):
    sampling_allowed: bool
    """Protection's own verdict, for logs and reports. A proposer should read `may_sample`."""
    reason: str

    @property
    def may_sample(self) -> bool:
        """Under `bypass` protection is off: it grants nothing, and forbids nothing either."""
        return self.sampling_allowed or self.reason == "decision_bypass"


def preflight(request: Request, situation: Situation) -> Preflight:
    if request.mode == "bypass":
        return Preflight(sampling_allowed=False, reason="decision_bypass")
    if not situation.identified:
        return Preflight(sampling_allowed=False, reason="missing_identity")
    if request.mode == "observe":
        return Preflight(sampling_allowed=True, reason="observe_only")
    if situation.bound:
        return Preflight(sampling_allowed=False, reason="tool_or_protocol_state")
    if situation.owner and request.cache_warmth >= STEADY_WARMTH and not request.cold_cache:
        return Preflight(sampling_allowed=False, reason="steady_state")
    return Preflight(sampling_allowed=True, reason="no_tool_or_protocol_state")
