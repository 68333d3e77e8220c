"""What a router tells the policy about one request."""

import math
from collections.abc import Mapping, Sequence
from itertools import repeat
from numbers import Real
from operator import attrgetter
from types import NoneType
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from harness.policy._config import Scope, Settings
from harness.policy._errors import PolicyError
from harness.policy._facts import Facts
from harness.policy._record import bounded

Mode = Literal["apply", "observe", "bypass"]
_MODES = get_args(Mode)


class Identity(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Whose request this is. Ids are trimmed, and a blank one is missing."""

    session: str | None = None
    conversation: str | None = None
    agent: str | None = None

    def __post_init__(self) -> None:
        for value in (self.session, self.conversation, self.agent):
            if value is not None and not isinstance(value, str):
                raise PolicyError("identity", f"ids must be strings, not {type(value).__name__}")


def trimmed(identifier: str | None) -> str:
    return identifier.strip() if identifier else ""


def trimmed_ids(identity: Identity) -> tuple[str, str, str]:
    """Session, conversation and agent. A missing one is empty."""
    return (identity.session or "").strip(), (identity.conversation or "").strip(), (identity.agent or "").strip()


def key_of(session: str, conversation: str, agent: str) -> str:
    """Length prefixes need no escaping, so no two identities can spell the same key."""
    return bounded(f"{len(session)}:{session}{len(conversation)}:{conversation}{len(agent)}:{agent}")


def record_key(identity: Identity, scope: Scope) -> str | None:
    """Where the identity's record lives, or None when an id that the scope needs is missing."""
    session, conversation, agent = trimmed_ids(identity)
    if not session or (scope == "conversation" and not conversation):
        return None
    return key_of(session, conversation if scope == "conversation" else "", agent)


class Experience(Settings, frozen=True, kw_only=True):
    """How a model has done on work like this, as the router counted it."""

    good_fit: Annotated[int, Meta(ge=0, description="Times that the model suited the task.")] = 0
    underpowered: Annotated[int, Meta(ge=0, description="Times that the task was too hard for it.")] = 0
    failed: Annotated[int, Meta(ge=0, description="Times that it failed outright.")] = 0


_REQUEST_TYPES: tuple[tuple[str, type | tuple[type, ...], str], ...] = (
    ("identity", Identity, "an Identity"),
    ("facts", Facts, "Facts, as read_messages and read_body return them"),
    ("candidates", (tuple, list), "a list, since its order breaks ties"),
    ("decision_name", str, "a string"),
    ("turn_index", (NoneType, int), "an integer or None"),
    ("previous_response_id", (str, NoneType), "a string or None"),
    ("cache_warmth", (float, Real), "a number"),
    ("cold_cache", str, "a string"),
    ("history_tokens", int, "an integer"),
    ("context_tokens", int, "an integer"),
    ("experience", (dict, Mapping), "a mapping"),
)
_typed_values = attrgetter(*(field for field, _, _ in _REQUEST_TYPES))
_KINDS = tuple(kind for _, kind, _ in _REQUEST_TYPES)
_COUNTS = ("turn_index", "history_tokens", "context_tokens")
_STRINGS = repeat(str)


class Request(Struct, frozen=True, kw_only=True):
    """One request, before there is a proposal."""

    identity: Identity
    facts: Facts
    candidates: Sequence[str]
    """The eligible models. Ties go to the earlier one."""
    mode: Mode = "apply"
    decision_name: str = ""
    """The router's name for the kind of task. A change of name is drift."""
    turn_index: int | None = None
    """Default: the number of assistant messages."""
    previous_response_id: str | None = None
    cache_warmth: float = 0.0
    """From 0 to 1, where 0 means unknown."""
    cold_cache: str = ""
    """Why the cache is known to be cold, if it is. That overrides `cache_warmth`."""
    history_tokens: int = 0
    context_tokens: int = 0
    experience: Mapping[str, Experience] = {}

    def __post_init__(self) -> None:
        if not all(map(isinstance, _typed_values(self), _KINDS)):
            field, _, name = next(rule for rule in _REQUEST_TYPES if not isinstance(getattr(self, rule[0]), rule[1]))
            raise PolicyError(field, f"must be {name}")
        if not self.candidates or not all(map(isinstance, self.candidates, _STRINGS)) or "" in self.candidates:
            raise PolicyError("candidates", "must be a list of one or more model names")
        if len(set(self.candidates)) != len(self.candidates):
            raise PolicyError("candidates", "must not name a model twice")
        if self.mode not in _MODES:
            raise PolicyError("mode", f"{self.mode!r} is not one of {', '.join(_MODES)}")
        if not 0 <= self.cache_warmth <= 1:
            raise PolicyError("cache_warmth", "must be from 0 to 1")
        if (self.turn_index or 0) < 0 or self.history_tokens < 0 or self.context_tokens < 0:
            field = next(name for name in _COUNTS if (getattr(self, name) or 0) < 0)
            raise PolicyError(field, "must be 0 or more")
        for counts in self.experience.values():
            if not isinstance(counts, Experience):
                raise PolicyError("experience", "must map model names to Experience")

    @property
    def turn(self) -> int:
        return self.facts.assistant_turns if self.turn_index is None else self.turn_index

    @property
    def provider_bound(self) -> bool:
        return bool(self.facts.server_state or trimmed(self.previous_response_id))


class Proposal(Struct, frozen=True, kw_only=True):
    """The model that the router would pick, and its score for every candidate (higher is better)."""

    model: str
    scores: Mapping[str, float] | None = None
    """Left out, the proposed model scores 1 and the others 0."""


def checked_scores(request: Request, proposal: Proposal) -> Mapping[str, float]:
    """The proposal's scores, once they are known to fit the request."""
    if not isinstance(proposal, Proposal):
        raise PolicyError("proposal", f"must be a Proposal, not {type(proposal).__name__}")
    if proposal.model not in request.candidates:
        raise PolicyError("proposal", f"{proposal.model!r} is not a candidate")
    if proposal.scores is None:
        return {model: float(model == proposal.model) for model in request.candidates}
    for model in request.candidates:
        if model not in proposal.scores:
            raise PolicyError("scores", f"the candidate {model!r} has no score")
    for model, score in proposal.scores.items():
        if not isinstance(score, (float, Real)) or not math.isfinite(score):
            raise PolicyError("scores", f"the score of {model!r} is not a finite number")
    return proposal.scores
