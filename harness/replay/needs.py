"""The inputs that a scenario leans on. A target that does not honour them all cannot run it."""

from collections.abc import Iterator

from msgspec import UNSET

from harness.corpus.model import Scenario
from harness.corpus.steps.turn import TurnStep
from harness.policy import Tuning
from harness.policy._request import record_key
from harness.replay.stage import Stage
from harness.targets import INPUTS, Capabilities

_CLEAR_LEAD = 0.5
_DEFAULT = Tuning()
_PLAIN_INPUTS = ("previous_response_id", "cache_warmth", "experience", "decision", "outcome")


def unmet_needs(scenario: Scenario, capabilities: Capabilities) -> tuple[str, ...]:
    if set(INPUTS) <= set(capabilities.honours) and "owner" in capabilities.reports:
        return ()
    needs = {*_of_settings(scenario), *_of_steps(scenario)}
    unmet = [name for name in INPUTS if name in needs and name not in capabilities.honours]
    # A settle step asserts nothing but the owner.
    return (*unmet, *(["a reported owner"] if "settle" in needs and "owner" not in capabilities.reports else []))


def _of_settings(scenario: Scenario) -> Iterator[str]:
    config, tuning = scenario.config, scenario.config.tuning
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
        getattr(tuning, name) > getattr(_DEFAULT, name)
        for name in ("switch_margin", "min_turns_before_switch", "stability_weight")
    )
    if stricter or (tuning.unknown_owner, tuning.reasoning_state) != (_DEFAULT.unknown_owner, _DEFAULT.reasoning_state):
        yield "tuning"


def _of_steps(scenario: Scenario) -> Iterator[str]:
    pools = set()
    for step in scenario.steps:
        if step.advance_seconds:
            yield "clock"
        if step.agent:
            yield "agent"
        if getattr(step, "store_down", False):
            yield "store_down"
        if isinstance(step, TurnStep):
            pools.add(frozenset(step.eligible))
            yield from _of_turn(step, scenario)
        else:
            yield str(step.__struct_config__.tag)
    if len(pools) > 1:
        yield "candidates"


def _of_turn(step: TurnStep, scenario: Scenario) -> Iterator[str]:
    yield step.request.api if step.request else "messages"
    yield from (name for name in _PLAIN_INPUTS if getattr(step, name))
    identity = Stage(scenario).identity(step)
    lead = step.scores[step.proposed] - _CLEAR_LEAD
    for needed, name in (
        (any(step.scores[model] > lead + 1e-9 for model in step.eligible if model != step.proposed), "scores"),
        (identity.agent, "agent"),
        (step.missing_identity or record_key(identity, scenario.config.scope) is None, "missing_identity"),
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
