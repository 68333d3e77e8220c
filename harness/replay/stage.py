"""What the runner holds while a scenario plays: the clock and the histories. It decides nothing."""

from collections import defaultdict

from msgspec import UNSET, UnsetType

from harness.corpus.model import Scenario
from harness.corpus.steps.base import BaseStep
from harness.corpus.steps.turn import TurnStep
from harness.policy import Identity, Message, read_headers
from harness.policy._request import trimmed_ids
from harness.targets import Turn

Speaker = tuple[str, str, str]
"""Session, conversation and agent, trimmed."""


class Stage:
    def __init__(self, scenario: Scenario) -> None:
        self.mode = scenario.mode
        self.number = -1
        self.time = 0.0
        self.pending: dict[str, Turn] = {}
        """By step id, which is how a settle step names its turn."""
        self._prompts: dict[Speaker, str] = {}
        self._default_session = scenario.id
        self._histories: defaultdict[Speaker, list[Message]] = defaultdict(list)

    def begin(self, step: BaseStep) -> None:
        self.number += 1
        if step.advance_seconds:
            self.time = round(self.time + step.advance_seconds, 9)

    def identity(self, step: BaseStep) -> Identity:
        if isinstance(step, TurnStep) and step.request and step.request.headers is not UNSET:
            return read_headers(step.request.headers)
        session = self._default_session if step.session is UNSET else step.session
        return Identity(session=session, conversation=step.conversation, agent=step.agent or None)

    def system_prompt(self, identity: Identity, new: str | UnsetType, *, inherits: bool) -> str | None:
        """The last one that the conversation was given. A whole request inherits none."""
        if new is not UNSET:
            self._prompts[trimmed_ids(identity)] = new
            return new
        return self._prompts.get(trimmed_ids(identity)) if inherits and self._prompts else None

    def history(self, identity: Identity) -> list[Message]:
        return self._histories[trimmed_ids(identity)]
