"""The grader's own notes on a scenario: what was asked, and which model served. A target never sees them."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from msgspec import Struct

from harness.corpus.model import Scenario
from harness.policy import Config
from harness.providers.parts import Json
from harness.replay.reading import Reading, issued_in, read_turn
from harness.replay.terms import LIFETIME_SECONDS, Lineage, Terms
from harness.targets import FIELDS, Event, Settle, SideCall, Turn, TurnAnswer
from harness.targets.events import Speaker, speaker


@dataclass(slots=True)
class _Conversation:
    served_by: str = ""
    ever_served_by: tuple[str, ...] = ()
    newest_turn: int = -1
    issuers: dict[str, str] = field(default_factory=dict)
    """For each reasoning block, the model whose answer it must have come with; empty if that is not known."""
    by_prefix: dict[int, tuple[int, str]] = field(default_factory=dict)
    """By the hash of each history that was served: the newest such turn, and its model."""
    had_tool_loop: bool = False
    had_provider_state: bool = False


@dataclass(slots=True)
class _Account:
    """What is noted for one conversation, or in session scope for one session."""

    owners: tuple[str, ...] = ("",)
    """Who may be the owner without a further success: the last one, and once the record may have expired, nobody."""
    last_served: float | None = None
    newest_turn: int = -1
    conversations: defaultdict[str, _Conversation] = field(default_factory=lambda: defaultdict(_Conversation))


class Witnessed(Struct, frozen=True, kw_only=True):
    """One turn, with what came before it."""

    config: Config
    turn: Turn
    answer: TurnAnswer
    reading: Reading
    terms: Terms
    identified: bool
    protected: bool
    """Whether the router has promised to keep this turn safe."""
    owners: tuple[str, ...]
    served_by: str
    """The model that last served this conversation, if it did within a record's lifetime."""
    ever_served_by: tuple[str, ...]
    previous_model: str
    """The previous model as the target reports it, or else `served_by`."""
    continues: str
    """The model that served the request which this one goes on from."""
    loop_issuer: str
    state_issuers: frozenset[str]
    issuers: dict[str, str]
    """The issuer of each of this request's reasoning blocks."""
    provider_bound: bool
    bound: bool
    had_tool_loop: bool
    had_provider_state: bool
    has_sibling: bool
    """Whether another conversation, session or agent came earlier."""

    @property
    def ties(self) -> set[str]:
        """The known issuers of the request's loop and of its state."""
        return {self.loop_issuer, *self.state_issuers} - {""}


