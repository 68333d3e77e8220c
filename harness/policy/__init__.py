"""The protection policy: may this conversation move to the model that the router proposes?"""

from harness.policy._async import AsyncPolicy
from harness.policy._config import Config, Model, Prices, ProgressGate, Scope, Tuning
from harness.policy._decision import Decision
from harness.policy._errors import BodyError, PolicyError, StoreError
from harness.policy._facts import Facts, Message, ReasoningBlock, read_messages
from harness.policy._gate import GateVerdict
from harness.policy._headers import read_headers
from harness.policy._policy import CommitResult, Policy, Recollection
from harness.policy._preflight import Preflight
from harness.policy._record import Outcome
from harness.policy._redis import RedisStore
from harness.policy._request import Experience, Identity, Mode, Proposal, Request
from harness.policy._rules import RULES
from harness.policy._scoring import Score
from harness.policy._situation import Situation
from harness.policy._store import MemoryStore, Store
from harness.policy._wire import Api, read_body, without_reasoning

__all__ = [
    "RULES",
    "Api",
    "AsyncPolicy",
    "BodyError",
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
    "ReasoningBlock",
    "Recollection",
    "RedisStore",
    "Request",
    "Scope",
    "Score",
    "Situation",
    "Store",
    "StoreError",
    "Tuning",
    "read_body",
    "read_headers",
    "read_messages",
    "without_reasoning",
]
