"""Faults in weighing a switch."""

from typing import Any

from msgspec.structs import replace

from harness.audit.faults.seeding import Factory, Fault, misreads, overrules, remodels, retunes
from harness.policy import Decision, Request


def _drops(**inputs: Any) -> Factory:
    return misreads(lambda request: replace(request, **inputs))


def _takes_top_score(request: Request, decision: Decision) -> Decision:
    if not decision.scores or decision.gate:
        return decision
    return replace(decision, model=max(decision.scores, key=lambda score: score.given).model)


FAULTS = (
    Fault("switches-on-any-lead", "turns", "a hold against a small advantage", overrules(_takes_top_score)),
    Fault("ignores-margin", "turns", "a hold against a lead that only the margin stops", retunes(switch_margin=0)),
    Fault("ignores-warm-cache", "turns", "a warm cache that turns sampling off", _drops(cache_warmth=0.0)),
    Fault(
        "ties-go-last",
        "turns",
        "a tie between adjusted scores",
        misreads(lambda request: replace(request, candidates=request.candidates[::-1])),
    ),
    Fault(
        "ignores-switch-cost", "settings", "a hold that only the stability weight explains", retunes(stability_weight=0)
    ),
    Fault("ignores-min-turns", "settings", "a hold under min_turns_before_switch", retunes(min_turns_before_switch=0)),
    Fault("ignores-prices", "settings", "a decision that the models' prices tip", remodels(prices=None)),
    Fault("ignores-history-size", "policy inputs", "a hold that history_tokens tips", _drops(history_tokens=0)),
    Fault(
        "ignores-drift", "policy inputs", "a switch on a small lead when `decision` changes", _drops(decision_name="")
    ),
    Fault("never-rescues", "policy inputs", "a rescue from a failing owner", _drops(experience={})),
)
