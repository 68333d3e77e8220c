"""Tries every sequence of events up to a depth, shortest first, and stops at one that breaks an invariant."""

from collections.abc import Callable
from functools import reduce
from itertools import product
from typing import NamedTuple

from harness.audit.moves import MODELS, MOVES, Move, Walk
from harness.corpus.model import Scenario
from harness.corpus.steps import Step
from harness.policy import Config, Model, Scope
from harness.replay.failures import Failure, broken
from harness.replay.ledger import Witnessed
from harness.replay.loop import Replay
from harness.replay.needs import unmet_needs
from harness.targets import Capabilities, Target

SCOPES: tuple[Scope, ...] = ("conversation", "session")
LIVENESS = "clear_advantage_switches"

_CONFIGS = {scope: Config(scope=scope, models=dict.fromkeys(MODELS, Model())) for scope in SCOPES}


class Counterexample(NamedTuple):
    scenario: Scenario
    moves: tuple[Move, ...]
    failure: Failure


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

        def is_supported(scope: Scope, *moves: Move) -> bool:
            steps = reduce(Walk.then, (MOVES[0], *moves, MOVES[0]), Walk()).steps
            return not unmet_needs(_scenario(scope, steps), capabilities)

        moves = tuple(move for move in MOVES if is_supported("conversation", move))
        scopes = tuple(filter(is_supported, SCOPES))
        lacking = [move.event for move in MOVES if move not in moves]
        return cls(
            moves, scopes, (*dict.fromkeys(lacking), *(f"{name}-scope" for name in SCOPES if name not in scopes))
        )

    def size(self, depth: int) -> int:
        return len(self.scopes) * sum(len(self.moves) ** length for length in range(1, depth + 1))


def explore(
    target: Target, depth: int, space: Space, *, on_sequence: Callable[[], object] = lambda: None
) -> Exploration:
    tried = 0
    for length in range(1, depth + 1):
        for scope in space.scopes:
            for moves in product(space.moves, repeat=length):
                tried += 1
                on_sequence()
                # A closing idle gap adds no step.
                if moves[-1].event != "idle-gap" and (found := _try(moves, scope, target)):
                    return Exploration(tried, found)
    return Exploration(tried, None)


def _try(moves: tuple[Move, ...], scope: Scope, target: Target) -> Counterexample | None:
    """Only the last step is judged: the others were the last of a shorter sequence."""
    replay = Replay(_scenario(scope), target)
    walk = Walk()
    for move in moves:
        walk = walk.then(move)
        if not walk.idle:
            _, _, _, graded, seen = replay.play(walk.steps[-1])
            assert seen
            if seen.answer.model and seen.turn.dispatch == "ok" and seen.turn.identity.conversation == "main":
                walk = walk._replace(served_by=seen.answer.model)
    assert seen
    failure = next((failure for failure in graded.failures if failure.invariant), None) or _stuck(seen)
    return Counterexample(_scenario(scope, walk.steps), moves, failure) if failure else None


def _scenario(scope: Scope, steps: tuple[Step, ...] = ()) -> Scenario:
    return Scenario(id="counterexample", index=0, config=_CONFIGS[scope], mode="apply", steps=steps)


def _stuck(seen: Witnessed) -> Failure | None:
    proposal = seen.turn.proposal
    model = seen.answer.model
    if seen.config.scope == "conversation" and not seen.bound and model != proposal:
        return broken(LIVENESS, f"a portable turn goes to {model or 'nobody'}, though {proposal} is far ahead")
    return None
