"""Fits a history into a budget. Of a provider's request, it leaves one that the provider accepts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import takewhile
from typing import Any, TypeVar

from msgspec import Struct

from harness.policy.errors import PolicyError
from harness.policy.wire import Api, Format, format_of, read_body, unwrapped, without_state
from harness.policy.wire.access import Path, lenient
from harness.policy.wire.edits import reworded
from harness.policy.wire.facts import Facts
from harness.policy.wire.rounds import Entry, Round, rounds_of
from harness.policy.wire.sizes import BYTES_PER_TOKEN

Part = TypeVar("Part")

START_PERCENT = 92
TARGET_PERCENT = 50
SPARED_RESULTS = 5
_MAX_KEPT_CHARACTERS = 250
_CUT_MARK = " [truncated]"
_STUB = "[An earlier message was left out to save space.]"


def truncated(text: str) -> str:
    return text if len(text) <= _MAX_KEPT_CHARACTERS else text[: _MAX_KEPT_CHARACTERS - len(_CUT_MARK)] + _CUT_MARK


def stubbed(text: str) -> str:
    return text if len(text) <= _MAX_KEPT_CHARACTERS else _STUB


def is_due(tokens: int, budget_tokens: int) -> bool:
    return tokens * 100 >= budget_tokens * START_PERCENT


def check_budget(budget_tokens: object) -> None:
    if not (isinstance(budget_tokens, int | float) and budget_tokens > 0):
        raise PolicyError("budget_tokens", "must be a number above 0")


class Compaction(ABC):
    """The one order in which a history gives up its text. A subclass says what the parts of its kind of history are."""

    def __init__(self, tokens: int, budget_tokens: int) -> None:
        self.surplus = tokens - budget_tokens * TARGET_PERCENT / 100
        """The tokens that have yet to go."""

    def run(self) -> None:
        results = self.results()
        spared = results[-SPARED_RESULTS:]
        for position in self.while_needed(dict.fromkeys(results)):
            self.reword(position, "result", truncated, spare=spared.count(position))
        for positions in self.while_needed(self.rounds()):
            self.drop(positions)
        for position in self.while_needed(self.questions()):
            self.reword(position, "user", stubbed)

    def while_needed(self, parts: Iterable[Part]) -> Iterator[Part]:
        return takewhile(lambda _: self.surplus > 0, parts)

    @abstractmethod
    def results(self) -> list[int]:
        """The position of each result, oldest first."""

    @abstractmethod
    def rounds(self) -> Iterator[list[int]]:
        """The positions that may go together. Each is asked for once the last has been dropped."""

    @abstractmethod
    def questions(self) -> list[int]:
        """The positions of the user's messages, but for what the user opened with and last asked."""

    @abstractmethod
    def reword(self, position: int, kind: str, reword: Callable[[str], str], *, spare: int = 0) -> None:
        """Rewords the position's texts of that kind, but for the last `spare`."""

    @abstractmethod
    def drop(self, positions: list[int]) -> None: ...


class CompactedBody(Struct, frozen=True, kw_only=True):
    """What to send in place of a body."""

    body: dict[str, Any]
    tokens: int
    """Its tokens, by the estimate that a model's context window is held against."""
    changed: bool
    """Whether it differs from the original, which leaves the prompt cache cold."""
    over_budget: bool
    """Whether what may not be removed is more than the budget."""


def compact_body(api: Api, body: Mapping[str, Any], *, budget_tokens: int) -> CompactedBody:
    """From 92% of the budget on, shrink toward 50%, oldest first. The body is never changed, and shares what stays."""
    facts = read_body(api, body)
    shrunk = shrunk_body(api, body, facts, budget_tokens)
    tokens = (read_body(api, shrunk) if shrunk else facts).prompt_tokens
    return CompactedBody(
        body=shrunk or dict(body), tokens=tokens, changed=bool(shrunk), over_budget=tokens > budget_tokens
    )


def shrunk_body(api: Api, body: Mapping[str, Any], facts: Facts, budget_tokens: int) -> dict[str, Any] | None:
    check_budget(budget_tokens)
    tokens = facts.prompt_tokens
    form = format_of(api)
    if not is_due(tokens, budget_tokens):
        return None
    body, rewrap = unwrapped(api, body)
    history = _OfBody(form, lenient(body, form.HISTORY, kind=list), tokens, budget_tokens, facts.tool_loop)
    history.run()
    history.shorten_open_turn()
    if history.first_edit == len(history.original):
        return None
    kept = [entry.value for entry in history.entries if entry]
    return rewrap(without_state(api, {**body, form.HISTORY: kept}, history.void_blocks(), None))


