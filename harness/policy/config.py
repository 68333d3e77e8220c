"""Settings. The annotations validate them here, and describe them in the corpus schema."""

import math
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from harness.policy.errors import PolicyError

Scope = Literal["conversation", "session"]
Dialect = Literal["openai", "anthropic", "gemini", "deepseek", "kimi", "mistral", "openrouter"]
Capability = Literal["tools", "images", "documents", "audio", "prefill", "tool_reference"]

MAX_WINDOW = 256
"""The most outcomes and switches that a progress gate may look at, and so the most that a record keeps."""


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    """Checks its annotations on construction, which msgspec does only when decoding."""

    def __post_init__(self) -> None:
        for field in _fields(type(self)):
            value = getattr(self, field.name)
            if value is field.default:
                continue
            try:
                valid = msgspec.convert({"value": value}, _wrapper(type(self), field.name)).value
            except msgspec.ValidationError as error:
                cause = str(error).removesuffix(" - at `$.value`").replace("`$.value", "`$")
                raise PolicyError(field.name, f"{value!r} is not valid: {cause}") from None
            if isinstance(valid, float) and not math.isfinite(valid):
                raise PolicyError(field.name, "must be finite")
            msgspec.structs.force_setattr(self, field.name, valid)


@cache
def _fields(settings: type[Settings]) -> tuple[msgspec.structs.FieldInfo, ...]:
    return msgspec.structs.fields(settings)


@cache
def _wrapper(settings: type[Settings], name: str) -> Any:
    """A struct with only this field, as `value`.

    msgspec analyses a struct once, and a bare annotation on every call. While it does, it discards any exception from
    the annotation's `__hash__`, and so loses a Ctrl-C that arrives there.
    """
    annotation = next(field.type for field in _fields(settings) if field.name == name)
    return msgspec.defstruct("Wrapper", [("value", annotation)])


Price = Annotated[float, Meta(ge=0)]


class Prices(Settings, frozen=True, kw_only=True):
    """Prices per million tokens. They give an answer's cost, and set how much a warm cache weighs against a switch."""

    prompt: Annotated[Price, Meta(description="The price of uncached input.")] = 0.0
    cached_input: Annotated[Price | None, Meta(description="The price of input read from the cache.")] = None
    cache_write: Annotated[Price | None, Meta(description="The price of writing the cache. Default: `prompt`.")] = None
    cache_write_1h: Annotated[
        Price | None, Meta(description="The price of writing Anthropic's one-hour cache. Default: twice `prompt`.")
    ] = None
    output: Annotated[Price | None, Meta(description="The price of output, with reasoning.")] = None


class Model(Settings, frozen=True, kw_only=True):
    """What is known about a model. Every field is optional."""

    vendor: Annotated[str, Meta(description="Who runs the model. Side calls stay with the session's vendor.")] = ""
    quality: Annotated[
        float | None, Meta(description="Higher is better. To the progress gate, a move to a lower one is a downgrade.")
    ] = None
    priority: Annotated[int, Meta(description="Before a session has an owner, side calls take the lowest.")] = 100
    prices: Annotated[Prices | None, Meta(description="Prices per million tokens.")] = None
    boundary: Annotated[
        str, Meta(description="Models with one boundary can read each other's state. Default: the model's name.")
    ] = ""
    dialect: Annotated[Dialect | None, Meta(description="Whose rules a request to it must follow.")] = None
    context_window: Annotated[
        Annotated[int, Meta(ge=1)] | None, Meta(description="The most tokens that it takes in. Default: no limit.")
    ] = None
    max_output_tokens: Annotated[
        Annotated[int, Meta(ge=1)] | None, Meta(description="A request that asks for more is sent with this limit.")
    ] = None
    capabilities: Annotated[
        tuple[Capability, ...] | None, Meta(description="All that it can take. Default: it is not judged by these.")
    ] = None
    region: Annotated[str, Meta(description="Where it runs. Without one, it passes no constraint on regions.")] = ""
    model: Annotated[
        str, Meta(description="The model that it runs. Those that run the same one take over each other's tool loops.")
    ] = ""


class Role(Settings, frozen=True, kw_only=True):
    """The models that may do one kind of work."""

    models: Annotated[tuple[str, ...], Meta(min_length=1, description="The models that the role may use.")]
    fallback: Annotated[str, Meta(description="The role that takes over when none of them is left.")] = ""


