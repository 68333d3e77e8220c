"""The protection policy: may this conversation move to the model that the router proposes?"""

from harness.policy.config import Capability, Config, Dialect, Model, Prices, ProgressGate, Role, Scope, Tuning
from harness.policy.errors import BodyError, PolicyError, StoreError, UnservedError
from harness.policy.identity import Identity
from harness.policy.memory.record import Outcome
from harness.policy.memory.redis import RedisStore
from harness.policy.memory.sqlite import SQLiteStore
from harness.policy.memory.store import MemoryStore, Store
from harness.policy.rules.decision import Decision, prepare
from harness.policy.rules.preflight import Preflight
from harness.policy.rules.progress_gate import GateVerdict
from harness.policy.rules.request import Constraints, Exclusion, Experience, FailedAttempt, Mode, Proposal, Request
from harness.policy.rules.scoring import Score
from harness.policy.rules.situation import Situation
from harness.policy.rules.table import RULES
from harness.policy.serving.async_policy import AsyncPolicy
from harness.policy.serving.commands import Dispatch
from harness.policy.serving.guard import AsyncGuard, Guard
from harness.policy.serving.policy import CommitResult, Policy, Recollection
from harness.policy.serving.reply import Reply
from harness.policy.wire import Api, read_body, read_messages
from harness.policy.wire.clients import CLIENTS, Client, read_identity
from harness.policy.wire.facts import Facts, Message, ReasoningBlock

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
    "Reply",
    "Request",
    "Role",
    "SQLiteStore",
    "Scope",
    "Score",
    "Situation",
    "Store",
    "StoreError",
    "Tuning",
    "UnservedError",
    "prepare",
    "read_body",
    "read_identity",
    "read_messages",
]
