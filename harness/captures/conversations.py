"""Sorts requests into conversations, and finds for each the response that it goes on from."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable
from functools import partial
from typing import NamedTuple

from harness.captures.exchange import Exchange
from harness.providers.apis import HISTORY_FIELD, parts_of
from harness.providers.issued import key_of
from harness.providers.parts import Json, Part, listed
from harness.replay.reading import Reading, call_key, issued_in, read_parts

_RECENT = 8
"""How many sources of one clue are remembered. Thousands of conversations may open with the same words."""
_OF_A_REPLY = ("text", "call", "server_call", "server_result", "reasoning")


class Link(NamedTuple):
    exchange: Exchange
    parent: Exchange | None
    """The exchange whose response this request goes on from."""
    carries_state: bool


def conversations(exchanges: Iterable[Exchange]) -> list[list[Link]]:
    sorter = _Sorter()
    for exchange in exchanges:
        sorter.add(exchange)
    return sorter.conversations


class _Sorter:
    def __init__(self) -> None:
        self.conversations: list[list[Link]] = []
        self._homes: dict[Exchange, list[Link]] = {}
        self._newest: dict[Hashable, Exchange] = {}
        """By session, by state that a provider accepted, and by a history that failed."""
        self._sources: defaultdict[Hashable, deque[Exchange]] = defaultdict(partial(deque, maxlen=_RECENT))

    def add(self, exchange: Exchange) -> None:
        parts = parts_of(exchange.api, exchange.body)
        reading, reply, session = read_parts(parts), _last_reply(parts), exchange.identity.session
        parent = self._parent(reading, reply)
        if parent and reply and parent.response is None:
            parent.response = _echoed(exchange, reply)
        is_bound = reading.tool_loop or bool(reading.held)
        # In its session's scenario, state from before the capture would be put down to whoever spoke last.
        beside = self._newest.get(("session", session)) if session and not is_bound else None
        relative = parent or beside or self._newest.get((session, *reading.prefixes[-1:]))
        if not relative:
            self.conversations.append([])
        home = self._homes[exchange] = self._homes[relative] if relative else self.conversations[-1]
        home.append(Link(exchange, parent, is_bound or bool(reading.reasoning)))
        self._remember(exchange, reading)

    def _parent(self, reading: Reading, reply: list[Part]) -> Exchange | None:
        """The rarer a clue, the more it counts. The newest source wins a tie."""
        clues: list[Hashable] = [call_key(part) if part.kind == "call" else key_of(part) for part in reply]
        votes: defaultdict[Exchange, float] = defaultdict(float)
        for clue in (*clues, *reading.held, *(reading.prefixes[:1] if reply else ())):
            for source in reversed(sources := self._sources.get(clue, ())):
                votes[source] += 1 / len(sources)
        accepted = (self._newest.get(("held", key)) for key in reading.held)
        return max(votes, key=votes.__getitem__) if votes else next(filter(None, accepted), None)

    def _remember(self, exchange: Exchange, reading: Reading) -> None:
        session = exchange.identity.session
        self._newest["session", session] = exchange
        if exchange.succeeded:
            self._newest |= {("held", key): exchange for key in reading.held}
            issued = issued_in(exchange.api, exchange.response) if exchange.response else []
            for clue in dict.fromkeys((*issued, *reading.prefixes[-1:])):
                self._sources[clue].append(exchange)
        elif reading.prefixes:
            self._newest[session, reading.prefixes[-1]] = exchange


def _last_reply(parts: list[Part]) -> list[Part]:
    reply: list[Part] = []
    for part in reversed(parts):
        if part.kind in _OF_A_REPLY:
            reply.append(part)
        elif part.kind in ("user", "result") and reply:
            break
    return reply


def _echoed(exchange: Exchange, reply: list[Part]) -> Json:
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
