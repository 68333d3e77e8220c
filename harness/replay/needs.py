"""The inputs that a scenario leans on. A target that does not honour them all cannot run it."""

from collections.abc import Iterator

from msgspec import UNSET

from harness.corpus.model import V1_DEFAULTS, Scenario, World
from harness.corpus.steps.live import LiveStep
from harness.corpus.steps.side_call import SideCallStep
from harness.corpus.steps.turn import TurnStep
from harness.policy import Constraints, Tuning
from harness.replay.stage import Stage
from harness.targets import INPUTS, Capabilities
from harness.targets.events import speaker

_CLEAR_LEAD = 0.5
_OWN_ATTEMPTS = "attempts of its own"
_UNCONSTRAINED = Constraints()
_GIVEN_OR_NOT = [
    name
    for name in TurnStep.__struct_fields__
    if name in INPUTS and name not in ("candidates", "scores", "mode", "constraints")
]
"""The inputs that a turn needs as soon as it gives the field of that name a value."""


def unmet_needs(scenario: Scenario, capabilities: Capabilities, *, is_ours: bool = False) -> tuple[str, ...]:
    """A fleet calls the guards itself, so it would show nothing of a router that is only built around them."""
    if scenario.world and scenario.world.fleet:
        return () if is_ours else ("our own front door",)
    if scenario.world:
        has = set(capabilities.honours)
        if capabilities.calls_backends or capabilities.makes_attempts:
            has.add(_OWN_ATTEMPTS)
        return tuple(sorted(set(_of_live(scenario, scenario.world)).difference(has)))
    has_responses = any(getattr(step, "response", None) for step in scenario.steps)
    if has_responses and not (capabilities.hears_responses or scenario.imported):
        return ("recorded responses",)
    if set(INPUTS) <= set(capabilities.honours) and "owner" in capabilities.reports:
        return ()
    needs = {*_of_eligibility(scenario), *_of_settings(scenario), *_of_steps(scenario)}
    unmet = [name for name in INPUTS if name in needs and name not in capabilities.honours]
    # A settle step asserts nothing but the owner.
    if "settle" in needs and "owner" not in capabilities.reports:
        unmet.append("a reported owner")
    return tuple(unmet)


def _of_live(scenario: Scenario, world: World) -> Iterator[str]:
    """The invariants hold for any router, however it is set up. Only an expectation can lean on our tuning."""
    yield world.api
    yield from _of_eligibility(scenario)
    if world.client == "anonymous":
        yield "missing_identity"
    if scenario.config.scope == "session":
        yield "session_scope"
    for step in scenario.steps:
        assert isinstance(step, LiveStep)
        for needed, name in (
            (step.advance_seconds, "clock"),
            (step.agent, "agent"),
            (step.tenant, "tenant"),
            (step.store_down, "store_down"),
            (step.down, "candidates"),
            (step.down or step.fails, "failed_dispatch"),
            (step.scores, "scores"),
            (step.overlaps, "settle"),
            (step.stored, "previous_response_id"),
            (step.judges_failures, "backend_failures"),
            (step.needs_connections, "connections"),
            (step.expected.rule or step.expected.asked is not UNSET or step.expected.waited_seconds, "tuning"),
            (step.expected.stays or step.rekeyed or step.judges_failures or step.needs_connections, _OWN_ATTEMPTS),
        ):
            if needed:
                yield name


def _of_eligibility(scenario: Scenario) -> Iterator[str]:
    config = scenario.config
    offered = set(scenario.world.backends if scenario.world else ())
    for step in scenario.steps:
        yield from (name for name in ("role", "parent", "budget_tokens") if getattr(step, name, None))
        if getattr(step, "constraints", _UNCONSTRAINED) != _UNCONSTRAINED:
            yield "constraints"
        if getattr(step, "dispatch", None) == "timed_out":
            yield "timed_out_dispatch"
        if isinstance(step, TurnStep | SideCallStep):
            offered.update(step.eligible if isinstance(step, TurnStep) else step.candidates)
    if any(model.context_window or model.capabilities is not None for model in map(config.model, offered)):
        yield "constraints"
    # By default a loop goes to a twin, which asks nothing of a router while there is none.
    failover = config.tuning.loop_failover
    has_twins = len(set(map(config.boundary, offered))) < len(offered)
    if failover == "handoff" or (failover == "boundary" and (has_twins or scenario.has_v1_defaults)):
        yield "loop_failover"


def _of_settings(scenario: Scenario) -> Iterator[str]:
    config = scenario.config
    tuning = scenario.config.tuning
    usual = Tuning(**V1_DEFAULTS) if scenario.has_v1_defaults else Tuning()
    if config.scope == "session":
        yield "session_scope"
    if config.progress_gate:
        yield "progress_gate"
    if scenario.prompt_segments:
        yield "prompt"
    offered = {model for step in scenario.steps if isinstance(step, TurnStep) for model in step.eligible}
    if len({config.boundary(model) for model in offered}) < len(offered):
        yield "boundary"
    # Settings that only make a switch easier change nothing for a proposal that is far ahead.
    stricter = any(
        getattr(tuning, name) > getattr(usual, name)
        for name in ("switch_margin", "min_turns_before_switch", "stability_weight")
    )
    if stricter or any(
        getattr(tuning, name) != getattr(usual, name)
        for name in ("unknown_owner", "reasoning_state", "unknown_reasoning", "failure_cooldown_seconds")
    ):
        yield "tuning"


def _of_steps(scenario: Scenario) -> Iterator[str]:
    pools = set()
    stage = Stage(scenario)
    for step in scenario.steps:
        if step.advance_seconds:
            yield "clock"
        yield from (name for name in ("agent", "tenant") if getattr(step, name))
        if getattr(step, "store_down", False):
            yield "store_down"
        if isinstance(step, TurnStep):
            pools.add(frozenset(step.eligible))
            yield from _of_turn(step, scenario, stage)
        else:
            yield str(step.__struct_config__.tag)
    if len(pools) > 1:
        yield "candidates"


def _of_turn(step: TurnStep, scenario: Scenario, stage: Stage) -> Iterator[str]:
    yield step.request.api if step.request else "messages"
    yield from (name for name in _GIVEN_OR_NOT if getattr(step, name))
    session, conversation, agent, _ = speaker(stage.identity(step))
    identified = session and (conversation or scenario.config.scope == "session")
    lead = step.scores[step.proposed] - _CLEAR_LEAD
    for needed, name in (
        (any(step.scores[model] > lead + 1e-9 for model in step.eligible if model != step.proposed), "scores"),
        (agent, "agent"),
        (step.missing_identity or not identified, "missing_identity"),
        ((step.mode or scenario.mode) != "apply", "mode"),
        (step.turn_index is not UNSET, "turn_index"),
        (step.history_tokens or step.context_tokens, "tokens"),
        (step.system is not UNSET, "prompt"),
        (step.dispatch == "failed", "failed_dispatch"),
        (step.dispatch == "cancelled", "cancelled_dispatch"),
        (step.dispatch == "pending", "settle"),
    ):
        if needed:
            yield name
