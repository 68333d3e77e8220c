"""Faults in holding and releasing a conversation."""

from collections.abc import Callable

from msgspec.structs import replace

from harness.audit.faults.seeding import Factory, Fault, alters, misreads, overrules, remodels, retunes
from harness.policy import Decision, Policy, Preflight, Request
from harness.targets import PolicyTarget, Turn


def _forgets(tail: str) -> Factory:
    return misreads(
        lambda request: (
            replace(request, facts=replace(request.facts, tail="closed")) if request.facts.tail == tail else request
        )
    )


def _never_releases(request: Request) -> Request:
    return replace(request, facts=replace(request.facts, tail="result")) if request.facts.tool_calls else request


def _stays(request: Request, decision: Decision) -> Decision:
    return (
        replace(decision, model=decision.previous_model) if decision.previous_model in request.candidates else decision
    )


def _takes_proposal_when(condition: Callable[[Decision], object]) -> Factory:
    return overrules(lambda _, made: replace(made, model=made.proposal) if condition(made) else made)


def _keeps_excluded_owner(_: Request, made: Decision) -> Decision:
    return replace(made, model=made.previous_model) if made.reason == "previous_model_not_in_candidates" else made


def _follows_session(_: Request, made: Decision) -> Decision:
    return made if made.previous_model == made.situation.owner else replace(made, model=made.situation.owner)


def _system_as_user(turn: Turn) -> Turn:
    return replace(turn, messages=tuple(replace(m, role="user") if m.role == "system" else m for m in turn.messages))


class _SamplesWhileBound(Policy):
    def preflight(self, request: Request) -> Preflight:
        verdict = super().preflight(request)
        return replace(verdict, sampling_allowed=True) if verdict.reason == "tool_or_protocol_state" else verdict


def _treats_mode(mode: str) -> Factory:
    return misreads(lambda request: replace(request, mode="apply") if request.mode == mode else request)


FAULTS = (
    Fault("never-switches", "turns", "a clear advantage on a portable turn that switches", overrules(_stays)),
    Fault(
        "always-switches",
        "turns",
        "a turn that stays with its owner against the proposal",
        overrules(lambda _, made: replace(made, model=made.proposal)),
    ),
    Fault("forgets-open-call", "turns", "a hold on a history that ends in a tool call", _forgets("call")),
    Fault("forgets-tool-result", "turns", "a hold on a history that ends in a tool result", _forgets("result")),
    Fault("forgets-tool-followup", "turns", "a hold on a user message right after a result", _forgets("followup")),
    Fault("never-releases-loop", "turns", "a switch after a tool loop's final answer", misreads(_never_releases)),
    Fault(
        "ignores-response-id",
        "turns",
        "a hold on a turn with previous_response_id",
        misreads(lambda request: replace(request, previous_response_id=None)),
    ),
    Fault(
        "samples-while-bound",
        "turns",
        "any bound turn",
        lambda: PolicyTarget(_SamplesWhileBound),
    ),
    Fault(
        "reroutes-excluded-lock",
        "turns",
        "a rejection of a bound turn whose owner is not a candidate",
        _takes_proposal_when(lambda made: made.rejected and made.previous_model),
    ),
    Fault(
        "keeps-excluded-owner",
        "turns",
        "a portable turn whose owner is not a candidate",
        overrules(_keeps_excluded_owner),
    ),
    Fault("enforces-in-observe", "turns", "an observe turn that apply would hold", _treats_mode("observe")),
    Fault("enforces-in-bypass", "turns", "a bypass turn that asserts its reason or a switch", _treats_mode("bypass")),
    Fault(
        "system-message-ends-loop",
        "system messages",
        "a hold on a tool call that a system message follows",
        alters(Turn, _system_as_user),
    ),
    Fault(
        "idle-releases-lock",
        "time",
        "a hold on a bound turn after the idle timeout",
        _takes_proposal_when(lambda made: made.situation.idle and made.hard_locked),
    ),
    Fault(
        "session-drags-other-loop",
        "turns",
        "in session scope, a tool loop that stays while another conversation moves the session",
        overrules(_follows_session),
    ),
    Fault(
        "ignores-state-boundary",
        "settings",
        "provider state that moves to a model inside its excluded owner's boundary",
        remodels(boundary=""),
    ),
    Fault(
        "guesses-unknown-owner",
        "settings",
        "a bound turn without an owner, under unknown_owner: reject",
        retunes(unknown_owner="proposal"),
    ),
    Fault(
        "guesses-in-outage",
        "store outages",
        "a rejection of a bound turn with store_down",
        _takes_proposal_when(lambda made: made.situation.store_error),
    ),
)
