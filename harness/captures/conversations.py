"""Sorts requests into conversations, and finds for each the response that it goes on from."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable
from functools import partial
from typing import NamedTuple

from harness.captures.answers import tokens_in
from harness.captures.exchange import CapturedExchange
from harness.providers.apis import HISTORY_FIELD, parts_of, reply_parts
from harness.providers.issued import key_of
from harness.providers.parts import Json, Part, listed, of_kind
from harness.replay.reading import Reading, call_key, issued_in, read_parts

_RECENT = 8
"""How many sources of one clue are remembered. Thousands of conversations may open with the same words."""
_OF_A_REPLY = ("text", "call", "server_call", "server_result", "reasoning")


class Link(NamedTuple):
    exchange: CapturedExchange
    parent: CapturedExchange | None
    """The exchange whose response this request goes on from."""
    carries_state: bool
    holds_parents_state: bool
    """Whether it refers to something that a server has kept of the parent's response."""


def conversations(exchanges: Iterable[CapturedExchange]) -> list[list[Link]]:
    sorter = _Sorter()
    for exchange in exchanges:
        sorter.add(exchange)
    return sorter.conversations


class _Sorter:
    def __init__(self) -> None:
        self.conversations: list[list[Link]] = []
        self._homes: dict[CapturedExchange, list[Link]] = {}
        self._ranks: dict[CapturedExchange, int] = {}
        self._newest: dict[Hashable, CapturedExchange] = {}
        """The newest exchange of each session, with each stored id that was accepted, and with each failed history."""
        self._issuers: dict[str, CapturedExchange] = {}
        """For each id and signature, the newest exchange whose response had it."""
        self._sources: defaultdict[Hashable, deque[CapturedExchange]] = defaultdict(partial(deque, maxlen=_RECENT))

    def add(self, exchange: CapturedExchange) -> None:
        parts = parts_of(exchange.api, exchange.body)
        reading = read_parts(parts)
        reply = _last_reply(parts)
        session = exchange.identity.session
        parent = self._parent(reading, reply)
        if parent and reply and parent.response is None:
            parent.response = _echoed(exchange, reply)
            self._note_issued(parent)
        is_bound = reading.tool_loop or bool(reading.held)
        stored_ids = (*reading.held, *reading.files)
        holds_parents_state = bool(parent) and any(self._issuers.get(key) is parent for key in stored_ids)
        # A bound request is not placed by its session: its state would be put down to the model that answered last.
        beside = self._newest.get(("session", session)) if session and not is_bound else None
        relative = parent or beside or self._newest.get((session, *reading.prefixes[-1:]))
        if not relative:
            self.conversations.append([])
        home = self._homes[relative] if relative else self.conversations[-1]
        self._homes[exchange] = home
        carries_state = is_bound or holds_parents_state or bool(reading.reasoning)
        home.append(Link(exchange, parent, carries_state, holds_parents_state))
        self._remember(exchange, reading)

    def _parent(self, reading: Reading, reply: list[Part]) -> CapturedExchange | None:
        """A signature outweighs all else. The rarer another clue, the more it counts. The newest source wins a tie."""
        opening = tuple(reading.prefixes[:1] if reply else ())
        clues: list[Hashable] = [call_key(part) if part.kind == "call" else key_of(part) for part in reply]
        # A client may add an id to a call, or drop it.
        clues += [(*opening, call.text) for call in of_kind(reply, "call")]
        votes: defaultdict[CapturedExchange, float] = defaultdict(float)
        for clue in (*clues, *opening):
            sources = self._sources.get(clue, ())
            for source in sources:
                votes[source] += 1 / len(sources)
        if issuers := [self._issuers[key] for key in reading.held if key in self._issuers]:
            votes[max(issuers, key=self._ranks.__getitem__)] += 1
        signatures = [key_of(part) for part in of_kind(reply, "reasoning") if part.token]
        signers = {source for signature in signatures for source in self._sources.get(signature, ())}
        if votes:
            return max(votes, key=lambda source: (source in signers, votes[source], self._ranks[source]))
        return next(filter(None, (self._newest.get(("held", key)) for key in reading.held)), None)

    def _remember(self, exchange: CapturedExchange, reading: Reading) -> None:
        session = exchange.identity.session
        ending = tuple(reading.prefixes[-1:])
        self._newest["session", session] = exchange
        self._ranks[exchange] = len(self._ranks)
        if exchange.succeeded:
            self._newest |= {("held", key): exchange for key in reading.held}
        elif ending:
            self._newest[session, *ending] = exchange
        if exchange.succeeded or not exchange.status:
            api = exchange.api
            response = exchange.response or {}
            calls = [(*ending, call.text) for call in of_kind(reply_parts(api, response), "call")]
            for clue in dict.fromkeys((*issued_in(api, response), *calls, *ending)):
                self._sources[clue].append(exchange)
            self._note_issued(exchange)

    def _note_issued(self, exchange: CapturedExchange) -> None:
        self._issuers |= {key_of(Part("held", token=token)): exchange for token in tokens_in(exchange.response)}


def _last_reply(parts: list[Part]) -> list[Part]:
    reply: list[Part] = []
    for part in reversed(parts):
        if part.kind in _OF_A_REPLY:
            reply.append(part)
        elif part.kind in ("user", "result") and reply:
            break
    return reply


def _echoed(exchange: CapturedExchange, reply: list[Part]) -> Json:
    """A response that was not captured, as the next request repeats it."""
    history = listed(exchange.body, HISTORY_FIELD[exchange.api])
    entries = [history[index] for index in sorted({part.message for part in reply})]
    match exchange.api:
        case "openai-chat":
            return {"choices": [{"message": entries[-1]}]}
        case "openai-responses":
            return {"output": entries}
        case "anthropic-messages":
            return {"type": "message", "content": listed(entries[-1], "content")}
        case "gemini":
            return {"candidates": [{"content": entries[-1]}]}
