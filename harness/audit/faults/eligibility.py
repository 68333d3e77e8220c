"""Faults in constraints, roles, failover and the compaction of requests."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from harness.audit.faults.seeding import Factory, Fault, alters, misconfigures, mishandles, misreads, remodels, retunes
from harness.policy import Config, Constraints, Facts, Identity, Request
from harness.targets import SideCall, Turn, TurnAnswer


def _drops(**constraints: Any) -> Factory:
    return misreads(lambda request: replace(request, constraints=replace(request.constraints, **constraints)))


def _unconstrained_when(condition: Callable[[Turn], object]) -> Factory:
    return alters(Turn, lambda turn: replace(turn, constraints=Constraints()) if condition(turn) else turn)


def _unrelated(identity: Identity) -> Identity:
    """Makes a sub-agent a session of its own."""
    return replace(identity, parent=None, session=f"{identity.session}{identity.agent or ''}")


def _without_fallbacks(config: Config) -> Config:
    return replace(config, roles={name: replace(role, fallback="") for name, role in config.roles.items()})


def _widens_failover(config: Config) -> Config:
    wider = {"reject": "boundary", "boundary": "handoff"}.get(config.tuning.loop_failover, "handoff")
    return replace(config, tuning=replace(config.tuning, loop_failover=wider))


def _hands_off_first(config: Config) -> Config:
    apart = {name: replace(model, boundary="") for name, model in config.models.items()}
    return replace(config, models=apart) if config.tuning.loop_failover == "handoff" else config


def _blind_to_bodies(request: Request) -> Request:
    """Drops the facts of a request that has no assistant turn and no provider's state."""
    is_plain = not (request.facts.assistant_turns or request.provider_bound)
    return replace(request, facts=Facts()) if is_plain else request


def _role_breaks_locks(turn: Turn, real: Callable[[Turn], TurnAnswer]) -> TurnAnswer:
    answer = real(turn)
    is_outside = answer.hard_locked and answer.model and turn.role and answer.final_role != turn.role
    return replace(answer, model=turn.proposal) if is_outside else answer


def _cuts_blindly(turn: Turn, real: Callable[[Turn], TurnAnswer]) -> TurnAnswer:
    """Keeps the first entry and the last round, whatever lies between."""
    answer = real(turn)
    if not (turn.budget_tokens and answer.body):
        return answer
    history = next(field for field in ("messages", "input", "contents") if field in answer.body)
    entries = answer.body[history]
    return replace(answer, body={**answer.body, history: [*entries[:1], *entries[1:][-2:]]})


_FAULTS: dict[str, tuple[str, Factory]] = {
    "ignores-authorization": ("a proposal that is not allowed", _drops(allowed=None)),
    "ignores-safety": ("a proposal that is unsafe", _drops(unsafe=())),
    "ignores-residency": ("a proposal outside the regions", _drops(regions=None)),
    "ignores-capabilities": ("a proposal that lacks a capability", remodels(capabilities=None)),
    "ignores-what-the-body-needs": ("an image or a tool that the proposal cannot take", misreads(_blind_to_bodies)),
    "ignores-context-window": ("a request that is too long for the proposal", remodels(context_window=None)),
    "ignores-budget": ("a proposal that would charge more than max_cost", _drops(max_cost=None)),
    "lock-beats-constraints": (
        "a tool loop whose model a constraint excludes",
        _unconstrained_when(lambda turn: turn.facts().tool_loop),
    ),
    "bypass-skips-constraints": (
        "an excluded proposal in bypass mode",
        _unconstrained_when(lambda turn: turn.mode == "bypass"),
    ),
    "outage-skips-constraints": (
        "an excluded proposal with store_down",
        _unconstrained_when(lambda turn: turn.store_down),
    ),
    "side-call-skips-constraints": (
        "a side call whose proposal a constraint excludes",
        alters(SideCall, lambda call: replace(call, constraints=Constraints())),
    ),
    "ignores-role": ("a proposal outside the role", misreads(lambda request: replace(request, role=""))),
    "role-never-falls-back": ("a role with no model left, and a fallback", misconfigures(_without_fallbacks)),
    "role-breaks-lock": ("a tool loop that stays outside the request's role", mishandles(Turn, _role_breaks_locks)),
    "delegate-inherits-nothing": (
        "a proposal that only the parent's constraints exclude",
        alters(Turn, lambda turn: replace(turn, identity=_unrelated(turn.identity))),
    ),
    "never-fails-over": ("a tool loop that moves under loop_failover", retunes(loop_failover="reject")),
    "fails-over-too-far": ("a tool loop that loop_failover does not let move", misconfigures(_widens_failover)),
    "hands-off-before-twin": ("under handoff, a loop whose model has a twin", misconfigures(_hands_off_first)),
    "retries-failed-model": (
        "a turn whose attempts name the proposal",
        misreads(lambda request: replace(request, attempts=())),
    ),
    "returns-to-failed-model": ("a proposal that has just failed", retunes(failure_cooldown_seconds=0)),
    "never-compacts-request": (
        "a request that is larger than its budget_tokens",
        alters(Turn, lambda turn: replace(turn, budget_tokens=None)),
    ),
    "compaction-cuts-loaded-tools": ("a compacted request that loaded a tool", mishandles(Turn, _cuts_blindly)),
}

FAULTS = tuple(Fault(name, "constraints and roles", *fault) for name, fault in _FAULTS.items())
