"""Fits a provider's request into a budget, and leaves one that the provider accepts."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct

from harness.policy.errors import PolicyError
from harness.policy.wire import Api, Format, format_of, read_body, without_state
from harness.policy.wire.access import Path, lenient
from harness.policy.wire.edits import reworded
from harness.policy.wire.facts import Facts
from harness.policy.wire.rounds import Entry, Round, rounds_of
from harness.policy.wire.sizes import BYTES_PER_TOKEN

START_PERCENT = 92
TARGET_PERCENT = 50
SPARED_RESULTS = 5
_SHORT = 250
_CUT_MARK = " [truncated]"
_STUB = "[An earlier message was left out to save space.]"


def truncated(text: str) -> str:
    return text if len(text) <= _SHORT else text[: _SHORT - len(_CUT_MARK)] + _CUT_MARK


def stubbed(text: str) -> str:
    return text if len(text) <= _SHORT else _STUB


def check_budget(budget_tokens: object) -> None:
    if not (isinstance(budget_tokens, int | float) and budget_tokens > 0):
        raise PolicyError("budget_tokens", "must be a number above 0")


class CompactedBody(Struct, frozen=True, kw_only=True):
    """What to send in place of a body."""

    body: dict[str, Any]
    tokens: int
    """By the estimate that a model's context window is held against."""
    changed: bool
    """Whether it differs from the original, which leaves the prompt cache cold."""
    over_budget: bool
    """Whether what may not be removed is more than the budget."""


def compact_body(api: Api, body: Mapping[str, Any], *, budget_tokens: int) -> CompactedBody:
    """From 92% of the budget on, shrink toward 50%, oldest first. The body is never changed, and shares what stays."""
    facts = read_body(api, body)
    shrunk = shrunk_body(api, body, facts, budget_tokens)
    tokens = (read_body(api, shrunk) if shrunk else facts)._marks.prompt_tokens
    return CompactedBody(
        body=shrunk or dict(body), tokens=tokens, changed=bool(shrunk), over_budget=tokens > budget_tokens
    )


def shrunk_body(api: Api, body: Mapping[str, Any], facts: Facts, budget_tokens: int) -> dict[str, Any] | None:
    check_budget(budget_tokens)
    tokens, form = facts._marks.prompt_tokens, format_of(api)
    if tokens * 100 < budget_tokens * START_PERCENT:
        return None
    surplus = (tokens - budget_tokens * TARGET_PERCENT / 100) * BYTES_PER_TOKEN
    draft = _Draft(form, lenient(body, form.HISTORY, kind=list), surplus)
    draft.truncate_results()
    draft.drop_rounds()
    draft.stub_questions()
    if draft.first_edit == len(draft.original):
        return None
    # A chained block is tied to all that came before it.
    void = {key for entry in draft.original[draft.first_edit :] for key in entry.chained}
    return without_state(api, {**body, form.HISTORY: [entry.value for entry in draft.entries if entry]}, void, None)


class _Draft:
    def __init__(self, form: Format, history: list[dict[str, Any]], surplus: float) -> None:
        self._form, self._surplus = form, surplus
        self.original = [Entry(form, value) for value in history]
        self.entries: list[Entry | None] = list(self.original)
        self.first_edit = len(history)
        self._rounds = rounds_of(self.original)

    def truncate_results(self) -> None:
        results = [position for position, entry in enumerate(self.original) for _ in _paths(entry, "result")]
        spared = results[-SPARED_RESULTS:]
        for position in dict.fromkeys(results):
            self._reword(position, "result", truncated, spare=spared.count(position))

    def drop_rounds(self) -> None:
        """The newest always stays, so the history ends as it did."""
        awaits_reply, looked_at = False, 0
        for one in self._rounds[:-1]:
            if self._surplus <= 0:
                return
            for entry in filter(None, self.entries[looked_at : one.positions[0]]):
                awaits_reply = not entry.is_users and entry is not self.entries[0]
            looked_at = one.positions[0]
            # Some providers refuse a user's message directly after a result, or after a later system message.
            if one.can_go and not (awaits_reply and self._user_follows(one)):
                for position in one.positions:
                    self._put(position, self.original[position].without_results())

    def stub_questions(self) -> None:
        """Not what the user opened with, nor what they last asked."""
        asked = [position for position, entry in enumerate(self.original) if entry.is_users and not entry.has_results]
        start, end = (self._rounds[0].positions[0], self._rounds[-1].positions[0]) if self._rounds else (0, 0)
        for position in range(start, end):
            if [position] != asked[-1:]:
                self._reword(position, "user", stubbed)

    def _user_follows(self, one: Round) -> bool:
        return any(entry.is_users for entry in self.original[one.positions[0] : one.positions[-1] + 2])

    def _reword(self, position: int, kind: str, reword: Callable[[str], str], *, spare: int = 0) -> None:
        entry = self.entries[position]
        if self._surplus <= 0 or entry is None or entry.is_pinned:
            return
        paths, value = _paths(entry, kind), entry.value
        for path in paths[: len(paths) - spare]:
            value = reworded(value, path, reword)
        if value != entry.value:
            self._put(position, Entry(self._form, value))

    def _put(self, position: int, new: Entry | None) -> None:
        old = self.entries[position]
        self._surplus -= (old.size if old else 0) - (new.size if new else 0)
        self.entries[position], self.first_edit = new, min(self.first_edit, position)


def _paths(entry: Entry, kind: str) -> list[Path]:
    return [piece.path for piece in entry.pieces if piece.kind == kind]
