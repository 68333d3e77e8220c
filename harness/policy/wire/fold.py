"""The one pass that turns a history's items into `Facts`.

`Fold` has a method for each kind of item, and `_STEPS` at the end says which. Between them they follow three things:

- The tool loop: how the history ends, and which calls still wait for a result.
- The replies: the keys under which each response of a model may have been recorded. `marking` says what a key is.
- The request's other ties: what a provider holds for it, what a model must be able to read, and its size.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any, Self

from msgspec import Struct

from harness.policy.identity import digest
from harness.policy.wire.facts import Facts, Place, ReasoningBlock, ReplyMarks, Tail
from harness.policy.wire.items import CHAINED, NAMED, NEEDED, STORED, Item, Kind
from harness.policy.wire.marking import PrefixHasher, canonical, hash_of_prompts, unique_key, with_arguments
from harness.policy.wire.sizes import BYTES_PER_TOKEN, size_of

_MAX_TYPE_NAME_LENGTH = 60
_STANDS_FOR_HISTORY = ("previous_response_id", "conversation", "thread", "item_reference")
"""With state of these kinds, the provider holds a part of the history."""
_STORED_BY_ID = (*_STANDS_FOR_HISTORY, "container", "file", "audio")
"""State of any other kind is signed or encrypted, so nobody can guess it."""
_INJECTED = ("<system-reminder>", "<environment_details>")
"""Clients add and rewrite the texts that begin like this, so the prefix hashes leave them out."""
_REMINDER = re.compile(r"<(system-reminder|environment_details)>.*?(</\1>|\Z)", re.DOTALL)


class _Call(Struct, gc=False):
    item: Item
    reply: ReplyMarks
    texts_before_reply: int
    key: str
    """A call whose id is not unique gets its key when the pass is over."""
    stays_open: bool = False


class _Hashes(Struct, frozen=True):
    """The fields of `Facts` that are known only when the pass is over."""

    history: str = ""
    system_hash: str = ""
    earlier_system_hash: str = ""
    short_call: tuple[str, str] | None = None
    prefix_hashes: tuple[str, ...] = ()
    opening: str = ""
    first_turn: str = ""


class Fold:
    def __init__(self, *, neutral: bool = False) -> None:
        """In `neutral` messages a second user message ends a loop, and a result without an id is an orphan.

        Such messages have no keys and no hashes. So their fold can be fed more after `facts`, and a body's cannot.
        """
        self._neutral = neutral

        self._tail: Tail = "closed"
        self._turns = 0
        self._turn_is_counted = False
        self._model_spoke_last = False
        self._call_count = 0
        self._unpaired: dict[str, int] = {}
        """Each id has the number of its calls less that of its results, since some models reuse an id."""
        self._open_calls: dict[str, bool] = {}
        """Each call that is still running says whether it has had a result already."""

        self._replies: list[ReplyMarks] = []
        self._reply = ReplyMarks([])
        self._loop_start = 0
        self._calls: list[_Call] = []
        self._latest_calls: dict[str, _Call] = {}
        self._running: list[_Call] = []
        self._reasoning: list[ReasoningBlock] = []
        self._unsigned: list[tuple[ReplyMarks, str]] = []
        self._places: list[Place] = []
        self._chained: list[str] = []
        self._respelled: dict[str, str] = {}
        self._texts: list[str] = []
        """The prefix hashes cover these: what was said, and the ids of the calls."""
        self._prompts_and_media: list[Item] = []
        self._said_since_reply: list[Item] = []

        self._loop_start_before_reply = 0
        self._blocks_before_reply = 0
        self._texts_before_reply = 0
        self._texts_before_first_reply: int | None = None
        self._prompts_before_reply = 0
        self._uploads_before_reply = 0

        self._server_state: dict[str, bool] = {}
        """Each kind says whether a response issued it, as none does an upload."""
        self._held: list[str] = []
        self._fallback_credit = ""
        self._last_result: Item | None = None
        self._uploads: list[str] = []
        self._stored_ids: list[str] = []
        self._unknown: dict[str, None] = {}
        self._needs: set[str] = set()
        self._may_be_truncated = False
        self._size = 0

    def feed(self, items: Iterable[Item]) -> Self:
        for item in items:
            _STEPS[item.kind](self, item)
        return self

    def facts(self, *, entries: int = 0, output_tokens: int = 0, signatures_are_extensions: bool = False) -> Facts:
        hashes = _Hashes() if self._neutral else self._finish_keys()
        unpaired = {call_id: surplus for call_id, surplus in self._unpaired.items() if call_id or self._neutral}
        unanswered = [call_id for call_id, surplus in unpaired.items() if surplus > 0]
        orphans = [call_id for call_id, surplus in unpaired.items() if surplus < 0]
        if any(self._server_state.values()):
            # A result's call may lie in the part of the history that the server holds.
            orphans = []
        return Facts(
            tail=self._tail,
            assistant_turns=self._turns,
            tool_calls=self._call_count,
            unanswered_calls=tuple(unanswered),
            orphaned_results=tuple(orphans),
            open_calls=tuple(self._open_calls),
            server_state=tuple(self._server_state),
            reasoning=tuple(self._reasoning),
            latest_reasoning=len(self._reasoning) - self._blocks_before_reply,
            unknown_items=tuple(self._unknown),
            needs=self._all_needs(),
            prompt_tokens=max(self._size, 0) // BYTES_PER_TOKEN,
            output_tokens=output_tokens,
            may_be_truncated=self._may_be_truncated,
            signatures_are_extensions=signatures_are_extensions,
            replies=list(self._replies),
            loop_start=self._loop_start,
            running=[call.key for call in self._running],
            held=list(self._held),
            uploads=list(self._uploads),
            new_uploads=len(self._uploads) - self._uploads_before_reply,
            chained=list(self._chained),
            places=list(self._places),
            entries=entries,
            respelled=dict(self._respelled),
            history=hashes.history,
            system_hash=hashes.system_hash,
            earlier_system_hash=hashes.earlier_system_hash,
            short_call=hashes.short_call,
            prefix_hashes=hashes.prefix_hashes,
            stored_ids=tuple(self._stored_ids),
            opening=hashes.opening,
            first_turn=hashes.first_turn,
            last_words=() if self._neutral else self._last_words(),
            last_result=unique_key(self._last_result) if self._last_result and not self._neutral else "",
            fallback_credit=self._fallback_credit,
            needs_its_credit=bool(self._fallback_credit) and self._model_spoke_last,
        )

    # These steps follow what is said and called.

    def _on_user(self, item: Item) -> None:
        is_in_loop = self._tail == "result" or (self._tail == "followup" and not self._neutral)
        self._tail = "followup" if is_in_loop else "closed"
        self._model_spoke_last = False
        self._said_since_reply.append(item)
        self._add_texts(item.value)

    def _on_reply(self, _: Item) -> None:
        if not self._replies:
            self._texts_before_first_reply = len(self._texts)
        self._reply = ReplyMarks([])
        self._replies.append(self._reply)
        self._said_since_reply = []
        self._turn_is_counted = False
        self._loop_start_before_reply = self._loop_start
        self._blocks_before_reply = len(self._reasoning)
        self._texts_before_reply = len(self._texts)
        self._prompts_before_reply = len(self._prompts_and_media)
        self._uploads_before_reply = len(self._uploads)

    def _on_answer(self, item: Item) -> None:
        self._tail = "closed"
        self._turns += 1
        self._turn_is_counted = True
        self._model_spoke_last = True
        self._add_texts(item.value)
        if not self._reply.has_calls:
            self._loop_start = len(self._replies)

    def _on_pause(self, _: Item) -> None:
        self._turns += 1
        self._turn_is_counted = True

    def _on_call(self, item: Item) -> None:
        self._tail = "call"
        self._call_count += 1
        if not self._turn_is_counted:
            self._turns += 1
            self._turn_is_counted = True
        if surplus := self._unpaired.pop(item.value, 0) + 1:
            self._unpaired[item.value] = surplus
        if not self._neutral:
            self._add_call_to_reply(item)

    def _add_call_to_reply(self, item: Item) -> None:
        call = _Call(item, self._reply, self._texts_before_reply, unique_key(item))
        self._calls.append(call)
        self._latest_calls[item.value] = call
        self._texts.append(item.value)
        self._reply.has_calls = True
        if call.key:
            self._reply.keys.append(call.key)
        if self._loop_start == len(self._replies):
            # The words before this call did not end the loop after all.
            self._loop_start = self._loop_start_before_reply

    def _on_result(self, item: Item) -> None:
        self._tail = "result"
        self._last_result = item
        had_a_result = self._open_calls.pop(item.value, False)
        if not had_a_result and (surplus := self._unpaired.pop(item.value, 0) - 1):
            self._unpaired[item.value] = surplus

    def _on_progress(self, item: Item) -> None:
        self._on_result(item)
        self._open_calls[item.value] = True
        self._on_running(item)

    def _on_running(self, item: Item) -> None:
        self._open_calls.setdefault(item.value, False)
        if call := self._latest_calls.get(item.value):
            call.stays_open = True
            self._running.append(call)

    def _add_texts(self, content: str | list[dict[str, Any]] | None) -> None:
        if isinstance(content, str):
            self._texts.append(content)
            return
        for part in content or ():
            if "text" in part and isinstance(text := part["text"], str) and not text.startswith(_INJECTED):
                self._texts.append(text)

    # These steps follow what can be removed.

    def _on_reasoning(self, item: Item) -> None:
        signature = item.value
        standard = canonical(signature)
        key = digest(standard)
        if standard != signature:
            self._respelled[key] = digest(signature)
        if item.note == CHAINED:
            self._chained.append(key)
        self._reasoning.append(ReasoningBlock(key, item.path))
        self._places.append((item.path, hash(signature), key, self._reply))
        self._reply.keys.append(key)
        self._reply.has_signature = True
        self._size -= len(signature)

    def _on_unsigned(self, item: Item) -> None:
        reply = self._reply
        if not (reply.has_signature and reply.unsigned):
            key = digest(item.value)
            reply.unsigned = reply.unsigned or key
            self._unsigned.append((reply, key))
        self._places.append((item.path, hash(item.value), reply.unsigned, reply))
        if item.note == NEEDED:
            reply.needs_unsigned = True
        elif item.note == STORED:
            self._stored_ids.append(item.value)

    # These steps follow the request's other ties.

    def _on_state(self, item: Item) -> None:
        self._server_state[item.note] = True
        self._held.append(digest(item.value))
        if item.note == "fallback_credit":
            self._fallback_credit = self._held[-1]
        if item.note in _STORED_BY_ID:
            self._stored_ids.append(item.value)

    def _on_upload(self, item: Item) -> None:
        self._server_state.setdefault(item.note, False)
        self._uploads.append(digest(item.value))
        self._stored_ids.append(item.value)

    def _on_mention(self, item: Item) -> None:
        self._stored_ids.append(item.value)

    def _on_prompt(self, item: Item) -> None:
        self._prompts_and_media.append(item)

    def _on_media(self, item: Item) -> None:
        self._prompts_and_media.append(item)
        self._size -= size_of(item.value)

    def _on_size(self, item: Item) -> None:
        self._size += item.value

    def _on_need(self, item: Item) -> None:
        self._needs.add(item.value)

    def _on_truncation(self, _: Item) -> None:
        self._may_be_truncated = True

    def _on_unknown(self, item: Item) -> None:
        self._unknown[item.value[:_MAX_TYPE_NAME_LENGTH]] = None

    def _ignore(self, _: Item) -> None:
        pass

    # The rest is worked out when the pass is over.

    def _all_needs(self) -> frozenset[str]:
        needs = set(self._needs)
        if self._call_count:
            needs.add("tools")
        resumes = self._open_calls or "resumption" in self._server_state or "fallback_credit" in self._server_state
        if self._model_spoke_last and self._tail == "closed" and not resumes:
            needs.add("prefill")
        return frozenset(needs)

    def _last_words(self) -> tuple[str, ...]:
        """They matter only in a loop. Clients put a user's words in a message of their own, or beside a result."""
        if self._tail == "closed":
            return ()
        texts = [_REMINDER.sub("", item.text) for item in self._said_since_reply]
        return tuple([digest(line.strip()) for text in texts for line in text.splitlines() if line.strip()])

    def _finish_keys(self) -> _Hashes:
        """Gives each reply without a signature its other keys, and hashes the history."""
        system_hash = hash_of_prompts(self._prompts_and_media)
        earlier_system_hash = system_hash
        if self._prompts_before_reply < len(self._prompts_and_media):
            earlier_system_hash = hash_of_prompts(self._prompts_and_media[: self._prompts_before_reply])

        hasher = PrefixHasher(self._texts)
        short_call_key = self._key_short_calls(hasher)
        short_call = (short_call_key, earlier_system_hash) if short_call_key else None
        # A client may drop a reply's signature or rename its calls, and leave only unsigned reasoning to know it by.
        for reply, key in self._unsigned:
            if not reply.has_signature:
                reply.keys.append(key)

        before_reply = hasher.up_to(self._texts_before_reply)
        history = hasher.up_to(len(self._texts))
        is_whole = self._server_state.keys().isdisjoint(_STANDS_FOR_HISTORY)
        prefix_hashes = (history, before_reply) if is_whole else ()
        opening = digest(self._texts[0]) if self._texts else ""
        first_turn = digest(opening + "".join(self._texts[1 : self._texts_before_first_reply]))
        return _Hashes(history, system_hash, earlier_system_hash, short_call, prefix_hashes, opening, first_turn)

    def _key_short_calls(self, hasher: PrefixHasher) -> str:
        """A call whose id is not unique is known by all that was said before it.

        Another conversation may have said the same, so a reply takes such a key only if it has no signature. If the
        last reply has no better key, this returns one that also covers its first call's arguments.
        """
        short_call_key = ""
        last_reply = self._replies[-1] if self._replies else None
        for call in self._calls:
            reply = call.reply
            if call.key or (reply.has_signature and not call.stays_open):
                continue
            call.key = digest(hasher.up_to(call.texts_before_reply) + call.item.value)
            if reply is last_reply and not reply.keys:
                short_call_key = with_arguments(call.key, call.item)
                if call.item.note != NAMED:
                    # Stores still hold entries from when an id that is a name was taken for unique.
                    reply.keys.append(digest(call.item.value))
            if not reply.has_signature:
                reply.keys.append(call.key)
        return short_call_key


_STEPS: dict[Kind, Callable[[Fold, Item], None]] = {
    "prompt": Fold._on_prompt,
    "user": Fold._on_user,
    "reply": Fold._on_reply,
    "answer": Fold._on_answer,
    "pause": Fold._on_pause,
    "call": Fold._on_call,
    "hosted": Fold._add_call_to_reply,
    "running": Fold._on_running,
    "progress": Fold._on_progress,
    "result": Fold._on_result,
    "returned": Fold._ignore,
    "reasoning": Fold._on_reasoning,
    "unsigned": Fold._on_unsigned,
    "state": Fold._on_state,
    "upload": Fold._on_upload,
    "mention": Fold._on_mention,
    "need": Fold._on_need,
    "media": Fold._on_media,
    "size": Fold._on_size,
    "truncation": Fold._on_truncation,
    "unknown": Fold._on_unknown,
}
