"""What every kind of step has."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from msgspec import UNSET, Meta, Struct, UnsetType, to_builtins

from harness._problems import suggestion
from harness._text import quoted
from harness.corpus import fields
from harness.corpus.fields import Strict
from harness.corpus.flaw import Flaw
from harness.corpus.vocabulary import Tag
from harness.corpus.yaml.positions import Path
from harness.policy import Config, Message


def stated(expectation: Struct) -> dict[str, Any]:
    """The fields that an expectation gives a value."""
    values: dict[str, Any] = to_builtins(expectation)
    return values


@dataclass
class Context:
    """What a step is checked against: its scenario's settings, and what the steps before it left."""

    config: Config
    default_session: str
    prompt_segments: tuple[str, ...]
    draft: bool
    """Whether `record` may still fill in what is left out."""
    message_ids: defaultdict[tuple[str, ...], Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    pending: list[str] = field(default_factory=list)
    """The ids of the turns that wait to be settled."""

    def undeclared(self, path: Path, model: str | UnsetType, *, at_key: bool = False) -> list[Flaw]:
        """A flaw if a model is named that the file does not declare."""
        if model is UNSET or model in self.config.models:
            return []
        return [Flaw(path, f"the model {quoted(model)} is not declared", suggestion(model, self.config.models), at_key)]

    def candidate_flaws(self, candidates: Sequence[str]) -> Iterator[Flaw]:
        for index, name in enumerate(candidates):
            if name not in self.config.models:
                yield from self.undeclared(("candidates", index), name)
            elif name in candidates[:index]:
                yield Flaw(("candidates", index), f"the candidate {quoted(name)} is listed twice")

    def extend_history(self, step: "BaseStep", messages: Sequence[Message]) -> Counter[str]:
        """How often each message id now occurs in the step's history."""
        session = self.default_session if step.session is UNSET else step.session
        ids = self.message_ids[session.strip(), step.conversation.strip(), step.agent.strip()]
        for message in messages:
            if message.id:
                ids[message.id] += 1
        return ids


class BaseStep(Strict, frozen=True, kw_only=True, tag_field="kind"):
    id: fields.StepId
    session: Annotated[str, Meta(description="The session id. Default: the scenario's id.")] | UnsetType = UNSET
    conversation: Annotated[str, Meta(description="The conversation id.")] = "main"
    agent: Annotated[str, Meta(description="A sub-agent's id. Each agent has its own history and owner.")] = ""
    advance_seconds: Annotated[
        float, Meta(ge=0, le=1e12, description="Moves the clock before the step. Otherwise time stands still.")
    ] = 0.0
    coverage: Annotated[
        tuple[Tag, ...], Meta(description="What the step shows. Each tag is checked against what happened.")
    ] = ()

    def flaws(self, context: Context) -> Iterator[Flaw]:
        """The rules between fields, which a schema cannot state. Called once for each step, in order."""
        raise NotImplementedError
