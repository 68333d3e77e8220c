"""Tries every sequence of events up to a depth, shortest first, and stops at one that breaks an invariant."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, cast

from harness.audit.moves import MODELS, MOVES, Move, Story
from harness.corpus.model import Scenario
from harness.policy import Config, Model, Scope
from harness.replay.invariants import Violation, violations
from harness.replay.ledger import Ledger, Witnessed
from harness.replay.runner import play
from harness.targets import Capabilities, Target, Turn, TurnAnswer

SCOPES: tuple[Scope, ...] = ("conversation", "session")
LIVENESS = "clear_advantage_switches"

_NEEDS = {
    "provider-state": "previous_response_id",
    "owner-removed": "candidates",
    "failed-dispatch": "failed_dispatch",
    "idle-gap": "clock",
    "session-scope": "session_scope",
}
_CONFIGS = {scope: Config(scope=scope, models=dict.fromkeys(MODELS, Model())) for scope in SCOPES}


class Counterexample(NamedTuple):
    scenario: Scenario
    moves: tuple[Move, ...]
    violation: Violation


class Exploration(NamedTuple):
    tried: int
    counterexample: Counterexample | None


class Space(NamedTuple):
    """What there is to explore."""

    moves: tuple[Move, ...] = MOVES
    scopes: tuple[Scope, ...] = SCOPES
    left_out: tuple[str, ...] = ()

    @classmethod
    def supported_by(cls, capabilities: Capabilities) -> "Space":
        if "messages" not in capabilities.honours:
            return cls((), (), ("messages",))
        lacking = [name for name, needs in _NEEDS.items() if needs not in capabilities.honours]
        moves = tuple(move for move in MOVES if move.event not in lacking)
        return cls(moves, tuple(scope for scope in SCOPES if f"{scope}-scope" not in lacking), tuple(lacking))

    def size(self, depth: int) -> int:
        return len(self.scopes) * sum(len(self.moves) ** length for length in range(1, depth + 1))


def explore(
    target: Target, depth: int, space: Space, *, on_sequence: Callable[[], object] = lambda: None
) -> Exploration:
    tried = 0
    for length in range(1, depth + 1):
        for scope in space.scopes:
            for story in _stories(Story(), length, space.moves, target, scope):
                tried += 1
                on_sequence()
                # Its beginnings were checked as shorter sequences, and a closing idle gap adds no step.
                if not story.idle and (broken := _broken(replay(_scenario(story, scope), target)[-1], target)):
                    return Exploration(tried, Counterexample(_scenario(story, scope), story.moves, broken[0]))
    return Exploration(tried, None)


def replay(scenario: Scenario, target: Target) -> list[Witnessed]:
    ledger = Ledger(scenario, target.capabilities.reports)
    return [ledger.witness(cast(Turn, turn), cast(TurnAnswer, answer)) for _, turn, answer in play(scenario, target)]


def _stories(story: Story, length: int, moves: tuple[Move, ...], target: Target, scope: Scope) -> Iterator[Story]:
    """Depth first, so that memory does not grow with the number of sequences."""
    if len(story.moves) == length:
        yield story
        return
    if story.steps:
        last = replay(_scenario(story, scope), target)[-1]
        if last.answer.model and last.turn.dispatch == "ok" and last.turn.identity.conversation == "main":
            story = story._replace(served_by=last.answer.model)
    for move in moves:
        yield from _stories(story.then(move), length, moves, target, scope)


def _scenario(story: Story, scope: Scope) -> Scenario:
    return Scenario(id="counterexample", index=0, config=_CONFIGS[scope], mode="apply", steps=story.steps)


def _broken(seen: Witnessed, target: Target) -> list[Violation]:
    found = violations(seen, target.capabilities.reports)
    proposal, model = seen.turn.proposal, seen.answer.model
    if seen.config.scope == "conversation" and not seen.bound and model != proposal:
        found.append(
            Violation(LIVENESS, f"a portable turn goes to {model or 'nobody'}, though {proposal} is far ahead")
        )
    return found
