"""What a router tells the policy about one request."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from types import UnionType
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

from msgspec import Meta, Struct
from msgspec.structs import astuple, replace

from harness.policy.config import Capability, Config, Settings
from harness.policy.errors import PolicyError
from harness.policy.identity import Identity, digest, trimmed
from harness.policy.wire import Api, read_body
from harness.policy.wire.compaction import shrunk_body
from harness.policy.wire.facts import Facts, open_turn

Mode = Literal["apply", "observe", "bypass"]
_MODES = get_args(Mode)
STATE_HEADERS = ("x-codex-turn-state",)
Exclusion = Literal["authorization", "safety", "residency", "capability", "context", "budget", "role"]
Cause = Literal["failed", "timed_out", "cancelled", "refused", "unavailable", "cooling_down", "resting", Exclusion]


class Experience(Settings, frozen=True, kw_only=True):
    """How a model has done on work like this, as the router counted it."""

    good_fit: Annotated[int, Meta(ge=0, description="Times that the model suited the task.")] = 0
    underpowered: Annotated[int, Meta(ge=0, description="Times that the task was too hard for it.")] = 0
    failed: Annotated[int, Meta(ge=0, description="Times that it failed outright.")] = 0


class Constraints(Settings, frozen=True, kw_only=True, omit_defaults=True):
    """What a request's model must satisfy. No lock, score or mode overrides these."""

    allowed: Annotated[tuple[str, ...] | None, Meta(description="The only models that it may use.")] = None
    unsafe: Annotated[tuple[str, ...], Meta(description="The models that it must not use.")] = ()
    regions: Annotated[tuple[str, ...] | None, Meta(description="The only regions that it may go to.")] = None
    capabilities: Annotated[tuple[Capability, ...], Meta(description="Needed, beside what its body shows.")] = ()
    max_cost: Annotated[
        Annotated[float, Meta(ge=0)] | None, Meta(description="The most that its prompt may cost, uncached.")
    ] = None


UNCONSTRAINED = Constraints()


class FailedAttempt(Settings, frozen=True):
    """A model that did not serve a request, and why."""

    model: Annotated[str, Meta(min_length=1, description="The model that was tried, or passed over.")]
    failure: Annotated[Cause, Meta(description="How its dispatch ended, or why it was left out.")]


class Request(Struct, frozen=True, kw_only=True):
    """One request, before there is a proposal."""

    identity: Identity
    facts: Facts
    """From `read_body` or `read_messages`."""
    candidates: Sequence[str]
    """The models on offer. Ties go to the earlier one."""
    mode: Mode = "apply"
    """Under `observe` and `bypass`, only constraints, roles and failures override the proposal."""
    decision_name: str = ""
    """The router's name for the kind of task. A change of name is drift."""
    turn_index: int | None = None
    """Default: the number of assistant messages."""
    previous_response_id: str | None = None
    """Binds the request to its provider. `read_body` finds a body's own."""
    cache_warmth: float = 0.0
    """From 0 to 1, where 0 means unknown."""
    cold_cache: str = ""
    """Why the cache is known to be cold, if it is. That overrides `cache_warmth`."""
    history_tokens: int = 0
    """Tokens that the owner has seen before."""
    context_tokens: int = 0
    """Tokens in the whole request."""
    experience: Mapping[str, Experience] = {}
    """Each model's record, for a rescue."""
    constraints: Constraints = UNCONSTRAINED
    role: str = ""
    """One of the config's roles, which narrows the free choice."""
    attempts: Sequence[FailedAttempt] = ()
    """The earlier tries of this request. A model that failed, timed out, refused or is `resting` is passed over."""
    drops_reasoning: bool = False
    """For a last try after refusals: it goes without any of its reasoning, and those that refused may serve."""
    is_stuck: bool = False
    """Its loop went unserved, the user spoke again, and its model has failed again. It may then be handed off."""
    headers: Mapping[str, str] = {}
    """The client's. With them, `foreign_headers` follows a backend's token over any number of turns."""
    is_out_for_long: bool = False
    """Its loop's model has failed it, and will not be back soon. One that runs the same model may then take over."""
    tries_unknown_state: bool = False
    """State of unknown origin is sent unchanged, since the router asks again after a refusal. A guard sets this."""
    drops_unknown_reasoning: bool = False
    """For the try after such a refusal: it goes without the finished turns' reasoning of unknown origin."""
    is_route: bool = False
    """The candidates are all that serve the model which the client named. A loop that began elsewhere is handed off."""
    draining: Sequence[str] = ()
    """These take nothing that may go elsewhere. Their own loops, and what they hold, still reach them."""
    unsuited: Sequence[str] = ()
    """These lack something that it needs, and are its last resort. A loop leaves one as if that were out for long."""

    def __post_init__(self) -> None:
        fits = list(map(isinstance, astuple(self), _FIELD_TYPES.values()))
        if not all(fits):
            field = self.__struct_fields__[fits.index(False)]
            wanted = " or ".join(kind.__name__ for kind in _FIELD_TYPES[field])
            raise PolicyError(field, f"must be {wanted}, not {type(getattr(self, field)).__name__}")
        if not self.candidates or not all(isinstance(name, str) and name for name in self.candidates):
            raise PolicyError("candidates", "must be a list of one or more model names")
        if len(set(self.candidates)) != len(self.candidates):
            raise PolicyError("candidates", "must not name a model twice")
        if self.mode not in _MODES:
            raise PolicyError("mode", f"{self.mode!r} is not one of {', '.join(_MODES)}")
        if not 0 <= self.cache_warmth <= 1:
            raise PolicyError("cache_warmth", "must be from 0 to 1")
        for field in ("turn_index", "history_tokens", "context_tokens"):
            if (getattr(self, field) or 0) < 0:
                raise PolicyError(field, "must be 0 or more")
        for counts in self.experience.values():
            if not isinstance(counts, Experience):
                raise PolicyError("experience", "must map model names to Experience")
        for attempt in self.attempts:
            if not isinstance(attempt, FailedAttempt):
                raise PolicyError("attempts", "must be a list of FailedAttempt")

    @property
    def failed_models(self) -> list[str]:
        """A cancelled attempt says nothing about its model."""
        return [attempt.model for attempt in self.attempts if attempt.failure in ("failed", "timed_out")]

    @property
    def resting(self) -> list[str]:
        return [attempt.model for attempt in self.attempts if attempt.failure == "resting"]

    @property
    def refused_by(self) -> list[str]:
        """The models that have refused it as it is now."""
        is_changed = self.drops_reasoning or self.drops_unknown_reasoning
        return [] if is_changed else [one.model for one in self.attempts if one.failure == "refused"]

    @property
    def turn(self) -> int:
        return self.facts.assistant_turns if self.turn_index is None else self.turn_index

    @property
    def provider_bound(self) -> bool:
        return bool(self.facts.server_state or trimmed(self.previous_response_id))


