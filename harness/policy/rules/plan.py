"""What a decision's model is sent, and what the store is told once that model has accepted the request."""

import math
from collections.abc import Container, Sequence

from msgspec import Struct

from harness.policy.identity import Identity
from harness.policy.memory.inference import would_have_crossed
from harness.policy.memory.issues import RECORDS_RESPONSES, stale_keys
from harness.policy.memory.record import UNKNOWN
from harness.policy.rules.request import STATE_HEADERS, held_keys, state_headers
from harness.policy.rules.situation import Case, holder_of
from harness.policy.wire.edits import Fit
from harness.policy.wire.facts import Facts, ReasoningBlock, ReplyMarks, open_turn


class Plan(Struct, frozen=True, kw_only=True, weakref=True):
    identity: Identity
    facts: Facts

    # `prepare` uses these.
    foreign_unsigned: set[str]
    """The digests of the unsigned reasoning that the model is not sent."""
    lookalikes: set[str]
    """The first key of each reply that is the model's own, though its unsigned reasoning reads like a foreign one's."""
    foreign_headers: tuple[str, ...]
    fit: Fit

    # The commit writes these.
    stale: list[str]
    """The entries whose use is written down again."""
    adopted: dict[str, str]
    """The keys that no response issued, each with the model that it is taken to belong to."""
    refused: list[str]
    """The keys of what the request has to go without."""

    # Recording the response needs these.
    answered: list[str]
    """The entries of the loop that the response answers."""
    is_first_record: bool
    """Whether the store has yet to learn that this router records its responses."""
    chain: list[str]
    """The chained blocks that the model is sent. Those of its response will follow them."""


def plan_for(case: Case, model: str, previous: str) -> tuple[tuple[ReasoningBlock, ...], Plan]:
    """The blocks that the model must not receive, and the rest of the plan. `previous` served the turn before."""
    request = case.request
    facts = request.facts
    issues = case.snapshot.issues
    editor = _Editor(case, model)
    signed, unsigned = editor.foreign_reasoning() if request.mode == "apply" else (set(), set())

    tokens = state_headers(request)
    last_speaker = case.situation.issuer or previous
    if not last_speaker and request.tries_unknown_state:
        last_speaker = model
    givers = {name: issues[key].model for name, key in tokens.items() if key in issues}
    new_uploads = {key: model for key in facts.uploads if key not in issues}
    new_tokens = {key: last_speaker for key in tokens.values() if key not in issues}
    foreign_headers = tuple([name for name in STATE_HEADERS if givers.get(name, last_speaker) != model])
    binding_keys = (*case.attribution.last_reply, *held_keys(request))
    plan = Plan(
        identity=request.identity,
        facts=facts,
        foreign_unsigned=unsigned,
        lookalikes=editor.lookalikes(unsigned),
        foreign_headers=foreign_headers if request.mode == "apply" or not request.tries_unknown_state else (),
        fit=editor.fit(signed) if request.mode == "apply" else Fit(),
        stale=stale_keys(issues, case.now),
        adopted=new_uploads | new_tokens,
        refused=editor.refused_keys(),
        answered=[key for key in binding_keys if key in issues and issues[key].is_open],
        is_first_record=not (case.config.records_responses or RECORDS_RESPONSES in issues),
        chain=[key for key in facts.chained if key not in signed],
    )
    return tuple([block for block in facts.reasoning if block.digest in signed]), plan


