"""A tag is a claim about a step. This is what each one claims, and how that is checked."""

from collections.abc import Callable
from typing import NamedTuple

from harness.corpus.vocabulary import Tag
from harness.policy import GateVerdict
from harness.providers.apis import parts_of
from harness.providers.limits import prompt_tokens
from harness.providers.parts import of_kind
from harness.replay.invariants import fails_over, is_locked_to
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


def _had_calls(seen: Witnessed) -> bool:
    scripted = (message.role == "assistant" and message.tool_call_id for message in seen.turn.messages)
    return seen.had_tool_loop or bool(seen.reading.last_call) or any(scripted)


def _outscores_owner(seen: Witnessed, model: str) -> bool:
    scores = seen.turn.scores
    owner = seen.previous_model
    return model in scores and owner in scores and scores[model] > scores[owner]


def _barred_tie(seen: Witnessed) -> bool:
    return any(seen.terms.barred(model) and model != seen.answer.model for model in seen.ties)


def _inherits_a_bar(seen: Witnessed) -> bool:
    terms = seen.terms
    proposal = seen.turn.proposal
    return bool(terms.barred_by(proposal, terms.inherited)) and not terms.barred_by(proposal, [seen.turn.constraints])


def _left_role(seen: Witnessed) -> bool:
    role = seen.config.roles.get(seen.turn.role)
    return bool(role and seen.answer.model and seen.answer.model not in role.models)


def _failed_over(seen: Witnessed, *, in_boundary: bool) -> bool:
    model = seen.answer.model
    boundary = seen.config.boundary
    moved = fails_over(seen) and model not in ("", seen.loop_issuer)
    return moved and (boundary(model) == boundary(seen.loop_issuer)) == in_boundary


def _compacted(seen: Witnessed) -> bool:
    request = seen.turn.request
    if not (request and seen.turn.budget_tokens and seen.answer.body):
        return False
    before, after = (
        prompt_tokens(of_kind(parts_of(request.api, body), "user", "text", "call", "result"))
        for body in (request.body, seen.answer.body)
    )
    return after < before


def _verdict(needs: str, test: Callable[[GateVerdict], object]) -> Claim:
    return Claim(f"a gate verdict {needs}", lambda seen: seen.answer.gate and test(seen.answer.gate), "gate")


def _suppression(reason: str) -> Claim:
    return _verdict(f"with the reason {reason}", lambda gate: gate.reason == reason)


CLAIMS: dict[Tag, Claim] = {
    "active-tool-call": Claim(
        "a history that ends in a tool call, or has one still running",
        lambda seen: seen.reading.ending == "call" or seen.reading.is_running,
    ),
    "tool-result": Claim("a history that ends in a tool result", lambda seen: seen.reading.ending == "result"),
    "tool-followup": Claim(
        "a user message directly after a tool result", lambda seen: seen.reading.ending == "followup"
    ),
    "tool-release": Claim(
        "a switch on a portable turn after a tool exchange",
        lambda seen: _released(seen) and _had_calls(seen),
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
    "constraint-excludes": Claim(
        "a proposal that a hard constraint rules out", lambda seen: seen.terms.barred(seen.turn.proposal)
    ),
    "constraint-beats-lock": Claim("a bound request that leaves a model which a constraint rules out", _barred_tie),
    "constraint-inherited": Claim("a proposal that only an ancestor's constraints rule out", _inherits_a_bar),
    "no-eligible-model": Claim(
        "a rejection with every candidate ruled out",
        lambda seen: (
            not seen.answer.model and not any(map(seen.terms.in_role, seen.terms.admitted(seen.turn.candidates)))
        ),
    ),
    "role-fallback": Claim(
        "a model of a role's fallback", lambda seen: _left_role(seen) and seen.terms.in_role(seen.answer.model)
    ),
    "role-lock": Claim(
        "a bound request that stays outside its role",
        lambda seen: _left_role(seen) and is_locked_to(seen, seen.answer.model),
    ),
    "loop-failover": Claim(
        "a tool loop that moves inside its boundary", lambda seen: _failed_over(seen, in_boundary=True)
    ),
    "loop-handoff": Claim("a tool loop that leaves its boundary", lambda seen: _failed_over(seen, in_boundary=False)),
    "timed-out": Claim(
        "a dispatch that times out", lambda seen: seen.answer.model and seen.turn.dispatch == "timed_out"
    ),
    "failed-switch": Claim(
        "a switch whose dispatch fails or times out",
        lambda seen: _switched(seen) and seen.turn.dispatch in ("failed", "timed_out"),
    ),
    "compacted-request": Claim("a body that is sent shorter, to fit budget_tokens", _compacted, "body"),
}
