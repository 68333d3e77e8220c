"""The grader's own notes on a scenario: what was asked, and which model served. A target never sees them."""

from collections.abc import Collection
from dataclasses import dataclass, field

from msgspec import Struct

from harness.corpus.model import Scenario
from harness.policy import Config, Facts
from harness.policy._record import LIFETIME_SECONDS
from harness.policy._request import trimmed_ids
from harness.replay.stage import Speaker
from harness.targets import FIELDS, Event, Settle, Turn, TurnAnswer


@dataclass(slots=True)
class _Conversation:
    served_by: str = ""
    ever_served_by: tuple[str, ...] = ()
    newest_turn: int = -1
    issuers: dict[str, str] = field(default_factory=dict)
    """For each reasoning block, by digest, the model that had last served when it appeared; empty if none had."""
    had_tool_loop: bool = False
    had_provider_state: bool = False


@dataclass(slots=True)
class _Account:
    """Everything under one key."""

    owners: tuple[str, ...] = ("",)
    """Who may be the owner without a further success: the last one, and once the record may have expired, nobody."""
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
    owners: tuple[str, ...]
    served_by: str
    """The model that last served this conversation, if it did within a record's lifetime."""
    ever_served_by: tuple[str, ...]
    previous_model: str
    """As the target reports it, or else `served_by`."""
    issuers: dict[str, str]
    """Of this request's reasoning blocks."""
    provider_bound: bool
    bound: bool
    had_tool_loop: bool
    had_provider_state: bool
    has_sibling: bool
    """Whether another conversation, session or agent came earlier."""


class Ledger:
    def __init__(self, scenario: Scenario, reports: Collection[str]) -> None:
        self.config = scenario.config
        self.reports = frozenset(FIELDS).intersection(("model", *reports))
        self.traces_prompts = bool(scenario.prompt_segments) and "channel" in reports
        self.strayed = False
        """Whether a turn has gone to an unexpected model. The later expectations were written for another story."""
        self._accounts: dict[Speaker, _Account] = {}
        self._speakers: set[Speaker] = set()
        self._pending: dict[int, Witnessed] = {}

    def witness(self, turn: Turn, answer: TurnAnswer) -> Witnessed:
        who, facts = trimmed_ids(turn.identity), turn.facts()
        account = self._account(who, turn.time)
        past = _conversation(account, who) if account else _Conversation()
        provider_bound, issuers = bool(facts.server_state or turn.previous_response_id.strip()), {}
        if facts.reasoning:
            issuers = {block.digest: past.issuers.get(block.digest, past.served_by) for block in facts.reasoning}
            provider_bound = provider_bound or self._held_by_reasoning(issuers, past.served_by)
        tool_loop = facts.tool_loop
        seen = Witnessed(
            config=self.config,
            turn=turn,
            answer=answer,
            facts=facts,
            identified=account is not None,
            owners=account.owners if account else ("",),
            served_by=past.served_by,
            ever_served_by=past.ever_served_by,
            previous_model=answer.previous_model if "previous_model" in self.reports else past.served_by,
            issuers=issuers,
            provider_bound=provider_bound,
            bound=tool_loop or provider_bound,
            had_tool_loop=past.had_tool_loop,
            had_provider_state=past.had_provider_state,
            has_sibling=len(self._speakers) > (who in self._speakers),
        )
        self._speakers.add(who)
        past.had_tool_loop |= tool_loop
        past.had_provider_state |= provider_bound
        if turn.dispatch == "pending":
            self._pending[turn.number] = seen
        elif account and turn.dispatch == "ok":
            self._served(account, past, seen, turn, answer.owner)
        return seen

    def settle(self, settle: Settle, owner: str) -> tuple[str, ...]:
        """Returns who may be the owner now."""
        seen, who = self._pending.pop(settle.turn), trimmed_ids(settle.identity)
        account = self._account(who, settle.time)
        if account is None:
            return ("",)
        if settle.dispatch != "ok" or not seen.answer.model:
            return account.owners
        allowed = (*account.owners, seen.answer.model)
        self._served(account, _conversation(account, who), seen, settle, owner)
        return allowed

    def owner(self, event: Event) -> str:
        account = self._account(trimmed_ids(event.identity), event.time)
        return account.owners[0] if account else ""

    def _account(self, who: Speaker, now: float) -> _Account | None:
        """None without an identity."""
        session, conversation, agent = who
        by_session = self.config.scope == "session"
        if not session or not (conversation or by_session):
            return None
        key = (session, "", agent) if by_session else who
        account = self._accounts.get(key)
        if account is None:
            account = self._accounts[key] = _Account()
        elif account.last_served is not None and now - account.last_served > LIFETIME_SECONDS + 5e-10:
            account = self._accounts[key] = _Account(owners=("", *account.owners))
        return account

    def _held_by_reasoning(self, issuers: dict[str, str], model: str) -> bool:
        if self.config.tuning.reasoning_state != "hold":
            return False
        boundary = self.config.boundary
        return any(issuer and boundary(issuer) == boundary(model) for issuer in issuers.values())

    def _served(self, account: _Account, past: _Conversation, seen: Witnessed, success: Event, owner: str) -> None:
        model, number = seen.answer.model, seen.turn.number
        if not model:
            return
        if model not in past.ever_served_by:
            past.ever_served_by += (model,)
        if not success.store_down:
            # A success need not take ownership: it may be late, or a holder's. The target says which it was.
            account.owners = (owner,) if "owner" in self.reports else tuple(dict.fromkeys((model, *account.owners)))
            if seen.issuers:
                past.issuers = seen.issuers | past.issuers
            if number > account.newest_turn:
                account.newest_turn, account.last_served = number, success.time
        if number > past.newest_turn:
            past.newest_turn = number
            # No router can be held to a move that its store never heard of.
            past.served_by = "" if success.store_down and model != past.served_by else model


def _conversation(account: _Account, who: Speaker) -> _Conversation:
    return account.conversations.get(who[1]) or account.conversations.setdefault(who[1], _Conversation())
