"""Writes a counterexample as a corpus file that is ready to run."""

from msgspec import UNSET
from msgspec.structs import replace

from harness.audit.explorer import LIVENESS, Counterexample
from harness.corpus.steps.turn import TurnExpectation
from harness.corpus.vocabulary import Category
from harness.corpus.write import corpus_text
from harness.replay.ledger import Witnessed
from harness.replay.loop import replay
from harness.targets import PolicyTarget

_MISSING = "This is one counterexample; give it a released twin before it joins a corpus."


def corpus_file(found: Counterexample) -> bytes:
    """The file expects what the real policy does. A broken invariant fails its step whatever is expected."""
    invariant = found.failure.invariant
    steps = []
    for step, _, _, _, seen in replay(found.scenario, PolicyTarget()):
        assert seen
        must_switch = invariant == LIVENESS and step is found.scenario.steps[-1]
        steps.append(replace(step, expected=_expected(seen, seen.turn.proposal if must_switch else seen.answer.model)))
    scenario = replace(
        found.scenario,
        id=f"counterexample-{invariant.replace('_', '-')}",
        description=f"The shortest sequence found that breaks {invariant}: {found.failure.detail}.",
        steps=tuple(steps),
    )
    return corpus_text([scenario], [_MISSING])


def _expected(seen: Witnessed, model: str) -> TurnExpectation:
    before = seen.previous_model
    category: Category
    if before not in seen.turn.candidates:
        category = "boundary" if before else "baseline"
    elif model != before:
        category = "opportunity"
    else:
        category = "blocked" if seen.bound else "hold"
    return TurnExpectation(category=category, model=model or UNSET, rejected=UNSET if model else True)