class _Editor:
    """Works out what one model must not be sent, and what it must be sent in another form."""

    def __init__(self, case: Case, model: str) -> None:
        self._case = case
        self._model = model
        self._facts = case.request.facts
        self._home = case.config.boundary(model)
        self._open_turn = open_turn(self._facts)
        self._open_keys = {key for reply in self._open_turn for key in (*reply.keys, reply.unsigned)}
        self._refused = {key for key, issue in case.snapshot.issues.items() if issue.is_refused}
        """The keys of what an earlier request had to go without."""
        if case.situation.is_guess and case.request.tries_unknown_state:
            self._refused -= self._open_keys  # No answer came of that, and its issuer may serve this time.

    def foreign_reasoning(self) -> tuple[set[str], set[str]]:
        """The digests of the signed blocks, and of the unsigned reasoning, that the model is not sent."""
        blocks = [block.digest for block in self._facts.reasoning]
        replies = [reply for reply in self._facts.replies if reply.unsigned]
        if self._case.request.drops_reasoning:
            return set(blocks), {reply.unsigned for reply in replies}
        signed = self._unsafe(blocks, self._case.attribution.blocks.issuers) | self._refused.intersection(blocks)
        signed |= self._void([key for key in self._facts.chained if key not in signed])
        return signed, self._foreign_unsigned(replies)

    def lookalikes(self, foreign_unsigned: set[str]) -> set[str]:
        if not foreign_unsigned or self._case.request.drops_reasoning:
            return set()
        own = [reply for reply, issuer in self._replies() if issuer and self._is_at_home(issuer)]
        return {reply.keys[0] for reply in own if reply.unsigned in foreign_unsigned} - self._refused

    def refused_keys(self) -> list[str]:
        """The keys of the replies whose reasoning this try goes without, since it was refused."""
        request = self._case.request
        if request.drops_reasoning:
            # What is known to be another boundary's was never sent, and is still good there.
            refused = [reply for reply, issuer in self._replies() if not issuer or self._is_at_home(issuer)]
            return [key for reply in refused for key in reply.keys]
        if request.drops_unknown_reasoning:
            unknown = [
                reply for reply, issuer in self._replies() if not issuer and (reply.has_signature or reply.unsigned)
            ]
            return [key for reply in unknown for key in reply.keys if key not in self._open_keys]
        return []

    def fit(self, foreign_blocks: set[str]) -> Fit:
        case = self._case
        callers = {issuer for reply, issuer in self._replies() if reply.has_calls}
        open_issuers = case.attribution.replies[len(self._facts.replies) - len(self._open_turn) :]
        began_elsewhere = any(not self._is_at_home(issuer) for issuer in open_issuers if issuer)
        open_keys = [key for reply in self._open_turn for key in reply.keys]
        is_stripped = any(key in foreign_blocks or key in self._refused for key in open_keys)
        goes_without = bool(self._open_turn) and case.request.drops_reasoning
        settings = case.config.model(self._model)
        credit = case.snapshot.issues.get(self._facts.fallback_credit)
        foreign_callers = {issuer for issuer in callers if not self._is_at_home(issuer)}
        return Fit(
            dialect=settings.dialect,
            max_output=settings.max_output_tokens,
            has_foreign_calls=bool(foreign_callers),
            is_a_guess=foreign_callers == {UNKNOWN} and case.request.tries_unknown_state,
            enters_open_turn=began_elsewhere or is_stripped or goes_without,
            has_foreign_credit=bool(credit and credit.model and not self._is_at_home(credit.model)),
        )

    def _replies(self) -> "zip[tuple[ReplyMarks, str]]":
        """Each reply, with its recorded issuer."""
        return zip(self._facts.replies, self._case.attribution.replies, strict=True)

    def _is_at_home(self, issuer: str) -> bool:
        return self._case.config.boundary(issuer) == self._home

    def _foreign_unsigned(self, replies: list[ReplyMarks]) -> set[str]:
        issuers = self._case.attribution.unsigned.issuers
        foreign = self._unsafe([reply.unsigned for reply in replies], issuers)
        if self._refused:
            unknown = [reply for reply, issuer in zip(replies, issuers, strict=True) if issuer == UNKNOWN]
            foreign |= {reply.unsigned for reply in unknown if self._was_refused(reply)} - self._open_keys
        # A model whose dialect is not known may be one that refuses a call without its reasoning.
        if foreign and self._case.config.model(self._model).dialect is None:
            unknown = [reply for reply, issuer in zip(replies, issuers, strict=True) if issuer == UNKNOWN]
            foreign -= {reply.unsigned for reply in unknown if reply.needs_unsigned}
        if self._refused:
            foreign |= {reply.unsigned for reply in replies if reply.has_signature and self._was_refused(reply)}
        return foreign

    def _was_refused(self, reply: ReplyMarks) -> bool:
        return not self._refused.isdisjoint(reply.keys)

    def _unsafe(self, keys: list[str], issuers: Sequence[str]) -> set[str]:
        """The keys that another boundary issued, or may have."""
        abroad = {issuer for issuer in set(issuers) if issuer != UNKNOWN and not self._is_at_home(issuer)}
        unsafe = {key for key, issuer in zip(keys, issuers, strict=True) if issuer in abroad}
        if UNKNOWN not in issuers or not self._distrusts_the_unknown():
            return unsafe
        unknown = {key for key, issuer in zip(keys, issuers, strict=True) if issuer == UNKNOWN}
        # The open turn loses nothing on a guess. A loop that is handed to another boundary is no guess.
        tie = self._case.situation.tie
        is_handed_off = tie and not self._is_at_home(tie)
        return unsafe | (unknown if is_handed_off else unknown - self._open_keys)

    def _distrusts_the_unknown(self) -> bool:
        case = self._case
        if case.request.tries_unknown_state or case.request.drops_unknown_reasoning:
            return case.request.drops_unknown_reasoning
        # In an outage the turn is portable, so no block is needed, and none can be shown to be safe.
        if case.config.tuning.unknown_reasoning == "strip" or case.situation.store_error:
            return True
        return would_have_crossed(case.config, holder_of(case.config, case.snapshot, case.request), self._model)

    def _void(self, chain: Sequence[str]) -> set[str]:
        """The blocks that would void a later one, which was made without them, and those that are void themselves."""
        # Only some models tie a block to the history before it, and a refusal shows that this one does.
        checks_history = bool(self._refused)
        if checks_history and self._facts.is_compacted:
            return set(chain)
        return _broken_links(self._case, chain, self._open_keys, checks_history)


def _broken_links(case: Case, chain: Sequence[str], open_keys: Container[str], checks_history: bool) -> set[str]:
    """Walks back from the newest block. Each that stays says which block, and how many, it was made after."""
    # A router that tries first mends only the chains that it has broken itself. Any other is the client's own.
    tries_first = case.request.tries_unknown_state and not case.request.drops_unknown_reasoning
    void = set()
    room = math.inf
    expected = None
    follows_a_guess = False
    for key in reversed(chain):
        issue = case.snapshot.issues.get(key)
        is_open = key in open_keys
        breaks_the_chain = room <= 0 or expected not in (None, key)
        saw_a_compacted_history = issue is not None and issue.compacted and (checks_history or not is_open)
        if breaks_the_chain or saw_a_compacted_history or (follows_a_guess and not is_open):
            void.add(key)
        elif issue and issue.model and (issue.saw_less or issue.compacted or not tries_first):
            room = min(room - 1, issue.depth)
            expected = issue.after
            follows_a_guess = False
        else:
            # This block may have been made in an outage, when no earlier one was sent.
            room -= 1
            expected = None
            follows_a_guess = is_open and case.snapshot.records_responses and not tries_first
    return void