def _classes(annotation: Any) -> tuple[type, ...]:
    """What a value may be an instance of. Any real number is a float, and a string is no sequence of names."""
    if isinstance(annotation, UnionType):
        return get_args(annotation)
    kind: Any = get_origin(annotation) or annotation
    wider: dict[Any, tuple[type, ...]] = {float: (float, Real), Sequence: (list, tuple), Literal: (str,)}
    return wider.get(kind, (kind,))


_FIELD_TYPES = {field: _classes(annotation) for field, annotation in get_type_hints(Request).items()}


class Proposal(Struct, frozen=True, kw_only=True):
    """The model that the router would pick, and its score for every candidate (higher is better)."""

    model: str
    scores: Mapping[str, float] | None = None
    """Left out, the proposed model scores 1 and the others 0."""


class Equals(Proposal, frozen=True):
    """Several models that are equally good. Its scores only mark them, and cannot be weighed against a cache."""

    short_of_quota: tuple[str, ...] = ()
    """Those that would be equals too, if they had more of their quota left."""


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


def compact_request(
    request: Request, api: Api, body: Mapping[str, Any], *, budget_tokens: int
) -> tuple[Request, Mapping[str, Any]]:
    """For a router: the request to decide on, and the body to `prepare`. `request.facts` must be this body's.

    The request keeps the whole history, by which its state is traced, and takes the size and needs of what is sent.
    """
    shrunk = shrunk_body(api, body, request.facts, budget_tokens)
    if not shrunk:
        return request, body
    sent = read_body(api, shrunk)
    facts = replace(
        request.facts,
        needs=sent.needs,
        prompt_tokens=sent.prompt_tokens,
        chained=sent.chained,
        is_compacted=True,
    )
    cold_cache = "the history was compacted"
    return replace(request, facts=facts, cold_cache=cold_cache, history_tokens=0, context_tokens=0), shrunk


def freed_of_its_credit(facts: Facts) -> Facts:
    """A refusal's token is meant for another model. Where it only earns a discount, a guard lets it bind nothing."""
    if not facts.fallback_credit or facts.needs_its_credit:
        return facts
    server_state = tuple([kind for kind in facts.server_state if kind != "fallback_credit"])
    return replace(facts, server_state=server_state, held=[key for key in facts.held if key != facts.fallback_credit])


def would_be_refused_elsewhere(config: Config, request: Request) -> bool:
    """Whether only its own boundary can take a bound request, so that asking each in turn will find that one."""
    if request.provider_bound:
        return not trimmed(request.identity.tenant)  # With a tenant, such state is not searched for.
    # An earlier signature may be that of a backend which has since handed the loop off.
    is_signed = any(reply.has_signature for reply in open_turn(request.facts)[-1:])
    return is_signed and _all_check_the_same_signatures(config, request)


def _all_check_the_same_signatures(config: Config, request: Request) -> bool:
    dialects = {config.model(name).dialect for name in _possible_issuers(config, request)}
    may_differ_unsaid = None in dialects and request.facts.signatures_are_extensions
    return len(dialects) == 1 and not may_differ_unsaid


def boundaries_of(config: Config, request: Request) -> set[str]:
    """Those that the request's loop could stay in, whether or not they are on offer now."""
    return set(map(config.boundary, _possible_issuers(config, request)))


def _possible_issuers(config: Config, request: Request) -> Sequence[str]:
    return request.candidates if request.is_route else (*request.candidates, *config.models)


def run_the_same_model(config: Config, one: str, other: str) -> bool:
    runs = config.model(one).model
    return bool(runs) and config.model(other).model == runs


def held_keys(request: Request) -> list[str]:
    """The keys of what the request says that a server holds."""
    response_id = trimmed(request.previous_response_id)
    return [*request.facts.uploads, *request.facts.held, *([digest(response_id)] if response_id else [])]


def state_headers(request: Request) -> dict[str, str]:
    """The key of each header's value, where a backend has issued that."""
    if not request.headers:
        return {}
    values = {name.lower(): value for name, value in request.headers.items()}
    return {name: digest(f"{name}: {values[name]}") for name in STATE_HEADERS if name in values}