class Tuning(Settings, frozen=True, kw_only=True):
    """How reluctant the policy is to switch."""

    switch_margin: Annotated[
        float, Meta(ge=0, description="Taken off each rival's score. The owner's stay bias of 0.10 comes on top.")
    ] = 0.05
    min_turns_before_switch: Annotated[
        int, Meta(ge=0, description="The owner is locked until the conversation has this many turns.")
    ] = 1
    stability_weight: Annotated[
        float, Meta(ge=0, description="Scales the cost of a switch: hand-off, lost cache and earlier switches.")
    ] = 1.0
    idle_timeout_seconds: Annotated[
        float, Meta(ge=0, description="After this long unseen, raw scores decide. 0 turns that off. Locks stay.")
    ] = 300.0
    unknown_owner: Annotated[
        Literal["proposal", "reject"], Meta(description="What a bound request gets when no owner is remembered.")
    ] = "proposal"
    reasoning_state: Annotated[
        Literal["strip", "hold"],
        Meta(description="Signed reasoning is stripped for another model, or holds the conversation at its issuer."),
    ] = "strip"
    unknown_reasoning: Annotated[
        Literal["keep", "strip"],
        Meta(description="Finished turns' reasoning of unknown issuer is kept with a warning, or removed."),
    ] = "strip"
    loop_failover: Annotated[
        Literal["reject", "boundary", "handoff"],
        Meta(description="Who serves a tool loop whose model is out: nobody, one of its boundary, or then any other."),
    ] = "boundary"
    failure_cooldown_seconds: Annotated[
        float, Meta(ge=0, description="How long a conversation avoids a model that failed it. 0 turns that off.")
    ] = 60.0


class ProgressGate(Settings, frozen=True, kw_only=True):
    """Asks for evidence from recorded outcomes before a conversation leaves its owner."""

    calibration_id: Annotated[
        str,
        Meta(
            pattern=r"^[^\s@]+@[^\s@]+$(?!\n)",
            description="Names these thresholds as name@version, without whitespace.",
        ),
    ]
    mode: Annotated[
        Literal["observe", "enforce"],
        Meta(description="`enforce` holds the owner; `observe` only reports the verdict."),
    ] = "observe"
    window_size: Annotated[int, Meta(ge=1, le=MAX_WINDOW, description="How many of the newest outcomes count.")] = 8
    window_ttl_seconds: Annotated[
        float, Meta(ge=1, le=86400, description="Older outcomes and switches leave the window.")
    ] = 900.0
    min_window_outcomes: Annotated[
        int, Meta(ge=0, description="Attributable outcomes needed; at most `window_size`.")
    ] = 3
    min_consecutive_regressions: Annotated[
        int, Meta(ge=0, description="The bad streak an escalation needs; at most `window_size`.")
    ] = 2
    min_consecutive_recoveries: Annotated[
        int, Meta(ge=0, description="The good streak a downgrade needs; at most the bad one.")
    ] = 2
    cooldown_seconds: Annotated[
        float, Meta(ge=0, description="How long after a switch the next one is suppressed.")
    ] = 120.0
    max_switches_per_window: Annotated[
        int, Meta(ge=0, le=MAX_WINDOW, description="Switches allowed within the TTL. 0 is no limit.")
    ] = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        for lower, upper in (
            ("min_window_outcomes", "window_size"),
            ("min_consecutive_regressions", "window_size"),
            ("min_consecutive_recoveries", "min_consecutive_regressions"),
        ):
            if getattr(self, lower) > getattr(self, upper):
                raise PolicyError(lower, f"{getattr(self, lower)} is more than {upper} ({getattr(self, upper)})")


_UNDECLARED = Model()


class Config(Settings, frozen=True, kw_only=True):
    """Everything that the policy is set up with."""

    scope: Annotated[Scope, Meta(description="Whether a conversation or a whole session has one owner.")] = (
        "conversation"
    )
    models: Annotated[Mapping[str, Model], Meta(description="What is known about each model.")] = {}
    tuning: Annotated[Tuning, Meta(description="How reluctant the policy is to switch.")] = Tuning()
    progress_gate: Annotated[ProgressGate | None, Meta(description="The optional progress gate.")] = None
    roles: Annotated[Mapping[str, Role], Meta(description="The roles that a request may name.")] = {}
    records_responses: Annotated[
        bool, Meta(description="Every response goes to `record_response`. Otherwise the store says whether any has.")
    ] = False
    limits_delegates: Annotated[
        bool, Meta(description="A sub-agent may inherit constraints. Any `region` implies it. Turn it off if none can.")
    ] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, role in self.roles.items():
            if role.fallback and role.fallback not in self.roles:
                raise PolicyError(f"roles.{name}.fallback", f"{role.fallback!r} is not a role")
        for name in filter(None, self.roles):
            chain = self.fallbacks(name)
            if self.roles[chain[-1]].fallback == name:
                circle = " -> ".join((*chain, name))
                raise PolicyError(f"roles.{name}.fallback", f"the fallbacks form a circle: {circle}")

    @property
    def has_regions(self) -> bool:
        return any(model.region for model in self.models.values())

    @property
    def may_limit_delegates(self) -> bool:
        return self.limits_delegates or self.has_regions

    def fallbacks(self, role: str) -> list[str]:
        """The role, and then each that would take over from it."""
        chain: dict[str, None] = {}
        while role and role not in chain:
            chain[role] = None
            role = self.roles[role].fallback
        return list(chain)

    def model(self, name: str) -> Model:
        """The model's entry. One that was never declared has the defaults."""
        return self.models.get(name, _UNDECLARED)

    def boundary(self, name: str) -> str:
        """The state boundary that the model is in."""
        return self.model(name).boundary or name
