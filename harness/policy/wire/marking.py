"""Turns items into marks. A request and a response must give the same digest for the same thing."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import Any, NamedTuple

from harness.policy.identity import Identity, digest, ids_digest
from harness.policy.wire.facts import Marks, ReasoningBlock, ReplyMarks
from harness.policy.wire.items import CHAINED, NAMED, NEEDED, Item
from harness.policy.wire.sizes import strings_in

_SHORTEST_UNIQUE_ID = 9
_COUNTS_CALLS = re.compile(r"[^a-zA-Z0-9][0-9]{1,4}$")
_NAME = re.compile(r"(?!\w*toolu_)(?:[_.:-]|[A-Z]?[a-z]{2,}+[0-9]{0,3}+|[a-z][0-9](?![a-z0-9]))++")
_SAMPLED_CHARACTERS = 4096
_STANDS_FOR_HISTORY = ("previous_response_id", "conversation", "thread", "item_reference")
_INJECTED = ("<system-reminder>", "<environment_details>")


def seal_digest(seal: str) -> str:
    return digest(canonical(seal))


def _is_canonical(seal: str) -> bool:
    return not (len(seal) % 4 or "-" in seal or "_" in seal)


def canonical(seal: str) -> str:
    """Clients re-encode a signature in the other base64 alphabet, or drop its padding."""
    return seal if _is_canonical(seal) else seal.replace("-", "+").replace("_", "/") + "=" * (-len(seal) % 4)


def _is_unique(call: Item) -> bool:
    """A model that numbers its calls or names them, as in `call_0` or `get_weather`, repeats its ids elsewhere."""
    if call.note == NAMED or len(call.value) < _SHORTEST_UNIQUE_ID:
        return False
    return not (_COUNTS_CALLS.search(call.value[-5:]) or _NAME.fullmatch(call.value))


def _with_arguments(key: str, call: Item) -> str:
    """Two answers to one request may call the same tool."""
    if call.note != NAMED:
        return key
    return digest(key + json.dumps(call.arguments or {}, sort_keys=True, default=str))


def tie_breakers(call_key: str, ids: str, backdrop: str) -> list[str]:
    """The keys of a call with a short id, from the most telling to the least. The first two need the ids."""
    contexts = (ids + backdrop, ids, backdrop) if ids else (backdrop,)
    return [*(digest(call_key + context) for context in contexts), call_key]


def add_digests(marks: Marks, items: Iterable[Item], blocks: Sequence[ReasoningBlock]) -> None:
    fingerprint, seals = _Fingerprint(), iter(blocks)
    said, replies, reply, reply_start = fingerprint.said, marks.replies, ReplyMarks([]), 0
    calls, is_partial, loop_start_before_reply = dict[str, str](), False, 0
    backdrop, backdrop_before_reply = list[Item](), 0
    short_calls, loose = list[tuple[ReplyMarks, str, Item]](), list[tuple[ReplyMarks, str]]()
    for item in items:
        kind, value = item.kind, item.value
        if kind == "result":
            continue
        if kind == "reply":
            replies.append(reply := ReplyMarks([]))
            loop_start_before_reply = marks.loop_start
            reply_start, marks.new_uploads, backdrop_before_reply = len(said), 0, len(backdrop)
        elif kind == "user" or kind == "answer":
            if isinstance(value, str):
                said.append(value)
            else:
                fingerprint.add_parts(value)
            if kind == "answer" and not reply.has_calls:
                marks.loop_start = len(replies)
        elif kind == "call" or kind == "hosted":
            if _is_unique(item):
                calls[value] = key = digest(value)
                reply.keys.append(key)
            else:
                calls[value] = key = digest(fingerprint.up_to(reply_start) + value)
                short_calls.append((reply, key, item))
            reply.has_calls = True
            if marks.loop_start == len(replies):
                marks.loop_start = loop_start_before_reply  # The words before this call were no answer.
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
        elif kind == "truncation":
            marks.may_be_truncated = True
        elif kind == "prompt" or kind == "media":
            backdrop.append(item)
    marks.backdrop = marks.earlier_backdrop = _backdrop_digest(backdrop)
    if backdrop_before_reply < len(backdrop):
        marks.earlier_backdrop = _backdrop_digest(backdrop[:backdrop_before_reply])
    # A short id may be another conversation's too, so it counts only where there is no seal to go by.
    for its_reply, key, call in short_calls:
        if replies and its_reply is reply and not (reply.keys or marks.short_call):
            marks.short_call = _with_arguments(key, call), marks.earlier_backdrop
            # The second release took an id that is a name for unique.
            reply.keys += [digest(call.value)] if call.note != NAMED else []
        if not its_reply.has_seal:
            its_reply.keys.append(key)
    # A client may drop a reply's seal, or give its calls new ids, and leave only its loose state to know it by.
    for reply, value in loose:
        if not reply.has_seal:
            reply.keys.append(digest(value))
    before_reply, marks.history = fingerprint.up_to(reply_start), fingerprint.up_to(len(said))
    marks.threads = () if is_partial else (marks.history, before_reply)


def _backdrop_digest(items: Iterable[Item]) -> str:
    texts = []
    for item in items:
        if item.kind == "prompt":
            texts.append(item.text)
        else:
            # Media is compressed, so a sample of it differs wherever the whole does.
            texts += [data[:: 1 + len(data) // _SAMPLED_CHARACTERS] for data in strings_in(item.value)]
    return digest("\0".join(texts))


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


class Issued(NamedTuple):
    key: str
    is_chained: bool = False
    is_call: bool = False
    is_vague: bool = False
    """Another answer to the same request may have this key too."""


def issued_keys(items: Iterable[Item], marks: Marks, identity: Identity) -> Iterator[Issued]:
    """Of a response to the request that has these marks and ids."""
    for item in items:
        if item.kind == "reasoning":
            yield Issued(seal_digest(item.value), is_chained=item.note == CHAINED)
        elif item.kind in ("call", "hosted") and _is_unique(item):
            yield Issued(digest(item.value), is_call=item.kind == "call")
        elif item.kind in ("call", "hosted"):
            key = digest(marks.history + item.value)
            for telling in tie_breakers(_with_arguments(key, item), ids_digest(identity), marks.backdrop):
                yield Issued(telling, is_call=item.kind == "call")
            yield Issued(key, is_vague=True)
        elif item.kind in ("loose", "state") and item.value:
            yield Issued(digest(item.value))
