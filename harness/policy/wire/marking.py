"""Turns items into marks. A request and a response must give the same digest for the same thing."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import Any

from msgspec import Struct

from harness.policy.identity import Identity, digest, ids_digest
from harness.policy.wire.facts import Facts, Place, ReasoningBlock, ReplyMarks
from harness.policy.wire.items import CHAINED, NAMED, NEEDED, Item
from harness.policy.wire.remembered import Remembered
from harness.policy.wire.sizes import strings_in

_SHORTEST_UNIQUE_ID = 9
_COUNTS_CALLS = re.compile(r"[^a-zA-Z0-9][0-9]{1,4}$")
_NAME = re.compile(r"(?!\w*toolu_)(?:[_.:-]|[A-Z]?[a-z]{2,}+[0-9]{0,3}+|[a-z][0-9](?![a-z0-9]))++")
_SAMPLED_CHARACTERS = 4096
_STANDS_FOR_HISTORY = ("previous_response_id", "conversation", "thread", "item_reference")
_INJECTED = ("<system-reminder>", "<environment_details>")
_as_json = json.JSONEncoder(sort_keys=True, default=str).encode

_Call = tuple[Item, str, ReplyMarks, int]
"""A call, its key if its id is unique, its reply, and how many texts were said before that reply."""


class Marks(Struct, kw_only=True):
    output_tokens: int = 0
    may_be_truncated: bool = False
    replies: list[ReplyMarks] = []
    loop_start: int = 0
    running: list[str] = []
    held: list[str] = []
    uploads: list[str] = []
    new_uploads: int = 0
    chained: list[str] = []
    is_compacted: bool = False
    places: list[Place] = []
    entries: int = 0
    respelled: dict[str, str] = {}
    history: str = ""
    system_hash: str = ""
    earlier_system_hash: str = ""
    short_call: tuple[str, str] | None = None
    prefix_hashes: tuple[str, ...] = ()


def canonical(seal: str) -> str:
    """Clients re-encode a signature in the other base64 alphabet, or drop its padding."""
    return seal.replace("-", "+").replace("_", "/") + "=" * (-len(seal) % 4)


def _unique_key(call_id: str) -> str:
    """Empty where a model numbers its calls or names them, as in `call_0` or `get_weather`, and so repeats its ids."""
    is_repeated = len(call_id) < _SHORTEST_UNIQUE_ID or _COUNTS_CALLS.search(call_id[-5:]) or _NAME.fullmatch(call_id)
    return "" if is_repeated else digest(call_id)


def _digest_if_respelled(seal: str) -> str:
    return "" if seal == canonical(seal) else digest(seal)


SEAL_DIGESTS = Remembered(lambda seal: digest(canonical(seal)), most=4096, longest=2048)
_RESPELLED = Remembered(_digest_if_respelled, most=4096, longest=2048)
_UNIQUE_KEYS = Remembered(_unique_key, most=16_384, longest=100)
_DIGESTS = Remembered(digest, most=16_384, longest=600)


def _key_of_call(call: Item) -> str:
    return "" if call.note == NAMED else _UNIQUE_KEYS[call.value]


def _with_arguments(key: str, call: Item) -> str:
    """Two answers to one request may call the same tool."""
    if call.note != NAMED:
        return key
    return digest(key + _as_json(call.arguments or {}))


def tie_breakers(call_key: str, ids: str, backdrop: str) -> list[str]:
    """The keys of a call with a short id, from the most telling to the least. The first two need the ids."""
    contexts = (ids + backdrop, ids, backdrop) if ids else (backdrop,)
    return [*(digest(call_key + context) for context in contexts), call_key]


def add_digests(marks: Marks, items: Iterable[Item], blocks: Sequence[ReasoningBlock]) -> None:
    """It runs for every item of every request, so the commonest kinds come first."""
    seals, replies, places, reply = iter(blocks), marks.replies, marks.places, ReplyMarks([])
    said: list[str] = []
    backdrop: list[Item] = []
    calls: list[_Call] = []
    running: list[tuple[str, int]] = []
    loose: list[tuple[ReplyMarks, str]] = []
    is_partial, loop_start, new_uploads = False, 0, 0
    said_before_reply = backdrop_before_reply = loop_start_before_reply = 0
    for item in items:
        kind, value = item.kind, item.value
        if kind == "result":
            continue
        if kind == "reply":
            replies.append(reply := ReplyMarks([]))
            said_before_reply, backdrop_before_reply = len(said), len(backdrop)
            loop_start_before_reply, new_uploads = loop_start, 0
        elif kind == "loose":
            if not (key := reply.unsigned):
                key = reply.unsigned = _DIGESTS[value]
            places.append((item.path, hash(value), key, reply))
            if item.note == NEEDED:
                reply.needs_unsigned = True
            if not reply.has_signature:
                loose.append((reply, value))
        elif kind == "user" or kind == "answer":
            _add_words(said, value)
            if kind == "answer" and not reply.has_calls:
                loop_start = len(replies)
        elif kind == "call" or kind == "hosted":
            if key := _key_of_call(item):
                reply.keys.append(key)
            calls.append((item, key, reply, said_before_reply))
            said.append(value)
            reply.has_calls = True
            if loop_start == len(replies):
                loop_start = loop_start_before_reply  # The words before this call were no answer.
        elif kind == "reasoning":
            reply.keys.append(key := next(seals).digest)
            reply.has_signature = True
            places.append((item.path, hash(value), key, reply))
            if item.note == CHAINED:
                marks.chained.append(key)
            if as_spelled := _RESPELLED[value]:
                marks.respelled[key] = as_spelled
        elif kind == "running" or kind == "progress":
            running.append((value, len(calls)))
        elif kind == "state":
            marks.held.append(digest(value))
            is_partial |= item.note in _STANDS_FOR_HISTORY
        elif kind == "upload":
            marks.uploads.append(digest(value))
            new_uploads += 1
        elif kind == "truncation":
            marks.may_be_truncated = True
        elif kind == "prompt" or kind == "media":
            backdrop.append(item)
    marks.loop_start, marks.new_uploads = loop_start, new_uploads
    marks.system_hash = marks.earlier_system_hash = _backdrop_digest(backdrop)
    if backdrop_before_reply < len(backdrop):
        marks.earlier_system_hash = _backdrop_digest(backdrop[:backdrop_before_reply])
    fingerprint = _Fingerprint(said)
    _mark_calls(marks, calls, running, fingerprint)
    # A client may drop a reply's seal, or give its calls new ids, and leave only its loose state to know it by.
    for reply, value in loose:
        if not reply.has_signature:
            reply.keys.append(_DIGESTS[value])
    before_reply, marks.history = fingerprint.up_to(said_before_reply), fingerprint.up_to(len(said))
    marks.prefix_hashes = () if is_partial else (marks.history, before_reply)


def _mark_calls(marks: Marks, calls: list[_Call], running: list[tuple[str, int]], fingerprint: "_Fingerprint") -> None:
    """A call whose id is not unique is known by all that was said before it.

    That may be another conversation's too, so it counts only where there is no seal to go by. `running` has the id of
    each call that stays open, and how many calls had been made by then.
    """
    last_reply, keys = marks.replies[-1] if marks.replies else None, []
    for call, key, reply, said_before in calls:
        if not key and (running or not reply.has_signature):
            key = _DIGESTS[fingerprint.up_to(said_before) + call.value]
            if reply is last_reply and not (reply.keys or marks.short_call):
                marks.short_call = _with_arguments(key, call), marks.earlier_system_hash
                # Stores still hold entries from when an id that is a name was taken for unique.
                reply.keys += [digest(call.value)] if call.note != NAMED else []
            if not reply.has_signature:
                reply.keys.append(key)
        keys.append(key)
    latest, counted = dict[str, str](), 0
    for call_id, count in running:
        latest |= {calls[place][0].value: keys[place] for place in range(counted, count)}
        counted = count
        marks.running += [latest[call_id]] if call_id in latest else []


def _add_words(said: list[str], content: str | list[dict[str, Any]] | None) -> None:
    if isinstance(content, str):
        said.append(content)
        return
    for part in content or ():
        if "text" in part and isinstance(text := part["text"], str) and not text.startswith(_INJECTED):
            said.append(text)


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

    def __init__(self, said: list[str]) -> None:
        self._said, self._hash, self._hashed = said, blake2b(digest_size=12), 0

    def up_to(self, end: int) -> str:
        """`end` never goes back."""
        self._hash.update("".join(self._said[self._hashed : end]).encode("utf-8", "surrogatepass"))
        self._hashed = end
        return self._hash.hexdigest()


class Issued(Struct, frozen=True, gc=False):
    key: str
    is_chained: bool = False
    is_call: bool = False
    is_vague: bool = False
    """Another answer to the same request may have this key too."""


def issued_keys(items: Iterable[Item], facts: Facts, identity: Identity) -> Iterator[Issued]:
    """Of a response to the request that has these marks and ids."""
    for item in items:
        if item.kind == "reasoning":
            yield Issued(SEAL_DIGESTS[item.value], is_chained=item.note == CHAINED)
        elif item.kind in ("call", "hosted") and (key := _key_of_call(item)):
            yield Issued(key, is_call=item.kind == "call")
        elif item.kind in ("call", "hosted"):
            key = digest(facts.history + item.value)
            for telling in tie_breakers(_with_arguments(key, item), ids_digest(identity), facts.system_hash):
                yield Issued(telling, is_call=item.kind == "call")
            yield Issued(key, is_vague=True)
        elif item.kind in ("loose", "state") and item.value:
            yield Issued(digest(item.value))
