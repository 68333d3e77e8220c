"""Faults in the progress gate."""

from typing import Any

from msgspec.structs import replace

from harness.audit.faults.seeding import Factory, Fault, alters, misconfigures, remodels
from harness.targets import Turn


def _regates(**settings: Any) -> Factory:
    return misconfigures(
        lambda config: replace(config, progress_gate=config.progress_gate and replace(config.progress_gate, **settings))
    )


_BLAMES_THE_MODEL = alters(
    Turn,
    lambda turn: replace(turn, outcome="no_progress") if turn.outcome in ("provider_error", "tool_error") else turn,
)

FAULTS = (
    Fault(
        "gate-never-enforces", "progress gate", "a switch that an enforcing gate suppresses", _regates(mode="observe")
    ),
    Fault("gate-always-enforces", "progress gate", "a switch past a gate that only observes", _regates(mode="enforce")),
    Fault("ignores-cooldown", "progress gate", "a switch suppressed for cooldown", _regates(cooldown_seconds=0)),
    Fault(
        "ignores-oscillation",
        "progress gate",
        "a switch suppressed by the oscillation guard",
        _regates(max_switches_per_window=0),
    ),
    Fault(
        "trusts-thin-evidence",
        "progress gate",
        "a switch suppressed only because there are too few outcomes",
        _regates(min_window_outcomes=0),
    ),
    Fault("blames-model-for-outage", "progress gate", "a verdict after a provider or tool error", _BLAMES_THE_MODEL),
    Fault("never-downgrades", "progress gate", "a verdict on a move to a lower quality", remodels(quality=None)),
    Fault(
        "keeps-stale-outcomes",
        "time",
        "a verdict after outcomes have outlived the window's TTL",
        _regates(window_ttl_seconds=86400),
    ),
)
