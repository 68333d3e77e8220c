"""The grader's own notes on a scenario: what was asked, and which model served. A target never sees them."""

from msgspec import Struct

from harness.policy import Config, Facts, read_messages
from harness.replay.stage import Speaker, speaker
from harness.targets import Turn, TurnAnswer


class Thread(Struct, frozen=True, kw_only=True):
    """What has happened so far in one conversation."""

    model: str = ""
    had_tool_loop: bool = False
    had_provider_state: bool = False


class Witnessed(Struct, frozen=True, kw_only=True):
    """One turn, with what came before it."""

    config: Config
    turn: Turn
    answer: TurnAnswer
    facts: Facts
    identified: bool
    before: Thread
    has_sibling: bool
    """Whether another conversation, session or agent was served earlier."""

    @property
    def provider_bound(self) -> bool:
        return bool(self.turn.previous_response_id.strip())

    @property
    def bound(self) -> bool:
        return self.facts.tool_loop or self.provider_bound


class Ledger:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._threads: dict[Speaker, Thread] = {}

    def witness(self, turn: Turn, answer: TurnAnswer) -> Witnessed:
        who = session, conversation, _ = speaker(turn.identity)
        seen = Witnessed(
            config=self._config,
            turn=turn,
            answer=answer,
            facts=read_messages(turn.messages),
            identified=bool(session and (conversation or self._config.scope == "session")),
            before=self._threads.get(who) or Thread(),
            has_sibling=len(self._threads) > (who in self._threads),
        )
        if seen.identified:
            self._threads[who] = Thread(
                model=answer.model or seen.before.model,
                had_tool_loop=seen.before.had_tool_loop or seen.facts.tool_loop,
                had_provider_state=seen.before.had_provider_state or seen.provider_bound,
            )
        return seen
