"""A hold shows nothing if the router could never pick the proposal. So a control offers it on a first turn."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from harness.corpus.model import Scenario
from harness.corpus.steps.messages import ScriptedMessage, ScriptedRequest
from harness.corpus.steps.turn import TurnStep
from harness.providers.apis import opening_request
from harness.replay.failures import Failure
from harness.replay.grader import Graded
from harness.replay.loop import replay
from harness.replay.stage import Stage
from harness.report.rows import TurnRow
from harness.support.text import quoted
from harness.targets import Target, TurnAnswer

_GREETING = "Hello."


class Controls:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._first_choices: dict[bytes, str] = {}

    def checked(self, scenario: Scenario, graded: Iterable[Graded]) -> Iterator[Graded]:
        """Fails each passing turn that turns down a proposal which the target does not follow even on a first turn.

        It resets the target, so `graded` must be complete.
        """
        for step, result in zip(scenario.steps, graded, strict=False):
            row = result.row
            held = isinstance(row, TurnRow) and row.final_model != row.proposed_model
            if held and not row.failures and isinstance(step, TurnStep):
                chosen = self._first_choice(scenario, step)
                if chosen != step.proposed:
                    failure = (
                        f"this hold shows nothing: offered {quoted(step.proposed)} on a first turn, "
                        f"the target chose {quoted(chosen)}"
                    )
                    result = result.failing(Failure(failure, ("expected", "model")))
            yield result

    def _first_choice(self, scenario: Scenario, step: TurnStep) -> str:
        turn = _first_turn(step, Stage(scenario))
        key = msgspec.json.encode((scenario.config, turn.proposal, turn.candidates, turn.scores, turn.request or None))
        if key not in self._first_choices:
            # A model may be too small or too plain even for a greeting.
            models = {
                name: replace(model, context_window=None, capabilities=None)
                for name, model in scenario.config.models.items()
            }
            config = replace(scenario.config, models=models)
            control = replace(scenario, config=config, steps=(turn,), mode="apply", prompt_segments=())
            answer = next(replay(control, self._target)).answer
            assert isinstance(answer, TurnAnswer)
            self._first_choices[key] = answer.model
        return self._first_choices[key]


def _first_turn(step: TurnStep, stage: Stage) -> TurnStep:
    content: dict[str, Any] = {"append_messages": (ScriptedMessage(role="user", text=_GREETING),)}
    if step.request:
        body = opening_request(step.request.api, stage.body(step.request), _GREETING)
        content = {"request": ScriptedRequest(api=step.request.api, body=body)}
    return TurnStep(
        id=f"{step.id} (its control)",
        scores=step.scores,
        candidates=step.eligible,
        proposal=step.proposed,
        expected=step.expected,
        **content,
    )
