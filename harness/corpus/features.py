"""What a corpus format can express, beyond plain turns."""

from typing import Literal, get_args

Feature = Literal[
    "turns",
    "progress gate",
    "time",
    "settings",
    "policy inputs",
    "session and agent ids",
    "system messages",
    "dispatch results",
    "provider bodies",
    "store outages",
    "safeguards",
    "live sessions",
    "constraints and roles",
]

FEATURES: tuple[Feature, ...] = get_args(Feature)
