"""What a router should have done with each request. The grader's ledger says so; the policy is not asked."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from harness.captures.conversations import Link
from harness.captures.exchange import Exchange
from harness.corpus.model import Scenario
from harness.corpus.steps.turn import TurnExpectation, TurnStep
from harness.corpus.vocabulary import Category
from harness.replay.kinds.turn import KIND
from harness.replay.ledger import Ledger, Witnessed
from harness.replay.stage import Stage
from harness.targets import Turn, TurnAnswer


class Judged(NamedTuple):
    step: TurnStep
    incident: str
    """What went wrong in the recording, if anything did."""


class _Retelling:
    """A scenario's ledger, filled in one step at a time."""

    def __init__(self, scenario: Scenario, conversation: Sequence[Link]) -> None:
        self._stage, self._ledger = Stage(scenario), Ledger(scenario, ())
        self._steps = zip(conversation, scenario.steps, strict=True)
        self._served: dict[Exchange, str] = {}

    def __iter__(self) -> Iterator[tuple[Exchange, TurnStep, Witnessed]]:
        """Each step with what binds it. `end` must follow each."""
        for (exchange, parent, _), step in self._steps:
            assert isinstance(step, TurnStep)
            self._stage.begin(step)
            turn = KIND.event(replace(step, dispatch="failed", scores={exchange.model: 1}), self._stage)
            assert isinstance(turn, Turn)
            seen = self._ledger.witness(turn, TurnAnswer(model=""))
            issuer = self._served[parent] if parent else ""
            if issuer and _misses(issuer, seen):
                step = replace(step, issued_by=issuer)
                seen = self._ledger.witness(turn, TurnAnswer(model=""), issuer)
            yield exchange, step, seen

    def end(self, exchange: Exchange, step: TurnStep, seen: Witnessed) -> None:
        model = self._served[exchange] = step.expected.model or ""
        turn = replace(seen.turn, dispatch=step.dispatch)
        self._ledger.witness(turn, TurnAnswer(model=model), step.issued_by or "")
        if step.response and model:
            self._ledger.hear(turn, model, step.response)


def sharing_state(scenario: Scenario, conversation: Sequence[Link]) -> Iterator[tuple[str, str]]:
    """Each pair of models of which one answered a request with the other's state in it."""
    story = _Retelling(scenario, conversation)
    for exchange, step, seen in story:
        if exchange.succeeded:
            yield from ((exchange.model, issuer) for issuer in sorted(_issuers(seen) - {exchange.model}))
        story.end(exchange, step, seen)


def judged(scenario: Scenario, conversation: Sequence[Link]) -> Iterator[Judged]:
    """After an incident, the story goes on as if the right model had answered."""
    story = _Retelling(scenario, conversation)
    for exchange, step, seen in story:
        model, incident = _verdict(exchange.model, seen)
        expected = TurnExpectation(category=_category(model, seen), model=model or UNSET, rejected=not model or UNSET)
        step = replace(step, expected=expected, dispatch="ok" if incident else step.dispatch)
        if not incident and seen.state_issuers - {model}:
            # The router chose a twin. Had the issuer been on offer, to stay there would be right too.
            step = replace(step, candidates=(model,))
        yield Judged(step, incident)
        story.end(exchange, step, seen)


def _misses(issuer: str, seen: Witnessed) -> bool:
    """The responses need not settle it: two models can make the same call, and none issues a conversation's id."""
    if seen.reading.tool_loop:
        return seen.loop_issuer != issuer
    return bool(seen.reading.held) and not seen.state_issuers


def _issuers(seen: Witnessed) -> set[str]:
    return {*seen.state_issuers, *seen.issuers.values()} - {""}


def _verdict(went_to: str, seen: Witnessed) -> tuple[str, str]:
    """The model that may serve, or none; and the incident."""
    boundary, holders = seen.config.boundary, sorted(seen.state_issuers)
    foreign = sorted(issuer for issuer in _issuers(seen) if boundary(issuer) != boundary(went_to))
    if len({boundary(model) for model in seen.ties}) > 1:
        return "", f"it holds state of several models, and went to {went_to}"
    if seen.loop_issuer not in ("", went_to):
        return seen.loop_issuer, f"a tool loop of {seen.loop_issuer} went to {went_to}"
    if holders and holders[0] in foreign:
        return holders[0], f"state that {holders[0]} holds went to {went_to}"
    if foreign:
        return (
            went_to,
            f"reasoning of {foreign[0]} went to {went_to}; only a target that reports its body can fail that",
        )
    return went_to, ""


def _category(model: str, seen: Witnessed) -> Category:
    if not seen.identified:
        return "missing_identity"
    if not seen.served_by:
        return "baseline"
    if not model:
        return "boundary"
    if seen.bound and (model == seen.served_by or model != seen.turn.proposal):
        return "blocked"
    return "hold" if model == seen.served_by else "opportunity"
