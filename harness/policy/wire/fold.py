"""The one state machine that turns items into facts."""

from collections.abc import Iterable

from harness.policy.wire.facts import Facts, ReasoningBlock, Tail
from harness.policy.wire.items import Item
from harness.policy.wire.marking import SEAL_DIGESTS
from harness.policy.wire.sizes import BYTES_PER_TOKEN, size_of

_LONGEST_TYPE_NAME = 60


class Fold:
    """Can be fed more at any time, so a history that grows need not be read again."""

    def __init__(self, *, neutral: bool = False) -> None:
        """In `neutral` messages a second user message ends a loop, and a result without an id is an orphan."""
        self._neutral = neutral
        self._tail: Tail = "closed"
        self._turns = 0
        self._calls = 0
        self._turn_is_counted = False
        self._reasoning: list[ReasoningBlock] = []
        self._blocks_before_reply = 0
        self._unpaired: dict[str, int] = {}
        """Calls less results, since some models reuse an id."""
        self._running: dict[str, bool] = {}
        """Whether each has had a result already."""
        self._state: dict[str, bool] = {}
        """Whether each may stand for a part of the history, as an upload does not."""
        self._unknown: dict[str, None] = {}
        self._needs: set[str] = set()
        self.size = 0
        """Of the prompt in bytes, without media and seals."""
        self._model_spoke_last = False

    def feed(self, items: Iterable[Item]) -> "Fold":
        tail, turns, counted = self._tail, self._turns, self._turn_is_counted
        unpaired, running, reasoning = self._unpaired, self._running, self._reasoning
        for item in items:
            kind = item.kind
            if kind == "loose":
                continue
            if kind == "reply":
                counted, self._blocks_before_reply = False, len(reasoning)
            elif kind == "call":
                tail, turns, counted = "call", turns + (not counted), True
                self._calls += 1
                if surplus := unpaired.pop(item.value, 0) + 1:
                    unpaired[item.value] = surplus
            elif kind == "result" or kind == "progress":
                tail = "result"
                is_answered_already = running and running.pop(item.value, False)
                if not is_answered_already and (surplus := unpaired.pop(item.value, 0) - 1):
                    unpaired[item.value] = surplus
                if kind == "progress":
                    running[item.value] = True
            elif kind == "user":
                is_in_a_loop = tail == "result" or (tail == "followup" and not self._neutral)
                tail = "followup" if is_in_a_loop else "closed"
                self._model_spoke_last = False
            elif kind == "answer":
                tail, turns, counted = "closed", turns + 1, True
                self._model_spoke_last = True
            elif kind == "reasoning":
                reasoning.append(ReasoningBlock(SEAL_DIGESTS[item.value], item.path))
                self.size -= len(item.value)
            elif kind == "pause":
                turns, counted = turns + 1, True
            elif kind == "running":
                running.setdefault(item.value, False)
            elif kind == "state" or kind == "upload":
                self._state[item.note] = self._state.get(item.note) or kind == "state"
            elif kind == "size":
                self.size += item.value
            elif kind == "media":
                self.size -= size_of(item.value)
            elif kind == "need":
                self._needs.add(item.value)
            elif kind == "unknown":
                self._unknown[item.value[:_LONGEST_TYPE_NAME]] = None
        self._tail, self._turns, self._turn_is_counted = tail, turns, counted
        return self

    def facts(self) -> Facts:
        unpaired = [(call, surplus) for call, surplus in self._unpaired.items() if call or self._neutral]
        resumes = self._running or "resumption" in self._state or "fallback_credit" in self._state
        is_prefill = self._model_spoke_last and self._tail == "closed" and not resumes
        needs = set(self._needs)
        if self._calls:
            needs.add("tools")
        if is_prefill:
            needs.add("prefill")
        # A result's call may lie in the part of the history that the server holds.
        orphans = [] if any(self._state.values()) else [call for call, surplus in unpaired if surplus < 0]
        return Facts(
            tail=self._tail,
            assistant_turns=self._turns,
            tool_calls=self._calls,
            open_calls=tuple(self._running),
            unanswered_calls=tuple([call for call, surplus in unpaired if surplus > 0]),
            orphaned_results=tuple(orphans),
            server_state=tuple(self._state),
            reasoning=tuple(self._reasoning),
            latest_reasoning=len(self._reasoning) - self._blocks_before_reply,
            unknown_items=tuple(self._unknown),
            needs=frozenset(needs),
            prompt_tokens=max(self.size, 0) // BYTES_PER_TOKEN,
        )
