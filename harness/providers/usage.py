"""The counts of tokens that a client finds in its own API's fields. The gate compares them with a script."""

from collections.abc import Sequence
from typing import NamedTuple

from harness.providers.parts import Api, Json, dig, mapping


class Told(NamedTuple):
    input: int
    """This includes the tokens that were read from the cache or written to it."""
    cached: int
    output: int
    """This includes the tokens of reasoning."""


def told_in(api: Api, payloads: Sequence[Json]) -> Told | None:
    """Takes a whole response, or the events of a stream, in which a later count replaces an earlier one."""
    counts: Json = {}
    for payload in payloads:
        parent = mapping(payload, "response") or mapping(payload, "message") or payload
        stated = mapping(parent, "usageMetadata" if api == "gemini" else "usage")
        counts |= {name: value for name, value in stated.items() if value is not None}

    def count(*keys: str) -> int:
        value = dig(counts, *keys)
        return value if isinstance(value, int) else 0

    if not counts:
        return None
    if api == "gemini":
        output = count("candidatesTokenCount") + count("thoughtsTokenCount")
        return Told(count("promptTokenCount"), count("cachedContentTokenCount"), output)
    if api == "anthropic-messages":
        read = count("cache_read_input_tokens")
        return Told(count("input_tokens") + read + count("cache_creation_input_tokens"), read, count("output_tokens"))
    asked, answered = ("prompt", "completion") if api == "openai-chat" else ("input", "output")
    cached = count(f"{asked}_tokens_details", "cached_tokens") or count("prompt_cache_hit_tokens")
    return Told(count(f"{asked}_tokens"), cached, count(f"{answered}_tokens"))
