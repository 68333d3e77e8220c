"""Turns items into marks. A request and a response must give the same digest for the same thing."""

import re
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import Any

from harness.policy.identity import digest
from harness.policy.wire.facts import Marks, ReasoningBlock, ReplyMarks
from harness.policy.wire.items import CHAINED, NAMED, NEEDED, Item

_SHORTEST_UNIQUE_ID = 9
_COUNTS_CALLS = re.compile(r"[^a-zA-Z0-9][0-9]{1,4}$")
_STANDS_FOR_HISTORY = ("previous_response_id", "conversation", "thread", "item_reference")
_INJECTED = ("<system-reminder>", "<environment_details>")


def seal_digest(seal: str) -> str:
    return digest(seal if _is_canonical(seal) else _canonical(seal))


def _is_canonical(seal: str) -> bool:
    return not (len(seal) % 4 or "-" in seal or "_" in seal)


def _canonical(seal: str) -> str:
    """Clients re-encode a signature in the other base64 alphabet, or drop its padding."""
    return seal.replace("-", "+").replace("_", "/") + "=" * (-len(seal) % 4)


def _is_unique(call: Item) -> bool:
    """A model that numbers its calls, as in `call_0` or `functions.read:0`, gives many conversations the same id."""
    return call.note != NAMED and len(call.value) >= _SHORTEST_UNIQUE_ID and not _COUNTS_CALLS.search(call.value[-5:])


def add_digests(marks: Marks, items: Iterable[Item], blocks: Sequence[ReasoningBlock]) -> None:
    fingerprint, seals = _Fingerprint(), iter(blocks)
    said, replies, reply, reply_start = fingerprint.said, marks.replies, ReplyMarks([]), 0
    calls, is_partial, loose = dict[str, str](), False, list[tuple[ReplyMarks, str]]()
    for item in items:
        kind, value = item.kind, item.value
        if kind == "result":
            continue
        if kind == "reply":
            replies.append(reply := ReplyMarks([]))
            reply_start, marks.new_uploads = len(said), 0
        elif kind == "user" or kind == "answer":
            if isinstance(value, str):
                said.append(value)
            else:
                fingerprint.add_parts(value)
            if kind == "answer" and not reply.has_calls:
                marks.loop_start = len(replies)
        elif kind == "call" or kind == "hosted":
            calls[value] = key = digest(value if _is_unique(item) else fingerprint.up_to(reply_start) + value)
            reply.keys.append(key)
            reply.has_calls = True
            if marks.loop_start == len(replies):
                marks.loop_start -= 1
            said.append(value)
        elif kind == "reasoning":
            reply.keys.append(key := next(seals).digest)
            marks.places.append((item.path, hash(value), key))
            reply.has_seal = True
            if item.note == CHAINED:
                marks.chained.append(key)
            if not _is_canonical(value):
                marks.respelled[key] = digest(value)
        elif kind == "loose":
            if not reply.loose:
                reply.loose = digest(value)
            marks.places.append((item.path, hash(value), reply.loose))
            reply.needs_loose |= item.note == NEEDED
            loose.append((reply, value))
        elif kind == "running" or kind == "progress":
            marks.running += [calls[value]] if value in calls else []
        elif kind == "state":
            marks.held.append(digest(value))
            is_partial |= item.note in _STANDS_FOR_HISTORY
        elif kind == "upload":
            marks.uploads.append(digest(value))
            marks.new_uploads += 1
    # A client may drop a reply's seal, or give its calls new ids, and leave only its loose state to know it by.
    for reply, value in loose:
        if not reply.has_seal:
            reply.keys.append(digest(value))
    before_reply, marks.history = fingerprint.up_to(reply_start), fingerprint.up_to(len(said))
    marks.threads = () if is_partial else (marks.history, before_reply)


class _Fingerprint:
    """Of what was said and called. Clients rewrite prompts, results and cache marks, so those do not count."""

    def __init__(self) -> None:
        self.said: list[str] = []
        self._hash, self._hashed = blake2b(digest_size=12), 0

    def add_parts(self, parts: list[dict[str, Any]] | None) -> None:
        for part in parts or ():
            if "text" in part and isinstance(text := part["text"], str) and not text.startswith(_INJECTED):
                self.said.append(text)

    def up_to(self, end: int) -> str:
        """`end` never goes back."""
        self._hash.update("".join(self.said[self._hashed : end]).encode("utf-8", "surrogatepass"))
        self._hashed = end
        return self._hash.hexdigest()


def issued_keys(items: Iterable[Item], context: str) -> Iterator[tuple[str, bool]]:
    """Of a response to the history with the fingerprint `context`: each key, and whether it is a chained block's."""
    for item in items:
        if item.kind == "reasoning":
            yield seal_digest(item.value), item.note == CHAINED
        elif item.kind == "call" or item.kind == "hosted":
            yield digest(item.value if _is_unique(item) else context + item.value), False
        elif item.kind in ("loose", "state") and item.value:
            yield digest(item.value), False