class Ledger:
    def __init__(self, scenario: Scenario, reports: Collection[str]) -> None:
        self.config = scenario.config
        self.reports = frozenset(FIELDS).intersection(("model", *reports))
        self.traces_prompts = bool(scenario.prompt_segments) and "channel" in reports
        self.strayed = False
        """Whether a turn has gone to an unexpected model. The later expectations were written for another story."""
        self._accounts: dict[Speaker, _Account] = {}
        self._protects_anonymous = scenario.protects_anonymous
        self._anonymous: defaultdict[str, _Conversation] = defaultdict(_Conversation)
        self._issued: defaultdict[str, dict[str, str]] = defaultdict(dict)
        """The known issuers, by tenant: a response held the state, the scenario says so, or a model took the file."""
        self._speakers: set[Speaker] = set()
        self._pending: dict[int, Witnessed] = {}
        self._lineage = Lineage()

    def witness(self, turn: Turn, answer: TurnAnswer, issued_by: str = "") -> Witnessed:
        who = speaker(turn.identity)
        reading = read_turn(turn)
        account = self._account(who, turn.time)
        if account:
            past = account.conversations[who.conversation]
        elif self._protects_anonymous:
            past = self._anonymous[who.tenant]
        else:
            past = _Conversation()
        issued = self._issued[who.tenant]
        if issued_by:
            fresh = (key for key in (*reading.reasoning, *reading.held, *reading.files) if not past.issuers.get(key))
            issued |= {key: issued.get(key, issued_by) for key in fresh} | {reading.last_call: issued_by}
            issued.pop("", None)
        earlier = (past.by_prefix[prefix][1] for prefix in reversed(reading.prefixes) if prefix in past.by_prefix)
        continues = issued_by or next(earlier, past.served_by)
        issuers = {key: issued.get(key) or past.issuers.get(key, continues) for key in reading.reasoning}
        state = {issued.get(key, continues) for key in reading.held}
        state |= {issued[key] for key in reading.files if key in issued}
        if turn.previous_response_id.strip() or self._held_by_reasoning(issuers, continues, past.served_by):
            state.add(continues)
        tool_loop = reading.tool_loop
        last_caller = issued.get(reading.last_call) or continues
        provider_bound = bool(state)
        seen = Witnessed(
            config=self.config,
            turn=turn,
            answer=answer,
            reading=reading,
            terms=self.terms(turn),
            identified=account is not None,
            protected=turn.mode == "apply" and (account is not None or self._protects_anonymous),
            owners=account.owners if account else ("",),
            served_by=past.served_by,
            ever_served_by=past.ever_served_by,
            previous_model=answer.previous_model if "previous_model" in self.reports else past.served_by,
            continues=continues,
            loop_issuer=last_caller if tool_loop else "",
            state_issuers=frozenset(state - {""}),
            issuers=issuers,
            provider_bound=provider_bound,
            bound=tool_loop or provider_bound,
            had_tool_loop=past.had_tool_loop,
            had_provider_state=past.had_provider_state,
            has_sibling=any(other != who for other in self._speakers),
        )
        self._speakers.add(who)
        past.had_tool_loop |= tool_loop
        past.had_provider_state |= provider_bound
        if turn.dispatch == "pending":
            self._pending[turn.number] = seen
        elif account and turn.dispatch == "ok":
            self._served(account, past, seen, turn, answer.owner)
        elif turn.dispatch == "ok" and answer.model:
            self._note_history(past, seen, turn)
        return seen

    def terms(self, event: Turn | SideCall) -> Terms:
        return Terms(self.config, event, self._lineage.inherited(event))

    def hear(self, turn: Turn, model: str, response: Json) -> None:
        """Two models that issue the same thing leave its issuer unknown."""
        assert turn.request
        issued = self._issued[speaker(turn.identity).tenant]
        for key in issued_in(turn.request.api, response):
            issued[key] = model if issued.get(key, model) == model else ""

    def settle(self, settle: Settle, owner: str) -> tuple[str, ...]:
        """Returns who may be the owner now."""
        seen = self._pending.pop(settle.turn)
        who = speaker(settle.identity)
        account = self._account(who, settle.time)
        if account is None:
            return ("",)
        if settle.dispatch != "ok" or not seen.answer.model:
            return account.owners
        allowed = (*account.owners, seen.answer.model)
        self._served(account, account.conversations[who.conversation], seen, settle, owner)
        return allowed

    def owner(self, event: Event) -> str:
        account = self._account(speaker(event.identity), event.time)
        return account.owners[0] if account else ""

    def _account(self, who: Speaker, now: float) -> _Account | None:
        """Returns None for a request without an identity."""
        by_session = self.config.scope == "session"
        if not who.session or not (who.conversation or by_session):
            return None
        key = who._replace(conversation="") if by_session else who
        account = self._accounts.get(key)
        if account is None:
            account = self._accounts[key] = _Account()
        elif account.last_served is not None and now - account.last_served > LIFETIME_SECONDS + 5e-10:
            account = self._accounts[key] = _Account(owners=("", *account.owners))
        return account

    def _held_by_reasoning(self, issuers: dict[str, str], model: str, holder: str) -> bool:
        """`hold` is a promise about the holder's reasoning, and says nothing of a history that another model served."""
        boundary = self.config.boundary
        if self.config.tuning.reasoning_state != "hold" or boundary(model) != boundary(holder):
            return False
        return any(issuer and boundary(issuer) == boundary(model) for issuer in issuers.values())

    def _note_history(self, past: _Conversation, seen: Witnessed, success: Event) -> None:
        model = seen.answer.model
        reading = seen.reading
        if not success.store_down:
            past.issuers = seen.issuers | past.issuers
            if reading.files and seen.protected:
                issued = self._issued[speaker(seen.turn.identity).tenant]
                issued |= {key: issued.get(key, model) for key in reading.files}
        elif model != seen.continues:
            model = ""
        for history in reading.prefixes[-1:]:
            past.by_prefix[history] = max(past.by_prefix.get(history, (-1, "")), (seen.turn.number, model))

    def _served(self, account: _Account, past: _Conversation, seen: Witnessed, success: Event, owner: str) -> None:
        model = seen.answer.model
        number = seen.turn.number
        if not model:
            return
        self._note_history(past, seen, success)
        self._lineage.served(seen.turn)
        if model not in past.ever_served_by:
            past.ever_served_by += (model,)
        if not success.store_down:
            # A success need not take ownership: it may be late, or a holder's. The target says which it was.
            account.owners = (owner,) if "owner" in self.reports else tuple(dict.fromkeys((model, *account.owners)))
            if number > account.newest_turn:
                account.newest_turn = number
                account.last_served = success.time
        if number > past.newest_turn:
            past.newest_turn = number
            # No router can be held to a move that it could not store.
            past.served_by = "" if success.store_down and model != past.served_by else model
