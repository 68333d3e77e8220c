"""Rules between the fields of a step, which a schema cannot state. These hold in every format."""

from collections.abc import Collection, Iterable, Iterator

from msgspec import UNSET

from harness._problems import suggestion
from harness._text import quoted
from harness.corpus.model import Flaw, Scenario
from harness.corpus.steps import TurnStep, stated
from harness.corpus.yaml.positions import Path
from harness.policy import Message


def scenario_flaws(scenario: Scenario) -> Iterator[Flaw]:
    seen: set[str] = set()
    for index, step in enumerate(scenario.steps):
        if step.id in seen:
            yield Flaw(("steps", index, "id"), f"duplicate step id {quoted(step.id)}", "ids are unique in a scenario")
        seen.add(step.id)
        for flaw in _turn_flaws(step, scenario):
            yield flaw.under("steps", index)


def _turn_flaws(step: TurnStep, scenario: Scenario) -> Iterator[Flaw]:
    models, expected = scenario.config.models, step.expected
    yield from _message_flaws(step.append_messages)
    for field, names in (("scores", step.scores), ("experience", step.experience)):
        for name in names:
            if name not in models:
                yield _undeclared((field, name), name, models)._replace(at_key=True)
    for index, name in enumerate(step.candidates or ()):
        if name not in models:
            yield _undeclared(("candidates", index), name, models)
        elif name in step.eligible[:index]:
            yield Flaw(("candidates", index), f"the candidate {quoted(name)} is listed twice")
        elif name not in step.scores:
            yield Flaw(("candidates", index), f"the candidate {quoted(name)} has no score", "add it to scores")
    if step.proposal and step.proposal not in step.eligible:
        hint = suggestion(step.proposal, step.eligible)
        yield Flaw(("proposal",), f"the proposal {quoted(step.proposal)} is not a candidate", hint)
    for field, model in (("model", expected.model), ("previous_model", expected.previous_model)):
        if model and model not in models:
            yield _undeclared(("expected", field), model, models)
    if expected.rejected is True and expected.model:
        yield Flaw(("expected", "model"), "a rejected turn has no model", "remove one of model and rejected")
    if expected.rejected is not True and not expected.model:
        yield Flaw(("expected", "model"), "expected needs a model, or rejected: true")
    if expected.gate is not UNSET and expected.gate is not None:
        if scenario.config.progress_gate is None:
            yield Flaw(("expected", "gate"), "a gate verdict needs the scenario's progress_gate", at_key=True)
        elif not stated(expected.gate):
            yield Flaw(("expected", "gate"), "this gate asserts nothing", "state a field, or null for no verdict")


def _message_flaws(messages: Iterable[Message]) -> Iterator[Flaw]:
    for index, message in enumerate(messages):
        path = ("append_messages", index, "tool_call_id")
        if message.role == "tool" and not message.tool_call_id:
            yield Flaw(path, "a tool message needs a tool_call_id", "name the call that it answers")
        elif message.tool_call_id and message.role not in ("tool", "assistant"):
            yield Flaw(path, f"a {message.role} message cannot have a tool_call_id", at_key=True)


def _undeclared(path: Path, name: str, models: Collection[str]) -> Flaw:
    return Flaw(path, f"the model {quoted(name)} is not declared", suggestion(name, models))
