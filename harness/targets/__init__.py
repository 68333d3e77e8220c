"""Ways of reaching a router. Implement `Target` to put your own through the gate."""

from harness.targets._policy import PolicyTarget
from harness.targets.events import (
    Answer,
    Attempt,
    BackendReply,
    Compact,
    CompactAnswer,
    Event,
    Report,
    ReportAnswer,
    Response,
    Settle,
    SettleAnswer,
    SideCall,
    SideCallAnswer,
    Turn,
    TurnAnswer,
    WireRequest,
)
from harness.targets.protocol import FIELDS, INPUTS, Capabilities, Setup, Target, TargetError

__all__ = [
    "FIELDS",
    "INPUTS",
    "Answer",
    "Attempt",
    "BackendReply",
    "Capabilities",
    "Compact",
    "CompactAnswer",
    "Event",
    "PolicyTarget",
    "Report",
    "ReportAnswer",
    "Response",
    "Settle",
    "SettleAnswer",
    "Setup",
    "SideCall",
    "SideCallAnswer",
    "Target",
    "TargetError",
    "Turn",
    "TurnAnswer",
    "WireRequest",
]
