"""Fits a history into a budget without dropping what the model depends on."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from harness.policy import Message, PolicyError, read_messages
from harness.policy.wire.compaction import (
    Compaction,
    check_budget,
    is_due,
)
from harness.policy.wire.rounds import CARRIER_KEYS
from harness.policy.wire.sizes import estimate_tokens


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


class _OfMessages(Compaction):
    def __init__(
        self, history: Sequence[Message], budget: int, count: Callable[[str], int], carrier_keys: Collection[str]
    ) -> None:
        self._history = history
        self._count = count
        self._carrier_keys = carrier_keys
        self._tail = read_messages(history).tail
        self.kept = dict(enumerate(history))
        self.sizes = {index: count(message.text) for index, message in self.kept.items()}
        super().__init__(sum(self.sizes.values()), budget)

    def results(self) -> list[int]:
        return _indexes(self._history, "tool")

    def rounds(self) -> Iterator[list[int]]:
        groups = list(_removable_groups(self._history, self._tail, self._carrier_keys))
        yield from groups[:-1]
        # Without the answer that closed it, an exchange that stays would look open again.
        if groups and read_messages(one for at, one in self.kept.items() if at not in groups[-1]).tail == self._tail:
            yield groups[-1]

    def questions(self) -> list[int]:
        return _indexes(self._history, "user")[1:-1]

    def reword(self, position: int, kind: str, reword: Callable[[str], str], *, spare: int = 0) -> None:
        if not spare and (text := reword(self.kept[position].text)) != self.kept[position].text:
            self.surplus -= self.sizes[position] - (size := self._count(text))
            self.kept[position] = replace(self.kept[position], text=text)
            self.sizes[position] = size

    def drop(self, positions: list[int]) -> None:
        for position in positions:
            self.surplus -= self.sizes.pop(position)
            del self.kept[position]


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
    view = _OfMessages(history, budget_tokens, count_tokens, carrier_keys)
    if is_due(sum(view.sizes.values()), budget_tokens):
        view.run()
    messages = tuple(view.kept.values())
    tokens = sum(view.sizes.values())
    return View(
        messages=messages,
        positions=tuple(view.kept),
        tokens=tokens,
        changed=messages != history,
        over_budget=tokens > budget_tokens,
    )


def _indexes(history: Sequence[Message], role: str) -> list[int]:
    return [index for index, message in enumerate(history) if message.role == role]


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
            newest_call[call] = index
            unanswered[call] = waiting + 1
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
