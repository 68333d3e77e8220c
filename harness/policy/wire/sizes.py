"""The token estimate that needs no tokenizer: four bytes to a token."""

from collections.abc import Container, Iterator

import msgspec

BYTES_PER_TOKEN = 4

_encode = msgspec.msgpack.Encoder(enc_hook=lambda _: None).encode


def size_of(value: object) -> int:
    """The bytes of its text, its keys and a little for its structure."""
    try:
        return len(_encode(value))
    except (UnicodeEncodeError, OverflowError, RecursionError):
        # JSON can hold half a surrogate pair or an endless number, and MessagePack cannot.
        return sum(map(len, strings_in(value)))


def strings_in(value: object, skipped_fields: Container[str] = ()) -> Iterator[str]:
    unread = [value]
    while unread:
        value = unread.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, list):
            unread += value
        elif isinstance(value, dict):
            unread += [inner for field, inner in value.items() if field not in skipped_fields]


def estimate_tokens(text: str) -> int:
    return len(text) // BYTES_PER_TOKEN
