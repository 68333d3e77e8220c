"""Ways of reaching a router. Implement `Target` to put your own through the gate."""

from harness.targets._policy import PolicyTarget
from harness.targets._protocol import (
    Answer,
    Capabilities,
    Event,
    Settle,
    SettleAnswer,
    Setup,
    Target,
    TargetError,
    Turn,
    TurnAnswer,
    WireRequest,
)

__all__ = [
    "Answer",
    "Capabilities",
    "Event",
    "PolicyTarget",
    "Settle",
    "SettleAnswer",
    "Setup",
    "Target",
    "TargetError",
    "Turn",
    "TurnAnswer",
    "WireRequest",
]
