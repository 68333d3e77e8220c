"""Reads the tokens that a response reports, as its provider bills them."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from harness.providers.parts import Api, Json, listed, mapping, string


class Usage(Struct, frozen=True, omit_defaults=True):
    """The tokens that a response reports."""

    prompt: int
    """All of the input, whatever the API's own count leaves out."""
    output: int
    """All of the output, with reasoning."""
    cached: int | None = None
    """The prompt tokens that were read from the cache. None means that the response did not say."""
    written: int = 0
    """The prompt tokens that were written to the cache."""
    written_1h: int = 0
    """The written tokens that are kept for an hour, which costs more."""
    model: str = ""
    """An iteration names its model where that may differ from the response's."""
    iterations: tuple["Usage", ...] = ()
    """Where Anthropic lists each run of a model, it bills these in place of the counts above."""

    @property
    def uncached(self) -> int:
        """The prompt tokens that were neither read from the cache nor written to it."""
        cached = self.cached or 0
        if cached + self.written > self.prompt:
            # OpenRouter writes Gemini's cache and reads it in one request, and bills the same tokens for both.
            return self.prompt - max(cached, self.written)
        return self.prompt - cached - self.written


def usage_in(api: Api, payloads: Sequence[Json]) -> Usage | None:
    """Takes a whole response, or the events of a stream. Gives None if counts are missing or contradict each other."""
    return _READERS[api](payloads)


def _chat(payloads: Sequence[Json]) -> Usage | None:
    counts = _last([mapping(payload, "usage") for payload in payloads])
    return _openai(counts, "prompt_tokens", "completion_tokens")


def _responses(payloads: Sequence[Json]) -> Usage | None:
    counts = _last([mapping(payload, "response", "usage") or mapping(payload, "usage") for payload in payloads])
    return _openai(counts, "input_tokens", "output_tokens")


def _openai(counts: Json, prompt_field: str, output_field: str) -> Usage | None:
    """Other providers, and gateways before Anthropic, have their own names for the cache's counts."""
    prompt = _count(counts, prompt_field)
    output = _count(counts, output_field)
    if prompt is None or output is None:
        return None
    details = mapping(counts, f"{prompt_field}_details")
    fields = counts | {name: value for name, value in details.items() if value is not None}
    cached = _count(fields, "cached_tokens", "prompt_cache_hit_tokens", "cache_read_input_tokens")
    written = _count(fields, "cache_write_tokens", "cache_creation_tokens", "cache_creation_input_tokens") or 0
    written_1h = _count(mapping(details, "cache_creation_token_details"), "ephemeral_1h_input_tokens") or 0
    total = _count(counts, "total_tokens")
    reasoning = _count(mapping(counts, f"{output_field}_details"), "reasoning_tokens") or 0
    if total:
        uncounted = max(total - prompt - output, 0)
        if uncounted != reasoning and uncounted == (cached or 0) + written:
            # Some gateways pass on Anthropic's count of input, which leaves out the cache's tokens.
            prompt += uncounted
        else:
            # xAI bills reasoning as output, and leaves it out of that count.
            output += uncounted
    elif reasoning > output:
        output += reasoning
    return _if_consistent(Usage(prompt, output, cached, written, written_1h))


def _anthropic(payloads: Sequence[Json]) -> Usage | None:
    """A stream states its counts at the start, and some again at the end."""
    stated = [mapping(payload, "message", "usage") or mapping(payload, "usage") for payload in payloads]
    counts = {name: value for one in stated for name, value in one.items() if value is not None}
    # The response's own counts leave out a compaction, an advisor, and a model that declined.
    entries = [mapping(entry) for entry in listed(counts, "iterations")]
    if any(entry.get("type") == "fallback_message" for entry in entries):
        # A model that declined before any output is not billed.
        entries = [entry for entry in entries if entry.get("output_tokens") != 0]
    usage = _anthropic_counts(counts)
    iterations = tuple(filter(None, map(_anthropic_counts, entries)))
    if usage is None or len(iterations) < len(entries):
        return None
    return replace(usage, iterations=iterations)


def _anthropic_counts(counts: Json) -> Usage | None:
    uncached = _count(counts, "input_tokens")
    output = _count(counts, "output_tokens")
    if uncached is None or output is None:
        return None
    cached = _count(counts, "cache_read_input_tokens")
    written = _count(counts, "cache_creation_input_tokens") or 0
    written_1h = _count(mapping(counts, "cache_creation"), "ephemeral_1h_input_tokens") or 0
    prompt = uncached + (cached or 0) + written
    return _if_consistent(Usage(prompt, output, cached, written, written_1h, string(counts, "model")))


def _gemini(payloads: Sequence[Json]) -> Usage | None:
    """Gemini leaves out a count of zero. It bills the results of its own tools as input, and thoughts as output."""
    counts = _last([mapping(payload, "usageMetadata") for payload in payloads])
    prompt = _count(counts, "promptTokenCount")
    if prompt is None:
        return None
    prompt += _count(counts, "toolUsePromptTokenCount") or 0
    output = sum(_count(counts, name) or 0 for name in ("candidatesTokenCount", "thoughtsTokenCount"))
    total = _count(counts, "totalTokenCount") or 0
    return _if_consistent(Usage(prompt, max(output, total - prompt), _count(counts, "cachedContentTokenCount") or 0))


def _last(stated: Sequence[Json]) -> Json:
    return next(filter(None, reversed(stated)), {})


def _count(counts: Json, *names: str) -> int | None:
    """Takes the largest of several names for one count, since a gateway may fill an unused one with zero."""
    values = [counts.get(name) for name in names]
    return max((value for value in values if type(value) is int and 0 <= value < 2**53), default=None)


def _if_consistent(usage: Usage) -> Usage | None:
    fits = max(usage.cached or 0, usage.written) <= usage.prompt and usage.written_1h <= usage.written
    return usage if fits else None


_READERS: dict[Api, Callable[[Sequence[Json]], Usage | None]] = {
    "openai-chat": _chat,
    "openai-responses": _responses,
    "anthropic-messages": _anthropic,
    "gemini": _gemini,
}