class _OfBody(Compaction):
    def __init__(
        self, form: Format, history: list[dict[str, Any]], tokens: int, budget_tokens: int, is_in_loop: bool
    ) -> None:
        super().__init__(tokens, budget_tokens)
        self._slack = budget_tokens * (START_PERCENT - TARGET_PERCENT) / 100
        """With no more surplus than this, the history is below the size at which compaction starts."""
        self.original = [Entry(form, value) for value in history]
        self.entries: list[Entry | None] = list(self.original)
        self.first_edit = len(history)
        self._rounds = rounds_of(self.original)
        open_turn = list(takewhile(lambda one: one.unanswered, reversed(self._rounds))) if is_in_loop else []
        self._open_from = open_turn[-1].positions[0] if open_turn else len(history)
        self._reasoned = {one.positions[0] for one in open_turn if one.has_reasoning}
        """The rounds that start at these positions stay, since the open turn needs their reasoning."""

    def shorten_open_turn(self) -> None:
        """The open turn loses reasoning only with its round, and only if cutting every result is not enough."""
        if not self._reasoned:
            return
        uncut_entries = list(self.entries)
        uncut_surplus = self.surplus
        uncut_first_edit = self.first_edit
        self._cut_spared_results()
        if self.surplus > self._slack:
            # Old rounds go anyway, which may leave room for the newest results.
            self.entries = uncut_entries
            self.surplus = uncut_surplus
            self.first_edit = uncut_first_edit
            self._reasoned = {max(self._reasoned)}
            for positions in self.while_needed(self.rounds()):
                self.drop(positions)
            self._cut_spared_results()

    def _cut_spared_results(self) -> None:
        newest = self._rounds[-1].positions[0]
        for position in dict.fromkeys(self.results()):
            if position < newest and self.surplus > self._slack:
                self.reword(position, "result", truncated)

    def void_blocks(self) -> set[str]:
        """A chained block is tied to all that came before it. Only some models check, and all need the open turn's."""
        chained = [position for position, entry in enumerate(self.original) if entry.chained]
        void = [position for position in chained if self.first_edit <= position < self._open_from]
        if self._open_from < len(self.original):
            # The chain that stays must have no gap, so every block before the last that is gone goes too.
            last_gone = max([*void, *(position for position in chained if not self.entries[position])], default=-1)
            void = [position for position in chained if position <= last_gone]
        return {key for position in void for key in self.original[position].chained}

    def results(self) -> list[int]:
        return [position for position, entry in enumerate(self.original) for _ in _paths(entry, "result")]

    def rounds(self) -> Iterator[list[int]]:
        """The newest round always stays, so the history ends as it did."""
        awaits_reply = False
        looked_at = 0
        for one in self._rounds[:-1]:
            start = one.positions[0]
            for entry in filter(None, self.entries[looked_at:start]):
                awaits_reply = not entry.is_users and entry is not self.entries[0]
            looked_at = start
            # Some providers refuse a user's message directly after a result, or after a later system message.
            parts_two_messages = awaits_reply and self._user_follows(one)
            if one.can_go and self.entries[start] and start not in self._reasoned and not parts_two_messages:
                yield one.positions

    def questions(self) -> list[int]:
        asked = [position for position, entry in enumerate(self.original) if entry.is_users and not entry.has_results]
        if not self._rounds:
            return []
        start = self._rounds[0].positions[0]
        end = self._rounds[-1].positions[0]
        return [position for position in range(start, end) if position not in asked[-1:]]

    def reword(self, position: int, kind: str, reword: Callable[[str], str], *, spare: int = 0) -> None:
        entry = self.entries[position]
        if entry is None or entry.is_pinned:
            return
        paths = _paths(entry, kind)
        value = entry.value
        for path in paths[: len(paths) - spare]:
            value = reworded(value, path, reword)
        if value != entry.value:
            self._put(position, entry.with_text_of(value))

    def drop(self, positions: list[int]) -> None:
        for position in positions:
            self._put(position, self.original[position].without_results())

    def _user_follows(self, one: Round) -> bool:
        return any(entry.is_users for entry in self.original[one.positions[0] : one.positions[-1] + 2])

    def _put(self, position: int, new: Entry | None) -> None:
        old = self.entries[position]
        self.surplus -= ((old.size if old else 0) - (new.size if new else 0)) / BYTES_PER_TOKEN
        self.entries[position] = new
        self.first_edit = min(self.first_edit, position)


def _paths(entry: Entry, kind: str) -> list[Path]:
    return [piece.path for piece in entry.pieces if piece.kind == kind]
