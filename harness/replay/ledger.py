"""The grader's own notes on a scenario: what was asked, and which model served. A target never sees them."""

from dataclasses import dataclass, field

from msgspec import Struct

from harness.corpus.model import Scenario
from harness.policy import Config, Facts, Identity, ReasoningBlock, read_body
from harness.policy._record import LIFETIME_SECONDS
from harness.replay.stage import Speaker, speaker
from harness.targets import Event, Settle, Turn, TurnAnswer


@dataclass(slots=True)
class _Conversation:
    served_by: str = ""
    newest_turn: int = -1
    issuers: dict[str, str] = field(default_factory=dict)
    """For each reasoning block, by digest, the model that had last served when it appeared; empty if none had."""
    had_tool_loop: bool = False
    had_provider_state: bool = False


@dataclass(slots=True)
class _Account:
    """Everything under one key."""

    owner: str = ""
    """As the target last reported it."""
    last_served: float | None = None
    newest_turn: int = -1
    conversations: dict[str, _Conversation] = field(default_factory=dict)


class Witnessed(Struct, frozen=True, kw_only=True):
    """One turn, with what came before it."""

    config: Config
    turn: Turn
    answer: TurnAnswer
    facts: Facts
    identified: bool
    served_by: str
    """The model that last served this conversation, if it did within a record's lifetime."""
    issuers: dict[str, str]
    """Of this request's reasoning blocks."""
    delivered: tuple[ReasoningBlock, ...]
    """Those that were still in the body as it went out."""
    provider_bound: bool
    had_tool_loop: bool
    had_provider_state: bool
    has_sibling: bool
    """Whether another conversation, session or agent came earlier."""

    @property
    def bound(self) -> bool:
        return self.facts.tool_loop or self.provider_bound


def delivered_blocks(turn: Turn, answer: TurnAnswer, blocks: tuple[ReasoningBlock, ...]) -> tuple[ReasoningBlock, ...]:
    """Read from the body that the target sent on, so that no claim of its own is needed."""
    return blocks if turn.request is None or answer.body is None else read_body(turn.request.api, answer.body).reasoning


class Ledger:
    def __init__(self, scenario: Scenario) -> None:
        self.config = scenario.config
        self.traces_prompts = bool(scenario.prompt_segments)
        self._accounts: dict[Speaker, _Account] = {}
        self._speakers: set[Speaker] = set()
        self._pending: dict[int, Witnessed] = {}

    def witness(self, turn: Turn, answer: TurnAnswer) -> Witnessed:
        who = speaker(turn.identity)
        account, facts = self._account(turn.identity, turn.time), turn.facts()
        past = account.conversations.setdefault(who[1], _Conversation()) if account else _Conversation()
        issuers = {block.digest: past.issuers.get(block.digest, past.served_by) for block in facts.reasoning}
        seen = Witnessed(
            config=self.config,
            turn=turn,
            answer=answer,
            facts=facts,
            identified=account is not None,
            served_by=past.served_by,
            issuers=issuers,
            delivered=delivered_blocks(turn, answer, facts.reasoning),
            provider_bound=bool(facts.server_state or turn.previous_response_id.strip())
            or self._held_by_reasoning(issuers, past.served_by),
            had_tool_loop=past.had_tool_loop,
            had_provider_state=past.had_provider_state,
            has_sibling=len(self._speakers) > (who in self._speakers),
        )
        self._speakers.add(who)
        if account:
            account.owner = answer.owner
        past.had_tool_loop |= facts.tool_loop
        past.had_provider_state |= seen.provider_bound
        if turn.dispatch == "pending":
            self._pending[turn.number] = seen
        elif turn.dispatch == "ok":
            self._served(seen, turn.time, remembered=not turn.store_down)
        return seen

    def owner(self, event: Event) -> str:
        account = self._account(event.identity, event.time)
        return account.owner if account else ""

    def settle(self, settle: Settle, owner: str) -> None:
        seen = self._pending.pop(settle.turn)
        if account := self._account(settle.identity, settle.time):
            account.owner = owner
        if settle.dispatch == "ok":
            self._served(seen, settle.time, remembered=True)

    def _account(self, identity: Identity, now: float) -> _Account | None:
        """None without an identity."""
        session, conversation, agent = speaker(identity)
        by_session = self.config.scope == "session"
        if not session or not (conversation or by_session):
            return None
        key = (session, "" if by_session else conversation, agent)
        account = self._accounts.get(key)
        if account is None or (account.last_served is not None and now - account.last_served > LIFETIME_SECONDS + 1e-9):
            account = self._accounts[key] = _Account()
        return account

    def _held_by_reasoning(self, issuers: dict[str, str], model: str) -> bool:
        if self.config.tuning.reasoning_state != "hold":
            return False
        boundary = self.config.boundary
        return any(issuer and boundary(issuer) == boundary(model) for issuer in issuers.values())

    def _served(self, seen: Witnessed, now: float, *, remembered: bool) -> None:
        account = self._account(seen.turn.identity, now)
        if account is None or not seen.answer.model:
            return
        conversation = account.conversations.setdefault(speaker(seen.turn.identity)[1], _Conversation())
        if remembered:
            for digest, issuer in seen.issuers.items():
                conversation.issuers.setdefault(digest, issuer)
            if seen.turn.number > account.newest_turn:
                account.newest_turn, account.last_served = seen.turn.number, now
        if seen.turn.number > conversation.newest_turn:
            conversation.newest_turn = seen.turn.number
            # No router can be held to a move that its store never heard of.
            known = remembered or seen.answer.model == conversation.served_by
            conversation.served_by = seen.answer.model if known else ""
