"""The protection policy: may this conversation move to the model that the router proposes?"""

from harness.policy._config import Config, Model, Prices, ProgressGate, Scope, Tuning
from harness.policy._decision import Decision
from harness.policy._errors import PolicyError
from harness.policy._facts import Facts, Message, read_messages
from harness.policy._gate import GateVerdict
from harness.policy._policy import CommitResult, Policy, Recollection
from harness.policy._preflight import Preflight
from harness.policy._record import Outcome
from harness.policy._request import Experience, Identity, Mode, Proposal, Request
from harness.policy._rules import RULES
from harness.policy._scoring import Score
from harness.policy._situation import Situation
from harness.policy._store import MemoryStore, Store

__all__ = [
    "RULES",
    "CommitResult",
    "Config",
    "Decision",
    "Experience",
    "Facts",
    "GateVerdict",
    "Identity",
    "MemoryStore",
    "Message",
    "Mode",
    "Model",
    "Outcome",
    "Policy",
    "PolicyError",
    "Preflight",
    "Prices",
    "ProgressGate",
    "Proposal",
    "Recollection",
    "Request",
    "Scope",
    "Score",
    "Situation",
    "Store",
    "Tuning",
    "read_messages",
]
