"""What the readers share: typed access to a body, and the facts that they gather."""

from collections.abc import Container, Mapping
from typing import Any

from harness.policy._errors import BodyError
from harness.policy._facts import Facts, ReasoningBlock, Tail, unpaired
from harness.policy._record import digest

Body = Mapping[str, Any]
Path = tuple[str | int, ...]

_NAMES: dict[type, str] = {str: "a string", list: "a list", dict: "an object"}
_LONGEST_TYPE_NAME = 60


def wrong(path: Path, *kinds: type) -> BodyError:
    return BodyError(path, "must be " + " or ".join(_NAMES[kind] for kind in kinds))


def required(parent: Body, key: str, kind: type, path: Path) -> Any:
    value = parent.get(key)
    if not isinstance(value, kind):
        raise wrong((*path, key), kind)
    return value


def optional(parent: Body, key: str, kind: type, path: Path) -> Any:
    """A null or absent value reads as an empty one."""
    return kind() if parent.get(key) is None else required(parent, key, kind, path)


def identifier(parent: Body, key: str, inner: str, path: Path) -> str:
    """An id that is given as a string, or as the field `inner` of an object."""
    value = parent.get(key)
    if isinstance(value, dict):
        value = optional(value, inner, str, (*path, key))
    if value is not None and not isinstance(value, str):
        raise wrong((*path, key), str, dict)
    return (value or "").strip()


class Reading:
    """The facts of one body, as its reader finds them."""

    __slots__ = ("calls", "latest_turn", "open_calls", "reasoning", "results", "server_state", "unknown")

    def __init__(self) -> None:
        self.calls: list[str] = []
        self.results: list[str] = []
        self.reasoning: list[ReasoningBlock] = []
        self.latest_turn = 0
        """How many blocks come before the newest assistant turn."""
        # Dicts, as sets that keep their order.
        self.open_calls: dict[str, None] = {}
        self.server_state: dict[str, None] = {}
        self.unknown: dict[str, None] = {}

    def note_block(self, opaque: object, path: Path, key: str) -> None:
        """`opaque` is the signature or ciphertext in the field `key` of the block. An empty one ties nothing."""
        if isinstance(opaque, str):
            if opaque:
                self.reasoning.append(ReasoningBlock(digest(opaque), path))
        elif opaque is not None:
            raise wrong((*path, key), str)

    def note_state(self, name: str, value: object) -> None:
        if value:
            self.server_state[name] = None

    def note_unknown(self, name: str) -> None:
        self.unknown[name[:_LONGEST_TYPE_NAME]] = None

    def note_parts(self, content: object, known: Container[str], path: Path) -> None:
        """Checks a message's content that is not plain text."""
        if not isinstance(content, list):
            raise wrong(path, str, list)
        for index, part in enumerate(content):
            if not isinstance(part, dict):
                raise wrong((*path, index), dict)
            kind = part.get("type")
            if not isinstance(kind, str):
                raise wrong((*path, index, "type"), str)
            if kind not in known:
                self.note_unknown(kind)

    def facts(self, tail: Tail, turns: int) -> Facts:
        unanswered, orphaned = unpaired(self.calls, self.results)
        return Facts(
            tail=tail,
            assistant_turns=turns,
            tool_calls=len(self.calls),
            open_calls=tuple(self.open_calls),
            unanswered_calls=tuple(filter(None, unanswered)),
            # The call may lie in the part of the history that the server holds.
            orphaned_results=() if self.server_state else tuple(filter(None, orphaned)),
            server_state=tuple(self.server_state),
            reasoning=tuple(self.reasoning),
            latest_reasoning=len(self.reasoning) - self.latest_turn,
            unknown_items=tuple(self.unknown),
        )
