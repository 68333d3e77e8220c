"""The protection policy: may this conversation move to the model that the router proposes?"""

from harness.policy._async import AsyncPolicy
from harness.policy._clients import CLIENTS, Client, read_identity
from harness.policy._config import Capability, Config, Dialect, Model, Prices, ProgressGate, Role, Scope, Tuning
from harness.policy._decision import Decision, prepare
from harness.policy._errors import BodyError, PolicyError, StoreError, UnservedError
from harness.policy._facts import Facts, Message, ReasoningBlock
from harness.policy._guard import AsyncGuard, Dispatch, Guard
from harness.policy._headers import read_headers
from harness.policy._policy import CommitResult, Policy, Recollection
from harness.policy._preflight import Preflight
from harness.policy._progress_gate import GateVerdict
from harness.policy._record import Outcome
from harness.policy._redis import RedisStore
from harness.policy._request import Constraints, Exclusion, Experience, FailedAttempt, Identity, Mode, Proposal, Request
from harness.policy._rules import RULES
from harness.policy._scoring import Score
from harness.policy._situation import Situation
from harness.policy._store import MemoryStore, Store
from harness.policy._wire import Api, read_body, read_messages, without_reasoning

__all__ = [
    "CLIENTS",
    "RULES",
    "Api",
    "AsyncGuard",
    "AsyncPolicy",
    "BodyError",
    "Capability",
    "Client",
    "CommitResult",
    "Config",
    "Constraints",
    "Decision",
    "Dialect",
    "Dispatch",
    "Exclusion",
    "Experience",
    "Facts",
    "FailedAttempt",
    "GateVerdict",
    "Guard",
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
    "Role",
    "Scope",
    "Score",
    "Situation",
    "Store",
    "StoreError",
    "Tuning",
    "UnservedError",
    "prepare",
    "read_body",
    "read_headers",
    "read_identity",
    "read_messages",
    "without_reasoning",
]
