"""A history as compaction sees it: entries, grouped into rounds that stand or go together."""

from collections import Counter
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field
from typing import Any

from harness.policy.wire import Format
from harness.policy.wire.edits import without
from harness.policy.wire.items import CHAINED, PINNED, Item
from harness.policy.wire.marking import signature_key
from harness.policy.wire.sizes import size_of

CARRIER_KEYS = ("openai:tool_search_items",)
"""A message whose metadata has one of these, not empty, records the tools that the model loaded."""

_RESULTS = ("result", "progress", "returned")
_LOADS_TOOLS = Item("need", "tool_reference")


class Entry:
    """One message or item of a history."""

    def __init__(self, form: Format, value: dict[str, Any]) -> None:
        self._form = form
        self.value = value
        # A reader begins with the prompt of the whole body, which this one does not have.
        self.items = [item for item in form.read({form.HISTORY: [value]}) if item.kind != "prompt" or item.value]
        self.pieces = list(form.pieces(value))
        self.kinds = {item.kind for item in self.items}
        self.size = size_of(value) - sum(map(_size_that_is_no_text, self.items))
        self.is_reply = "reply" in self.kinds
        self.has_results = not (self.is_reply or self.kinds.isdisjoint(_RESULTS))
        self.is_users = "user" in [piece.kind for piece in self.pieces]
        metadata = value.get("metadata")
        is_carrier = isinstance(metadata, dict) and any(map(metadata.get, CARRIER_KEYS))
        loads_tools = PINNED in self.pieces or ("need" in self.kinds and _LOADS_TOOLS in self.items)
        self.is_pinned = is_carrier or loads_tools or not self.kinds.isdisjoint(("state", "unknown"))

    @property
    def chained(self) -> list[str]:
        return [signature_key(item.value) for item in self.items if item.kind == "reasoning" and item.note == CHAINED]

    def with_text_of(self, value: dict[str, Any]) -> "Entry":
        """`value` differs only in its texts, so it need not be read."""
        entry = copy(self)
        entry.value = value
        entry.size = self.size + size_of(value) - size_of(self.value)
        return entry

    def without_results(self) -> "Entry | None":
        """The entry with only what the user said beside its results, if the user said anything."""
        parts = [piece.path[:2] for piece in self.pieces if piece.kind == "result"]
        return Entry(self._form, without(self.value, parts)) if self.is_users else None


def _size_that_is_no_text(item: Item) -> int:
    if item.kind == "reasoning":
        return len(item.value)
    return size_of(item.value) if item.kind == "media" else 0


@dataclass
class Round:
    """One response of a model, and the results of its calls."""

    positions: list[int] = field(default_factory=list)
    unanswered: Counter[str] = field(default_factory=Counter)
    """This has a key for each of the round's calls, even one that is answered."""
    is_pinned: bool = False
    has_reasoning: bool = False

    @property
    def can_go(self) -> bool:
        return not (self.is_pinned or any(self.unanswered.values()))


def rounds_of(entries: Iterable[Entry]) -> list[Round]:
    rounds: list[Round] = []
    callers: dict[str, Round] = {}
    replying = False
    for position, entry in enumerate(entries):
        if entry.is_reply and not replying:
            rounds.append(Round())
        if rounds and (entry.is_reply or entry.has_results):
            rounds[-1].positions.append(position)
            rounds[-1].is_pinned |= entry.is_pinned
            rounds[-1].has_reasoning |= "reasoning" in entry.kinds
            _pair(entry, rounds[-1], callers)
        elif replying and not (entry.is_users or "prompt" in entry.kinds):
            rounds[-1].is_pinned = True  # The reply's reasoning may be tied to this entry, which stays.
        replying = entry.is_reply
    return rounds


def _pair(entry: Entry, current: Round, callers: dict[str, Round]) -> None:
    for item in entry.items:
        if item.kind in ("call", "hosted"):
            callers[item.value] = current
            current.unanswered[item.value] += 1 if item.kind == "call" else 0
        elif item.kind in _RESULTS:
            caller = callers.get(item.value)
            if caller is not current:
                # A result that lies outside its call's round keeps both rounds in place.
                current.is_pinned = True
                if caller:
                    caller.is_pinned = True
            current.unanswered[item.value] -= 1 if item.kind == "result" else 0
