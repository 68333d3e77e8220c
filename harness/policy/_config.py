"""Settings. The annotations validate them here, and describe them in the corpus schema."""

import math
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from harness.policy._errors import PolicyError

Scope = Literal["conversation", "session"]

MAX_WINDOW = 256
"""The most outcomes and switches that a gate may look at, and so the most that a record keeps."""


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    """Checks its annotations on construction, which msgspec does only when decoding."""

    def __post_init__(self) -> None:
        for field in _fields(type(self)):
            value = getattr(self, field.name)
            if value is field.default:
                continue
            try:
                valid = msgspec.convert(value, field.type)
            except msgspec.ValidationError as error:
                raise PolicyError(field.name, f"{value!r} is not valid: {error}") from None
            if isinstance(valid, float) and not math.isfinite(valid):
                raise PolicyError(field.name, "must be finite")
            msgspec.structs.force_setattr(self, field.name, valid)


@cache
def _fields(settings: type[Settings]) -> tuple[msgspec.structs.FieldInfo, ...]:
    return msgspec.structs.fields(settings)


class Prices(Settings, frozen=True, kw_only=True):
    """Prices per million tokens. They set how much a warm cache weighs against a switch."""

    prompt: Annotated[float, Meta(ge=0, description="The price of uncached input.")] = 0.0
    cached_input: Annotated[float, Meta(ge=0, description="The price of input read from the cache.")] = 0.0
    cache_write: Annotated[
        Annotated[float, Meta(ge=0)] | None, Meta(description="The price of writing the cache. Default: `prompt`.")
    ] = None


class Model(Settings, frozen=True, kw_only=True):
    """What is known about a model. Every field is optional."""

    vendor: Annotated[str, Meta(description="Who runs the model. Side calls stay with the session's vendor.")] = ""
    quality: Annotated[
        float | None, Meta(description="Higher is better. The gate treats a move to a lower quality as a downgrade.")
    ] = None
    priority: Annotated[int, Meta(description="Before a session has an owner, side calls take the lowest.")] = 100
    prices: Annotated[Prices | None, Meta(description="Prices per million tokens, for the cache term.")] = None
    boundary: Annotated[
        str, Meta(description="Models with one boundary can read each other's state. Default: the model's name.")
    ] = ""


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


CalibrationId = Annotated[
    str,
    Meta(pattern=r"^[^\s@]+@[^\s@]+$(?!\n)", description="Names these thresholds as name@version, without whitespace."),
]
GateMode = Annotated[
    Literal["observe", "enforce"], Meta(description="`enforce` holds the owner; `observe` only reports the verdict.")
]
WindowSize = Annotated[int, Meta(ge=1, le=MAX_WINDOW, description="How many of the newest outcomes count.")]
WindowTtl = Annotated[float, Meta(ge=1, le=86400, description="Older outcomes and switches leave the window.")]
MinOutcomes = Annotated[int, Meta(ge=0, description="Attributable outcomes needed; at most `window_size`.")]
MinRegressions = Annotated[int, Meta(ge=0, description="The bad streak an escalation needs; at most `window_size`.")]
MinRecoveries = Annotated[int, Meta(ge=0, description="The good streak a downgrade needs; at most the bad one.")]
Cooldown = Annotated[float, Meta(ge=0, description="How long after a switch the next one is suppressed.")]
MaxSwitches = Annotated[int, Meta(ge=0, le=MAX_WINDOW, description="Switches allowed within the TTL. 0 is no limit.")]


class ProgressGate(Settings, frozen=True, kw_only=True):
    """Asks for evidence from recorded outcomes before a conversation leaves its owner."""

    calibration_id: CalibrationId
    mode: GateMode = "observe"
    window_size: WindowSize = 8
    window_ttl_seconds: WindowTtl = 900.0
    min_window_outcomes: MinOutcomes = 3
    min_consecutive_regressions: MinRegressions = 2
    min_consecutive_recoveries: MinRecoveries = 2
    cooldown_seconds: Cooldown = 120.0
    max_switches_per_window: MaxSwitches = 2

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

    def model(self, name: str) -> Model:
        """The model's entry. One that was never declared has the defaults."""
        return self.models.get(name, _UNDECLARED)

    def boundary(self, name: str) -> str:
        """The state boundary that the model is in."""
        return self.model(name).boundary or name
