"""What every kind of step has."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from msgspec import UNSET, Meta, Struct, UnsetType, to_builtins

from harness.corpus import fields
from harness.corpus.fields import Strict
from harness.corpus.vocabulary import Tag
from harness.documents.flaw import Flaw
from harness.documents.positions import Path
from harness.policy import Api, Config, Constraints, Message
from harness.support.problems import suggestion
from harness.support.text import quoted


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
    earlier: list[str] = field(default_factory=list)
    """The ids of the live steps so far."""
    requests: dict[str, Api] = field(default_factory=dict)
    """The API of each turn so far that has a request."""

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

    def eligibility_flaws(self, constraints: Constraints, role: str = "") -> Iterator[Flaw]:
        for listing in ("allowed", "unsafe"):
            for index, name in enumerate(getattr(constraints, listing) or ()):
                yield from self.undeclared(("constraints", listing, index), name)
        yield from self.unknown_role(("role",), role)

    def unknown_role(self, path: Path, role: str | UnsetType) -> list[Flaw]:
        if not role or role in self.config.roles:
            return []
        return [Flaw(path, f"the role {quoted(role)} is not declared", suggestion(role, self.config.roles))]

    def exclusion_flaws(self, excluded: Iterable[str] | UnsetType) -> Iterator[Flaw]:
        for name in excluded or ():
            yield from self.undeclared(("expected", "excluded", name), name, at_key=True)

    def extend_history(self, step: "BaseStep", messages: Sequence[Message]) -> Counter[str]:
        """How often each message id now occurs in the step's history."""
        session = self.default_session if step.session is UNSET else step.session
        ids = self.message_ids[session.strip(), step.conversation.strip(), step.agent.strip(), step.tenant.strip()]
        for message in messages:
            if message.id:
                ids[message.id] += 1
        return ids


class BaseStep(Strict, frozen=True, kw_only=True, tag_field="kind"):
    id: fields.StepId
    session: Annotated[str, Meta(description="The session id. Default: the scenario's id.")] | UnsetType = UNSET
    conversation: Annotated[str, Meta(description="The conversation id.")] = "main"
    agent: Annotated[str, Meta(description="A sub-agent's id. Each agent has its own history and owner.")] = ""
    parent: Annotated[
        str, Meta(description="The agent, conversation or session that started this one, and whose limits it inherits.")
    ] = ""
    tenant: Annotated[str, Meta(description="Whose traffic this is. Tenants share nothing.")] = ""
    advance_seconds: Annotated[
        float, Meta(ge=0, le=1e12, description="Moves the clock before the step. Otherwise time stands still.")
    ] = 0.0
    coverage: Annotated[
        tuple[Tag, ...], Meta(description="What the step shows. Each tag is checked against what happened.")
    ] = ()

    def flaws(self, context: Context) -> Iterator[Flaw]:
        """The rules between fields, which a schema cannot state. Called once for each step, in order."""
        raise NotImplementedError
