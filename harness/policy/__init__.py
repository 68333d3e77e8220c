"""The protection policy: may this conversation move to the model that the router proposes?"""

from harness.policy.config import Capability, Config, Dialect, Model, Prices, ProgressGate, Role, Scope, Tuning
from harness.policy.errors import BodyError, PolicyError, StoreError
from harness.policy.identity import Identity
from harness.policy.memory.record import Outcome
from harness.policy.rules.decision import Decision
from harness.policy.rules.preflight import Preflight
from harness.policy.rules.preparation import prepare
from harness.policy.rules.progress_gate import GateVerdict
from harness.policy.rules.request import Constraints, Exclusion, Experience, FailedAttempt, Mode, Proposal, Request
from harness.policy.rules.scoring import Score
from harness.policy.rules.situation import Situation
from harness.policy.rules.table import RULES
from harness.policy.serving.async_policy import AsyncPolicy
from harness.policy.serving.blame import ErrorRule
from harness.policy.serving.commands import Dispatch
from harness.policy.serving.failures import Failure
from harness.policy.serving.guard import AsyncGuard, Guard
from harness.policy.serving.headers import credentials_in, joined_headers
from harness.policy.serving.overview import Standing
from harness.policy.serving.pass_through import PassThrough
from harness.policy.serving.policy import CommitResult, Policy, Recollection
from harness.policy.serving.receipt import Receipt
from harness.policy.serving.reply import Reply
from harness.policy.serving.unserved import UnservedError, api_error
from harness.policy.stores.memory import MemoryStore
from harness.policy.stores.protocol import Store
from harness.policy.stores.redis import RedisStore
from harness.policy.stores.sqlite import SQLiteStore
from harness.policy.wire import Api, read_body, read_messages
from harness.policy.wire.clients import CLIENTS, Client, read_identity
from harness.policy.wire.facts import Facts, Message, ReasoningBlock
from harness.policy.wire.resources import stored_ids_in
from harness.policy.wire.streams import from_json
from harness.policy.wire.usage import Usage, usage_in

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
    "ErrorRule",
    "Exclusion",
    "Experience",
    "Facts",
    "FailedAttempt",
    "Failure",
    "GateVerdict",
    "Guard",
    "Identity",
    "MemoryStore",
    "Message",
    "Mode",
    "Model",
    "Outcome",
    "PassThrough",
    "Policy",
    "PolicyError",
    "Preflight",
    "Prices",
    "ProgressGate",
    "Proposal",
    "ReasoningBlock",
    "Receipt",
    "Recollection",
    "RedisStore",
    "Reply",
    "Request",
    "Role",
    "SQLiteStore",
    "Scope",
    "Score",
    "Situation",
    "Standing",
    "Store",
    "StoreError",
    "Tuning",
    "UnservedError",
    "Usage",
    "api_error",
    "credentials_in",
    "from_json",
    "joined_headers",
    "prepare",
    "read_body",
    "read_identity",
    "read_messages",
    "stored_ids_in",
    "usage_in",
]
