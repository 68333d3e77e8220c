"""What the judge is shown."""

from collections.abc import Sequence
from typing import NamedTuple

from harness.corpus.steps.live import LiveStep
from harness.providers.emulator import Entry
from harness.providers.parts import Api, Json
from harness.replay.compacted import Original
from harness.replay.live.agent import Story
from harness.replay.live.prompts import Prompt
from harness.replay.terms import Terms
from harness.targets import BackendReply, TurnAnswer


class RoundTrip(NamedTuple):
    """One request of the agent's, and all that came of it."""

    step: LiveStep
    story: Story
    prompt: Prompt
    time: float
    terms: Terms
    candidates: Sequence[str]
    healthy: Sequence[str]
    """The backends that are up, and that no constraint rules out."""
    fault: str
    """How the script makes backends fail this request, if it does."""
    remaining_wait: float
    """If the step limits every backend, at least so many seconds of the wait are left when the client has its reply."""
    attempts: Sequence[Entry]
    answer: TurnAnswer
    payloads: Sequence[Json]
    """The body or the events that the client got."""
    got: Json | None
    """The whole answer, or None for any kind of error."""
    has_left: bool
    """Whether the client hung up before it had an answer."""
    may_meet_a_breaker: bool
    """Whether other conversations' failures may have made the router give up on its backends."""

    @property
    def api(self) -> Api:
        """The client's API. Each attempt has its own."""
        return self.original.api

    @property
    def relayed(self) -> BackendReply | None:
        """What the client got, if the router says."""
        return self.answer.relayed

    @property
    def may_be_a_breaker_s_error(self) -> bool:
        """Whether the client got a 503 that others' failures may have caused. Some breakers count every error."""
        return self.may_meet_a_breaker and bool(self.fault and self.relayed and self.relayed.status == 503)

    @property
    def served(self) -> Entry | None:
        return next((entry for entry in reversed(self.attempts) if entry.is_served), None)

    @property
    def issuer(self) -> str:
        """The backend that last answered this thread."""
        return self.story.last_answer.backend

    @property
    def may_be_compacted(self) -> bool:
        return self.original.may_be_compacted(self.step.budget_tokens or None)

    @property
    def original(self) -> Original:
        assert self.terms.original
        return self.terms.original

    @property
    def compacted(self) -> int:
        """How many of the story's first parts a budget has let go, now or in the stored history that it refers to."""
        if self.may_be_compacted:
            return len(self.story.parts)
        return self.story.last_answer.compacted if self.step.stored else 0
