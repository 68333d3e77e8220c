"""The keys by which a response is known again in a later request. Both must give the same key for the same thing.

Users' stores hold these keys, so the way in which one is worked out must never change.
"""

import json
import re
from collections.abc import Iterable, Iterator
from hashlib import blake2b

from msgspec import Struct

from harness.policy.identity import Identity, digest, ids_digest
from harness.policy.wire.facts import Facts
from harness.policy.wire.items import CHAINED, NAMED, Item
from harness.policy.wire.sizes import strings_in

_MIN_UNIQUE_ID_LENGTH = 9
_ENDS_IN_A_COUNT = re.compile(r"[^a-zA-Z0-9][0-9]{1,4}$")
_NAME = re.compile(r"(?:[_.:-]|[A-Z]?[a-z]{2,}+[0-9]{0,3}+|[a-z][0-9](?![a-z0-9]))++")
_ANTHROPIC_ID = re.compile(r"\w*toolu_")
_SAMPLED_CHARACTERS = 4096
_as_json = json.JSONEncoder(sort_keys=True, default=str).encode


def canonical(signature: str) -> str:
    """Clients re-encode a signature in the other base64 alphabet, or drop its padding. This undoes both."""
    return signature.replace("-", "+").replace("_", "/") + "=" * (-len(signature) % 4)


def signature_key(signature: str) -> str:
    return digest(canonical(signature))


def unique_key(call: Item) -> str:
    """The key is empty for an id such as `call_0` or `get_weather`, which a model may use again."""
    call_id = call.value
    if call.note == NAMED or len(call_id) < _MIN_UNIQUE_ID_LENGTH:
        return ""
    if _ENDS_IN_A_COUNT.search(call_id[-5:]):
        return ""
    if _NAME.fullmatch(call_id) and not _ANTHROPIC_ID.match(call_id):
        return ""
    return digest(call_id)


def with_arguments(key: str, call: Item) -> str:
    """Two answers to one request may call the same tool, so a call without an id is also known by its arguments."""
    if call.note != NAMED:
        return key
    return digest(key + _as_json(call.arguments or {}))


def tie_breakers(call_key: str, ids: str, system_hash: str) -> list[str]:
    """The keys of a call with a short id, from the most telling to the least. The first two need the request's ids."""
    contexts = (ids + system_hash, ids, system_hash) if ids else (system_hash,)
    return [*(digest(call_key + context) for context in contexts), call_key]


def hash_of_prompts(prompts_and_media: Iterable[Item]) -> str:
    texts = []
    for item in prompts_and_media:
        if item.kind == "prompt":
            texts.append(item.text)
        else:
            # Media is compressed, so a sample of it differs wherever the whole does.
            texts += [data[:: 1 + len(data) // _SAMPLED_CHARACTERS] for data in strings_in(item.value)]
    return digest("\0".join(texts))


class PrefixHasher:
    """Hashes what was said and called. Clients rewrite prompts, results and cache marks, so those do not count."""

    def __init__(self, texts: list[str]) -> None:
        self._texts = texts
        self._hash = blake2b(digest_size=12)
        self._hashed = 0

    def up_to(self, end: int) -> str:
        """The hash of the texts before `end`, which must not be less than in the last call."""
        self._hash.update("".join(self._texts[self._hashed : end]).encode("utf-8", "surrogatepass"))
        self._hashed = end
        return self._hash.hexdigest()


class Issued(Struct, frozen=True, gc=False):
    """A key under which a response is recorded."""

    key: str
    is_chained: bool = False
    is_call: bool = False
    is_vague: bool = False
    """Another answer to the same request may have this key too."""


def issued_keys(items: Iterable[Item], facts: Facts, identity: Identity) -> Iterator[Issued]:
    """The keys of a response with these items, which answers the request with these facts and this identity."""
    for item in items:
        if item.kind == "reasoning":
            yield Issued(signature_key(item.value), is_chained=item.note == CHAINED)
        elif item.kind in ("call", "hosted"):
            yield from _issued_by_call(item, facts, identity)
        elif item.kind in ("unsigned", "state") and item.value:
            yield Issued(digest(item.value))


def _issued_by_call(call: Item, facts: Facts, identity: Identity) -> Iterator[Issued]:
    is_for_the_client = call.kind == "call"
    if key := unique_key(call):
        yield Issued(key, is_call=is_for_the_client)
        return
    key = digest(facts.history + call.value)
    for telling_key in tie_breakers(with_arguments(key, call), ids_digest(identity), facts.system_hash):
        yield Issued(telling_key, is_call=is_for_the_client)
    yield Issued(key, is_vague=True)
