"""Reads the tokens that a response reports, as its provider bills them."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct

from harness.providers.parts import Api, Json, dig, mapping


class Usage(Struct, frozen=True):
    """The tokens that a response reports."""

    prompt: int
    """All of them, whatever the API's own count leaves out."""
    output: int
    cached: int | None = None
    """Those of the prompt that were read from the cache. None is not zero: it was not said."""
    written: int = 0
    """And those that were written there."""


def usage_in(api: Api, payloads: Sequence[Json]) -> Usage | None:
    """Takes a whole response, or the events of a stream."""
    return _READERS[api](payloads)


def _chat(payloads: Sequence[Json]) -> Usage | None:
    usage = next(filter(None, (mapping(payload, "usage") for payload in reversed(payloads))), {})
    details = mapping(usage, "prompt_tokens_details")
    cached = (
        tokens_at(details, "cached_tokens")
        if "cached_tokens" in details
        else tokens_at(usage, "prompt_cache_hit_tokens")
    )
    prompt, output = tokens_at(usage, "prompt_tokens"), tokens_at(usage, "completion_tokens")
    return usage_from(prompt, output, cached, tokens_at(details, "cache_write_tokens"))


def _responses(payloads: Sequence[Json]) -> Usage | None:
    usages = (mapping(payload, "response", "usage") or mapping(payload, "usage") for payload in reversed(payloads))
    usage = next(filter(None, usages), {})
    cached, written = (
        tokens_at(usage, "input_tokens_details", name) for name in ("cached_tokens", "cache_write_tokens")
    )
    return usage_from(tokens_at(usage, "input_tokens"), tokens_at(usage, "output_tokens"), cached, written)


def _anthropic(payloads: Sequence[Json]) -> Usage | None:
    """A stream states its counts at the start, and some again at the end. `input_tokens` leaves out the cache's."""
    usages = [mapping(payload, "message", "usage") or mapping(payload, "usage") for payload in payloads]
    usage = {name: value for one in usages for name, value in one.items() if value is not None}
    cached, written = tokens_at(usage, "cache_read_input_tokens"), tokens_at(usage, "cache_creation_input_tokens")
    if (uncached := tokens_at(usage, "input_tokens")) is None:
        return None
    return usage_from(uncached + (cached or 0) + (written or 0), tokens_at(usage, "output_tokens"), cached, written)


def _gemini(payloads: Sequence[Json]) -> Usage | None:
    """A count of zero is left out. Thoughts are billed as output, and are not in the count of candidates."""
    usage = next(filter(None, (mapping(payload, "usageMetadata") for payload in reversed(payloads))), {})
    output = sum(tokens_at(usage, name) or 0 for name in ("candidatesTokenCount", "thoughtsTokenCount"))
    return usage_from(tokens_at(usage, "promptTokenCount"), output, tokens_at(usage, "cachedContentTokenCount") or 0)


def tokens_at(value: Any, *keys: str | int) -> int | None:
    return found if type(found := dig(value, *keys)) is int and 0 <= found < 2**53 else None


def usage_from(prompt: int | None, output: int | None, cached: int | None, written: int | None = 0) -> Usage | None:
    if prompt is None or output is None or (cached or 0) + (written or 0) > prompt:
        return None
    return Usage(prompt, output, cached, written or 0)


_READERS: dict[Api, Callable[[Sequence[Json]], Usage | None]] = {
    "openai-chat": _chat,
    "openai-responses": _responses,
    "anthropic-messages": _anthropic,
    "gemini": _gemini,
}
