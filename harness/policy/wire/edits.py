"""What the APIs' edits share. None changes its argument, and what is not edited is shared with the original."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any

from msgspec import Struct

from harness.policy.config import Dialect
from harness.policy.identity import digest
from harness.policy.wire.access import Body, Path
from harness.policy.wire.tables import IN_CALL_ID


class Fit(Struct, frozen=True):
    """What a body must be made to fit."""

    dialect: Dialect | None = None
    max_output: int | None = None
    has_foreign_calls: bool = False
    """Whether the history has a call that the model may not have made."""
    enters_open_turn: bool = False
    """Whether the model is to go on with a turn that another began, or whose reasoning it does not get."""
    is_a_guess: bool = False
    """Whether the foreign calls may yet be the model's own. Then only what it would surely refuse is made to fit."""
    has_foreign_credit: bool = False
    """Whether the body has a refusal's token that another boundary issued."""


def by_entry(paths: Iterable[Any]) -> dict[int, list[Any]]:
    """Groups paths by the index of their entry in the history, and keeps the part of each within that entry."""
    grouped: dict[int, list[Path]] = {}
    for path in paths:
        grouped.setdefault(path[1], []).append(path[2:])
    return grouped


def last_index(history: Sequence[Body], matches: Callable[[Body], bool]) -> int:
    """The index of the last entry that matches, or -1."""
    for index in reversed(range(len(history))):
        if matches(history[index]):
            return index
    return -1


def without(value: Any, paths: Iterable[Path]) -> Any:
    """The value without what lies at the paths, and without the lists and objects that this leaves empty."""
    # The last path goes first, so that no removal shifts what a later path names.
    for path in sorted(set(paths), reverse=True):
        value = _without(value, path)
    return value


def _without(value: Any, path: Path) -> Any:
    copy = value.copy()
    key = path[0]
    if len(path) > 1 and (rest := _without(value[key], path[1:])):
        copy[key] = rest
    else:
        del copy[key]
    return copy


def reworded(value: Any, path: Path, reword: Callable[[str], str]) -> Any:
    """Rewords each text that lies at the path or below it. In a part that has a `type`, only its `text` is reworded."""
    if path:
        if isinstance(value, dict) and path[0] not in value:
            return value
        copy = value.copy()
        copy[path[0]] = reworded(value[path[0]], path[1:], reword)
        return copy
    if isinstance(value, list):
        return [reworded(inner, (), reword) for inner in value]
    if isinstance(value, dict) and "type" in value:
        return reworded(value, ("text",), reword)
    if isinstance(value, dict):
        return {field: reworded(inner, (), reword) for field, inner in value.items()}
    return reword(value) if isinstance(value, str) else value


def capped(value: Any, path: Sequence[str], limit: int) -> Any:
    """Lowers the number at the path, if there is one, to `limit`."""
    if not path:
        return min(value, limit) if isinstance(value, int) else value
    if not isinstance(value, dict) or path[0] not in value:
        return value
    return with_field(value, path[0], capped(value[path[0]], path[1:], limit))


def without_cache_marks(node: Any, fields: tuple[str, ...] = ("content", "tool_calls", "output")) -> Any:
    """Removes the marks from the node, and from the entries of its lists with these names."""
    if not isinstance(node, dict):
        return node
    if "cache_control" in node:
        node = without_fields(node, "cache_control")
    for field in fields:
        if isinstance(entries := node.get(field), list):
            node = with_field(node, field, [without_cache_marks(entry) for entry in entries])
    return node


def cutting(signed_ids: Container[str]) -> Callable[[str], str]:
    """Returns a function that takes the signature out of these call ids."""
    return lambda call_id: call_id.partition(IN_CALL_ID)[0] if call_id in signed_ids else call_id


class CallIds:
    """Gives new ids to the calls of one history that a dialect refuses, the same on every turn."""

    def __init__(self, accepted: str, *, must_differ: bool = False) -> None:
        self._accepted = re.compile(accepted, re.DOTALL)
        self._must_differ = must_differ
        self._uses: Counter[str] = Counter()
        self._waiting: defaultdict[str, deque[str]] = defaultdict(deque)
        self._answered: set[str] = set()

    def of_call(self, old: str) -> str:
        self._uses[old] += 1
        new = old
        if not self._accepted.fullmatch(old) or (self._must_differ and self._uses[old] > 1):
            fresh = digest(f"{self._uses[old]} {old}")
            new = f"call_{fresh}" if self._accepted.fullmatch(f"call_{fresh}") else fresh[:9]
        self._waiting[old].append(new)
        return new

    def of_result(self, old: str) -> str:
        """A call may have several results, so the last call with an id is never used up."""
        waiting = self._waiting[old]
        while len(waiting) > 1 and waiting[0] in self._answered:
            waiting.popleft()
        new = waiting[0] if waiting else old
        self._answered.add(new)
        return new


def with_field(node: dict[str, Any], field: str, value: object) -> dict[str, Any]:
    return node if node.get(field) == value else {**node, field: value}


def without_fields(node: Body, *fields: str) -> dict[str, Any]:
    rest = dict(node)
    for field in fields:
        rest.pop(field, None)
    return rest


def with_placeholders(
    history: list[Any], sign: Callable[[Any], Any], starts_a_turn: Callable[[Any], bool], fit: Fit
) -> list[Any]:
    """The history with Gemini's placeholder on its calls. It checks only those after the user's last words."""
    start = max(last_index(history, starts_a_turn), 0) if fit.is_a_guess else 0
    return [*history[:start], *map(sign, history[start:])]
