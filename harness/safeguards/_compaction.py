"""Fits a history into a budget without dropping what the model depends on."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import compress

from msgspec import Struct
from msgspec.structs import replace

from harness.policy import Message, PolicyError, read_messages
from harness.policy.wire.compaction import (
    SPARED_RESULTS,
    START_PERCENT,
    TARGET_PERCENT,
    check_budget,
    stubbed,
    truncated,
)
from harness.policy.wire.rounds import CARRIER_KEYS
from harness.safeguards._tokens import estimate_tokens


class View(Struct, frozen=True, kw_only=True):
    """What to send in place of the history."""

    messages: tuple[Message, ...]
    positions: tuple[int, ...]
    """Where each of them stands in the history."""
    tokens: int
    changed: bool
    """Whether it differs from the history, which leaves the prompt cache cold."""
    over_budget: bool
    """Whether what may not be removed is more than the budget."""


class _Draft:
    def __init__(self, history: Sequence[Message], budget: int, count_tokens: Callable[[str], int]) -> None:
        self.messages = list(history)
        self.stays = [True] * len(history)
        self._count = count_tokens
        self._sizes = [count_tokens(message.text) for message in history]
        self._budget = budget
        self.tokens = sum(self._sizes)

    @property
    def fits(self) -> bool:
        return self.tokens * 100 <= self._budget * TARGET_PERCENT

    def shorten(self, index: int, text: str) -> None:
        if self.fits or text == self.messages[index].text:
            return
        size = self._count(text)
        self.tokens += size - self._sizes[index]
        self._sizes[index] = size
        self.messages[index] = replace(self.messages[index], text=text)

    def remove(self, group: list[int]) -> None:
        for index in group:
            self.tokens -= self._sizes[index]
            self.stays[index] = False


def compact(
    history: Iterable[Message],
    *,
    budget_tokens: int,
    count_tokens: Callable[[str], int] = estimate_tokens,
    carrier_keys: Collection[str] = CARRIER_KEYS,
) -> View:
    """From 92% of the budget on, shrink toward 50%, oldest first. The history is never changed."""
    check_budget(budget_tokens)
    if isinstance(carrier_keys, str):
        raise PolicyError("carrier_keys", "must be a list of keys, not one string")
    history = tuple(history)
    tail = read_messages(history).tail
    draft = _Draft(history, budget_tokens, count_tokens)
    if draft.tokens * 100 >= budget_tokens * START_PERCENT:
        _truncate_results(draft, history)
        _remove_groups(draft, list(_removable_groups(history, tail, carrier_keys)), tail)
        _stub_questions(draft, history)
    messages = tuple(compress(draft.messages, draft.stays))
    return View(
        messages=messages,
        positions=tuple(compress(range(len(history)), draft.stays)),
        tokens=draft.tokens,
        changed=messages != history,
        over_budget=draft.tokens > budget_tokens,
    )


def _indexes(history: Sequence[Message], role: str) -> list[int]:
    return [index for index, message in enumerate(history) if message.role == role]


def _truncate_results(draft: _Draft, history: Sequence[Message]) -> None:
    for index in _indexes(history, "tool")[:-SPARED_RESULTS]:
        draft.shorten(index, truncated(history[index].text))


def _remove_groups(draft: _Draft, groups: list[list[int]], tail: str) -> None:
    for group in groups:
        if draft.fits:
            return
        if group is groups[-1]:
            # Without the answer that closed it, an exchange that stays would look open again.
            stays = draft.stays.copy()
            for index in group:
                stays[index] = False
            if read_messages(compress(draft.messages, stays)).tail != tail:
                return
        draft.remove(group)


def _stub_questions(draft: _Draft, history: Sequence[Message]) -> None:
    for index in _indexes(history, "user")[1:-1]:
        draft.shorten(index, stubbed(history[index].text))


def _removable_groups(history: Sequence[Message], tail: str, carrier_keys: Collection[str]) -> Iterator[list[int]]:
    open_from = _start_of_open_exchange(history, tail)
    for group in _groups(history):
        if group[-1] < open_from and not any(_is_carrier(history[index], carrier_keys) for index in group):
            yield group


def _groups(history: Sequence[Message]) -> Iterable[list[int]]:
    """The assistant and tool messages, oldest first, with each result joined to its call."""
    groups: dict[int, list[int]] = {}
    newest_call: dict[str, int] = {}
    unanswered: dict[str, int] = {}
    for index, message in enumerate(history):
        call = message.tool_call_id
        if message.role == "tool" and call in newest_call:
            groups[newest_call[call]].append(index)
            if (waiting := unanswered.pop(call, 0)) > 1:
                unanswered[call] = waiting - 1
        elif message.role == "assistant" and call:
            waiting = unanswered.get(call, 0)
            # While calls with one id overlap, nobody can tell whose a result is.
            groups[index] = groups.pop(newest_call[call]) if waiting else []
            groups[index].append(index)
            newest_call[call], unanswered[call] = index, waiting + 1
        elif message.role in ("assistant", "tool"):
            groups[index] = [index]
    return groups.values()


def _start_of_open_exchange(history: Sequence[Message], tail: str) -> int:
    start = _indexes(history, "user")[-1] if tail == "followup" else len(history)
    while start and _continues_exchange(history[start - 1]):
        start -= 1
    return start


def _continues_exchange(message: Message) -> bool:
    return message.role != "user" and (message.role != "assistant" or bool(message.tool_call_id))


def _is_carrier(message: Message, keys: Collection[str]) -> bool:
    return message.metadata is not None and any(message.metadata.get(key) for key in keys)
