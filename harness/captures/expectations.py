"""What a router should have done with each request. The grader's ledger says so; the policy is not asked."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from harness.captures.conversations import Link
from harness.captures.exchange import CapturedExchange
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
    doubt: str
    """Why the capture may hide an incident here, if it may."""


class Move(NamedTuple):
    """A request took one model's state to another."""

    models: tuple[str, str]
    is_held: bool
    """Whether a server holds that state. If not, it is reasoning, and the other model accepted it."""


class _Retelling:
    """A scenario's ledger, filled in one step at a time."""

    def __init__(self, scenario: Scenario, conversation: Sequence[Link]) -> None:
        self._stage = Stage(scenario)
        self._ledger = Ledger(scenario, ())
        self._steps = zip(conversation, scenario.steps, strict=True)
        self._served: dict[CapturedExchange, str] = {}

    def __iter__(self) -> Iterator[tuple[CapturedExchange, TurnStep, Witnessed]]:
        """Yields each step with what the ledger knows of it. The caller must call `end` before it takes the next."""
        for (exchange, parent, _, holds_parents_state), step in self._steps:
            assert isinstance(step, TurnStep)
            self._stage.begin(step)
            turn = KIND.event(replace(step, dispatch="failed", scores={exchange.model: 1}), self._stage)
            assert isinstance(turn, Turn)
            seen = self._ledger.witness(turn, TurnAnswer(model=""))
            issuer = self._served[parent] if parent else ""
            misses_stored_state = holds_parents_state and issuer not in seen.state_issuers
            if issuer and (_misses(issuer, seen) or misses_stored_state):
                step = replace(step, issued_by=issuer)
                seen = self._ledger.witness(turn, TurnAnswer(model=""), issuer)
            yield exchange, step, seen

    def end(self, exchange: CapturedExchange, step: TurnStep, seen: Witnessed) -> None:
        model = self._served[exchange] = step.expected.model or ""
        turn = replace(seen.turn, dispatch=step.dispatch)
        self._ledger.witness(turn, TurnAnswer(model=model), step.issued_by or "")
        if step.response and model:
            self._ledger.hear(turn, model, step.response)


def moves(scenario: Scenario, conversation: Sequence[Link]) -> Iterator[Move]:
    story = _Retelling(scenario, conversation)
    for exchange, step, seen in story:
        for issuer in sorted(_issuers(seen) - {exchange.model}):
            is_held = issuer in seen.state_issuers
            if is_held or exchange.succeeded:
                yield Move((exchange.model, issuer), is_held)
        story.end(exchange, step, seen)


def judged(scenario: Scenario, conversation: Sequence[Link]) -> Iterator[Judged]:
    """After an incident, the story goes on as if the right model had answered."""
    story = _Retelling(scenario, conversation)
    for exchange, step, seen in story:
        model, incident = _verdict(exchange, seen)
        rejected = UNSET if model else True
        expected = TurnExpectation(category=_category(model, seen), model=model or UNSET, rejected=rejected)
        step = replace(step, expected=expected, dispatch="ok" if incident else step.dispatch)
        yield Judged(step, incident, "" if incident else _doubt(exchange, seen))
        story.end(exchange, step, seen)


def _misses(issuer: str, seen: Witnessed) -> bool:
    """Whether the ledger has to be told the issuer.

    The responses may not show it: two models can make the same call, and no response issues a conversation's id.
    """
    if seen.reading.tool_loop:
        return seen.loop_issuer != issuer
    return bool(seen.reading.held) and not seen.state_issuers


def _issuers(seen: Witnessed) -> set[str]:
    return {*seen.state_issuers, *seen.issuers.values()} - {""}


def _verdict(exchange: CapturedExchange, seen: Witnessed) -> tuple[str, str]:
    """The model that should have served, and the incident. Each is empty if there is none."""
    went_to = exchange.model
    boundary = seen.config.boundary
    holders = sorted(seen.state_issuers)
    foreign = sorted(issuer for issuer in _issuers(seen) if boundary(issuer) != boundary(went_to))
    if len({boundary(model) for model in seen.ties}) > 1:
        return "", f"it holds state of several models, and went to {went_to}"
    if seen.loop_issuer not in ("", went_to):
        return seen.loop_issuer, f"a tool loop of {seen.loop_issuer} went to {went_to}"
    if holders and holders[0] in foreign:
        return holders[0], f"state that {holders[0]} holds went to {went_to}"
    if foreign and not exchange.succeeded:
        return (
            went_to,
            f"reasoning of {foreign[0]} went to {went_to}; only a target that reports its body can fail that",
        )
    return went_to, ""


def _doubt(exchange: CapturedExchange, seen: Witnessed) -> str:
    if seen.reading.tool_loop and not seen.loop_issuer:
        return "the capture does not show who began its tool loop"
    if seen.reading.held and not seen.state_issuers:
        return "the capture does not show who issued its state"
    has_unknown_reasoning = not all(seen.issuers.values())
    has_unknown_file = bool(seen.reading.files) and not seen.state_issuers
    if exchange.was_refused and (has_unknown_reasoning or has_unknown_file):
        return "it was refused, and the capture does not show whose reasoning or file it holds"
    if exchange.may_be_alias and (seen.bound or seen.reading.reasoning):
        return "nothing says which model got it, and the name that it asks for may be an alias"
    return ""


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
