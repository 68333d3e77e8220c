"""The ways of putting a fault around the policy: in what it is told, how it is set up, and what is done with it."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from harness.corpus.vocabulary import Feature
from harness.policy import Config, Decision, Policy, Preflight, Proposal, Request
from harness.targets import Answer, Event, PolicyTarget, Setup

EventT = TypeVar("EventT", bound=Event)
Factory = Callable[[], PolicyTarget]

_PUBLIC_FIELDS = [name for name in Decision.__struct_fields__ if not name.startswith("_")]


class Fault(NamedTuple):
    name: str
    feature: Feature
    """What a corpus format must be able to express for any scenario to catch the fault."""
    missing: str
    """The scenario that would catch the fault."""
    build: Factory


def misreads(change: Callable[[Request], Request]) -> Factory:
    """A router that describes each request wrongly to the policy."""
    policy = misreading(change)
    return lambda: PolicyTarget(policy)


def misreading(change: Callable[[Request], Request]) -> type[Policy]:
    class Misreading(Policy):
        def preflight(self, request: Request) -> Preflight:
            return super().preflight(change(request))

        def _lookup(self, request: Request, **options: Any) -> Any:
            return super()._lookup(change(request), **options)

        def _decide(self, request: Request, proposal: Proposal, snapshot: Any) -> Decision:
            return super()._decide(change(request), proposal, snapshot)

    return Misreading


def misremembers(change: Callable[[Any], Any]) -> Factory:
    """A router that decides from a wrong snapshot of its store."""

    class Misremembering(Policy):
        def _decide(self, request: Request, proposal: Proposal, snapshot: Any) -> Decision:
            return super()._decide(request, proposal, change(snapshot))

    return lambda: PolicyTarget(Misremembering)


def overlooks(**facts: Any) -> Factory:
    return misreads(lambda request: replace(request, facts=replace(request.facts, **facts)))


def overrules(change: Callable[[Request, Decision], Decision]) -> Factory:
    """A router that does something other than what was decided."""

    class Overruling(Policy):
        def _decide(self, request: Request, proposal: Proposal, snapshot: Any) -> Decision:
            decided = super()._decide(request, proposal, snapshot)
            done = change(request, decided)
            if done.model == decided.model:
                return done
            # Such a router remembers the model that it really used.
            forced = super()._decide(
                replace(request, mode="bypass", candidates=(done.model,), role="", attempts=()),
                Proposal(model=done.model),
                snapshot,
            )
            return replace(forced, **{name: getattr(done, name) for name in _PUBLIC_FIELDS})

    return lambda: PolicyTarget(Overruling)


def misconfigures(change: Callable[[Config], Config]) -> Factory:
    class Misconfigured(PolicyTarget):
        def reset(self, setup: Setup) -> None:
            super().reset(replace(setup, config=change(setup.config)))

    return Misconfigured


def retunes(**tuning: Any) -> Factory:
    return misconfigures(lambda config: replace(config, tuning=replace(config.tuning, **tuning)))


def remodels(**fields: Any) -> Factory:
    return misconfigures(
        lambda config: replace(config, models={name: replace(model, **fields) for name, model in config.models.items()})
    )


def mishandles(kind: type[EventT], handle: Callable[[EventT, Callable[[EventT], Any]], Answer]) -> Factory:
    """`handle(event, real)` answers every event of one kind, and may ask the real target."""

    class Mishandling(PolicyTarget):
        def handle(self, event: Event) -> Answer:
            return handle(event, super().handle) if isinstance(event, kind) else super().handle(event)

    return Mishandling


def alters(kind: type[EventT], change: Callable[[EventT], EventT]) -> Factory:
    return mishandles(kind, lambda event, real: real(change(event)))
