"""What a fleet's clients and backends saw. The laws are judged from this alone."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from harness.corpus.steps.fleet import Route
from harness.corpus.steps.live import LiveStep
from harness.providers.emulator import Entry
from harness.providers.errors import Blame
from harness.providers.parts import Json
from harness.replay.live.agent import Passage, Story


@dataclass(eq=False, kw_only=True)
class Send:
    """One request from a replica to a backend."""

    call: "ClientCall"
    backend: str
    name: str
    """What the replica calls that backend."""
    body: Json
    edits: tuple[str, ...]
    """The edits that the replica says it has made."""
    entry: Entry
    began: float
    ended: float = math.inf
    blame: Blame | None = None
    """Whose fault its failure is. A refusal of the request's state has none."""
    wait: int = 0
    """The seconds that the backend asked for."""
    failure: str = ""
    """How it fails, in a few words."""
    written: bytes = b""
    has_output: bool = False
    """Whether the replica has got any of the model's tokens."""
    is_over: bool = False
    """Whether the backend had come to its end, before the replica or the client left."""
    has_timed_out: bool = False
    is_open: bool = False
    """Whether the replica has yet to close the reply."""

    @property
    def is_refused(self) -> bool:
        return self.is_over and self.entry.refusal is not None

    @property
    def is_answered(self) -> bool:
        return self.is_over and not (self.blame or self.entry.refusal)

    @property
    def has_failed(self) -> bool:
        """Whether it failed in a way that says to go elsewhere."""
        return self.is_over and self.blame in ("backend", "account", "limit")

    @property
    def is_unexplained(self) -> bool:
        """Whether a router may have no row for its error."""
        return self.is_over and self.blame in ("unexplained", "block")

    @property
    def is_left_in_silence(self) -> bool:
        return not (self.is_over or self.has_output)


@dataclass(eq=False, kw_only=True)
class ClientCall:
    """One request from a client to a replica."""

    step: LiveStep
    tenant: str
    key: str
    """The client's own key, if a backend of the route gets it."""
    has_ids: bool
    route_name: str
    route: Route
    replica: int
    names: dict[str, str]
    """What that replica calls each backend."""
    story: Story
    body: Json
    before: "ClientCall | None"
    """The previous request of the same conversation."""
    began: float
    ended: float = math.inf
    sends: list[Send] = field(default_factory=list)
    ending: Literal["answer", "error", "broken", "left"] = "left"
    """What became of it: a reply to its end, an error in place of one, a reply that broke, or nothing."""
    status: int = 0
    headers: dict[str, str] = field(default_factory=dict)
    received: bytes = b""
    answer: Json | None = None
    """The whole answer, if the client could read one."""
    rule: str = ""
    repeated_by: list["ClientCall"] = field(default_factory=list)
    """The later requests that ask the same."""

    @property
    def thread(self) -> str:
        return self.step.thread

    @cached_property
    def last_answer(self) -> Passage:
        return self.story.last_answer

    @cached_property
    def is_loop(self) -> bool:
        return bool(self.story.open_calls)

    @property
    def is_held(self) -> bool:
        """Whether only a provider has its history."""
        return "previous_response_id" in self.body

    @property
    def may_move(self) -> bool:
        return not (self.is_loop or self.is_held)

    @cached_property
    def words(self) -> list[str]:
        return self.story.users_words

    @cached_property
    def unanswered(self) -> list["ClientCall"]:
        """The conversation's requests since its last answer, newest first."""
        before = self.before
        return [before, *before.unanswered] if before and before.answer is None else []

    @property
    def preferred(self) -> str:
        """The backend that the router is told to prefer. It is empty among equals."""
        if self.step.proposal in self.route.backends:
            return str(self.step.proposal)
        return self.route.backends[0] if self.route.fallback else ""

    def sends_before(self, send: Send) -> list[Send]:
        return self.sends[: self.sends.index(send)]

    def is_seen_to_follow(self, earlier: "ClientCall") -> bool:
        """Without ids, a history that a provider holds looks like another conversation than the whole one."""
        return earlier in self.unanswered and (self.has_ids or earlier.is_held == self.is_held)

    def repeats(self, other: "ClientCall") -> bool:
        """Whether it asks the same, although a reminder or the form of the answer may differ."""
        return other.thread == self.thread and other.last_answer == self.last_answer and other.words == self.words
