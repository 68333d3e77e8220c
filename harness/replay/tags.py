"""A tag is a claim about a step. This is what each one claims, and how that is checked."""

from collections.abc import Callable
from typing import NamedTuple

from harness.corpus.vocabulary import Tag
from harness.policy import GateVerdict
from harness.replay.ledger import Witnessed


class Claim(NamedTuple):
    needs: str
    holds: Callable[[Witnessed], object]
    reads: str = "model"
    """The field that a target must report for the claim to be checked."""


def _stayed(seen: Witnessed) -> bool:
    return bool(seen.answer.model) and seen.answer.model == seen.previous_model


def _switched(seen: Witnessed) -> bool:
    return bool(seen.answer.model and seen.previous_model) and not _stayed(seen)


def _released(seen: Witnessed) -> bool:
    return _switched(seen) and not seen.bound


def _outscores_owner(seen: Witnessed, model: str) -> bool:
    scores = seen.turn.scores
    owner = seen.previous_model
    return model in scores and owner in scores and scores[model] > scores[owner]


def _verdict(needs: str, test: Callable[[GateVerdict], object]) -> Claim:
    return Claim(f"a gate verdict {needs}", lambda seen: seen.answer.gate and test(seen.answer.gate), "gate")


def _suppression(reason: str) -> Claim:
    return _verdict(f"with the reason {reason}", lambda gate: gate.reason == reason)


CLAIMS: dict[Tag, Claim] = {
    "active-tool-call": Claim(
        "a history that ends in a tool call, or has one still running",
        lambda seen: seen.facts.tail == "call" or seen.facts.open_calls,
    ),
    "tool-result": Claim("a history that ends in a tool result", lambda seen: seen.facts.tail == "result"),
    "tool-followup": Claim("a user message directly after a tool result", lambda seen: seen.facts.tail == "followup"),
    "tool-release": Claim(
        "a switch on a portable turn after a tool exchange",
        lambda seen: _released(seen) and (seen.had_tool_loop or seen.facts.tool_calls),
    ),
    "provider-bound": Claim("a request with provider state", lambda seen: seen.provider_bound),
    "provider-release": Claim(
        "a switch on a portable turn after one with provider state",
        lambda seen: _released(seen) and seen.had_provider_state,
    ),
    "small-advantage": Claim(
        "an owner that stays on a portable turn although a rival scores higher",
        lambda seen: (
            _stayed(seen) and not seen.bound and any(_outscores_owner(seen, model) for model in seen.turn.candidates)
        ),
    ),
    "clear-advantage": Claim(
        "a switch to a model that scores higher than the owner", lambda seen: _outscores_owner(seen, seen.answer.model)
    ),
    "warm-cache": Claim(
        "sampling turned off for a warm cache",
        lambda seen: seen.answer.preflight_reason == "steady_state",
        "preflight_reason",
    ),
    "candidate-boundary": Claim(
        "a previous model that is not a candidate",
        lambda seen: seen.previous_model and seen.previous_model not in seen.turn.candidates,
    ),
    "session-continuity": Claim(
        "an owner that stays in session scope", lambda seen: seen.config.scope == "session" and _stayed(seen)
    ),
    "conversation-isolation": Claim(
        "a turn that follows another conversation's, yet finds its own previous model or none",
        lambda seen: seen.has_sibling and seen.previous_model == seen.served_by,
    ),
    "first-request": Claim(
        "an identified request with no previous model", lambda seen: seen.identified and not seen.previous_model
    ),
    "missing-identity": Claim("a request without identity", lambda seen: not seen.identified),
    "observe": Claim("a request in observe mode", lambda seen: seen.turn.mode == "observe"),
    "bypass": Claim("a request in bypass mode", lambda seen: seen.turn.mode == "bypass"),
    "gate-cold-start": _suppression("cold_start"),
    "gate-insufficient-evidence": _suppression("insufficient_evidence"),
    "outcome-failure-attribution": _verdict(
        "whose window has an outcome that is not the model's doing",
        lambda gate: gate.window_count > gate.attributable_count,
    ),
    "gate-sustained-regression": _verdict(
        "that allows an escalation", lambda gate: gate.decision == "switch" and gate.origin == "escalation"
    ),
    "gate-cooldown": _suppression("cooldown"),
    "gate-observe": _verdict("that is not enforced", lambda gate: not gate.enforced),
    "gate-sustained-recovery": _verdict(
        "that allows a downgrade", lambda gate: gate.decision == "switch" and gate.origin == "downgrade"
    ),
    "gate-current-ineligible": _verdict(
        "that cannot keep an excluded owner", lambda gate: gate.application_reason.startswith("current_ineligible:")
    ),
    "gate-oscillation": _suppression("oscillation_guard"),
}
