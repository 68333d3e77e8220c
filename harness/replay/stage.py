"""What the loop holds while a scenario plays: the clock and the histories. It decides nothing."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from msgspec import UNSET, UnsetType
from msgspec.structs import asdict, replace

from harness.corpus.model import Scenario
from harness.corpus.steps.base import BaseStep
from harness.corpus.steps.messages import ScriptedRequest
from harness.corpus.steps.turn import TurnStep
from harness.policy import Identity, Message, read_identity
from harness.targets import Turn
from harness.targets.events import Speaker, speaker


class Stage:
    def __init__(self, scenario: Scenario) -> None:
        self.mode = scenario.mode
        self.number = -1
        self.time = 0.0
        self.pending: dict[str, Turn] = {}
        """The pending turns by step id, which is how a settle step names its turn."""
        self._prompts: dict[Speaker, str] = {}
        self._scenario = scenario
        self._histories: defaultdict[Speaker, list[Message]] = defaultdict(list)

    def begin(self, step: BaseStep) -> None:
        self.number += 1
        if step.advance_seconds:
            self.time = round(self.time + step.advance_seconds, 9)

    def identity(self, step: BaseStep) -> Identity:
        if isinstance(step, TurnStep) and step.request and step.request.headers is not UNSET:
            tenant = step.tenant or None
            if self._scenario.known_clients:
                read = read_identity(step.request.api, step.request.headers, self.body(step.request))
            else:
                read = _plain_ids(step.request.headers)
            return replace(read, tenant=tenant, parent=step.parent or read.parent)
        session = self._scenario.id if step.session is UNSET else step.session
        return Identity(
            session=session,
            conversation=step.conversation,
            agent=step.agent or None,
            tenant=step.tenant or None,
            parent=step.parent or None,
        )

    def body(self, request: ScriptedRequest) -> dict[str, Any]:
        return request.continued_body(self._requests) if request.continues else request.body

    @cached_property
    def _requests(self) -> dict[str, ScriptedRequest]:
        return {step.id: step.request for step in self._scenario.steps if isinstance(step, TurnStep) and step.request}

    def system_prompt(self, identity: Identity, new: str | UnsetType, *, inherits: bool) -> str | None:
        """The last system prompt that the conversation was given. A whole request inherits none."""
        if new is not UNSET:
            self._prompts[speaker(identity)] = new
            return new
        return self._prompts.get(speaker(identity)) if inherits else None

    def history(self, identity: Identity, added: Iterable[Message]) -> tuple[Message, ...]:
        history = self._histories[speaker(identity)]
        history += (Message(**asdict(message)) for message in added)
        return tuple(history)


def _plain_ids(headers: dict[str, str]) -> Identity:
    present = {name.lower(): value.strip() for name, value in headers.items() if value.strip()}
    return Identity(**{name: present.get(f"x-{name}-id") for name in ("session", "conversation", "agent")})
