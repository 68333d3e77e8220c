"""Reads the tokens that a response reports, as its provider bills them."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from harness.policy.config import Prices
from harness.policy.wire import Api
from harness.policy.wire.access import Body, lenient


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
    from_tools: int = 0
    """The prompt tokens that Gemini's own tools added, and that the next request will not hold."""
    is_partial: bool = False
    """Whether more output may be billed than was stated, as when the answer was cut off."""

    @property
    def uncached(self) -> int:
        """The prompt tokens that were neither read from the cache nor written to it."""
        cached = self.cached or 0
        if cached + self.written > self.prompt:
            # OpenRouter writes Gemini's cache and reads it in one request, and bills the same tokens for both.
            return self.prompt - max(cached, self.written)
        return self.prompt - cached - self.written

    def billed(self) -> tuple["Usage", ...]:
        """The runs of a model that are paid for."""
        return self.iterations or (self,)

    def cost(self, prices: Prices) -> float | None:
        """Of one run. It is None if that was cut off, or if some of its tokens have no price."""
        cache_write = prices.prompt if prices.cache_write is None else prices.cache_write
        cache_write_1h = 2 * prices.prompt if prices.cache_write_1h is None else prices.cache_write_1h
        if self.is_partial or prices.output is None or (self.cached and prices.cached_input is None):
            return None
        millionths = (
            self.uncached * prices.prompt
            + (self.cached or 0) * (prices.cached_input or 0)
            + (self.written - self.written_1h) * cache_write
            + self.written_1h * cache_write_1h
            + self.output * prices.output
        )
        return millionths / 1_000_000


class Meter:
    """Takes one answer's payloads as they come."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._field = "usageMetadata" if api == "gemini" else "usage"
        self._counts: Body = {}
        self._stated: Usage | None = None
        self.is_final = False
        """Whether the answer has ended, so that its counts will not grow."""

    def take(self, payload: Body) -> bool:
        """Returns whether it has counts."""
        parent = payload.get("response") or payload.get("message") or payload
        if not (counts := lenient(parent, self._field, kind=dict)):
            return False
        if self._api == "anthropic-messages":
            # A stream states its counts at the start, and some again at the end.
            counts = {**self._counts, **{name: value for name, value in counts.items() if value is not None}}
        self._counts = counts
        self._stated = _READERS[self._api](counts)
        return True

    @property
    def usage(self) -> Usage | None:
        """None if counts are missing or contradict each other."""
        if self._stated is None or self.is_final:
            return self._stated
        return replace(self._stated, is_partial=True)


def usage_in(api: Api, payloads: Iterable[Mapping[str, Any]]) -> Usage | None:
    """Takes a whole response, or all the events of a stream. Gives None if counts are missing or contradictory."""
    meter = Meter(api)
    for payload in payloads:
        meter.take(payload)
    meter.is_final = True
    usage = meter.usage
    return None if usage and usage.is_partial else usage


def _openai(counts: Body, prompt_field: str, output_field: str) -> Usage | None:
    """Other providers, and gateways before Anthropic, have their own names for the cache's counts."""
    prompt = _count(counts, prompt_field)
    output = _count(counts, output_field)
    if prompt is None:
        return None
    details = lenient(counts, f"{prompt_field}_details", kind=dict)
    fields = {**counts, **{name: value for name, value in details.items() if value is not None}}
    cached = _count(fields, "cached_tokens", "prompt_cache_hit_tokens", "cache_read_input_tokens")
    written = _count(fields, "cache_write_tokens", "cache_creation_tokens", "cache_creation_input_tokens") or 0
    written_1h = _count(lenient(details, "cache_creation_token_details", kind=dict), "ephemeral_1h_input_tokens") or 0
    if output is None:
        return _if_consistent(Usage(prompt, 0, cached, written, written_1h, is_partial=True))
    total = _count(counts, "total_tokens")
    reasoning = _count(lenient(counts, f"{output_field}_details", kind=dict), "reasoning_tokens") or 0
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


def _anthropic(counts: Body) -> Usage | None:
    # The response's own counts leave out a compaction, an advisor, and a model that declined.
    entries = [lenient(entry, kind=dict) for entry in lenient(counts, "iterations", kind=list)]
    if any(entry.get("type") == "fallback_message" for entry in entries):
        # A model that declined before any output is not billed.
        entries = [entry for entry in entries if entry.get("output_tokens") != 0]
    usage = _anthropic_counts(counts)
    iterations = tuple(filter(None, map(_anthropic_counts, entries)))
    if usage is None or len(iterations) < len(entries) or any(one.is_partial for one in iterations):
        return None
    return replace(usage, iterations=iterations) if iterations else usage


def _anthropic_counts(counts: Body) -> Usage | None:
    uncached = _count(counts, "input_tokens")
    output = _count(counts, "output_tokens")
    if uncached is None:
        return None
    cached = _count(counts, "cache_read_input_tokens")
    written = _count(counts, "cache_creation_input_tokens") or 0
    written_1h = _count(lenient(counts, "cache_creation", kind=dict), "ephemeral_1h_input_tokens") or 0
    prompt = uncached + (cached or 0) + written
    model = lenient(counts, "model")
    return _if_consistent(Usage(prompt, output or 0, cached, written, written_1h, model, is_partial=output is None))


def _gemini(counts: Body) -> Usage | None:
    """Gemini leaves out a count of zero. It bills the results of its own tools as input, and thoughts as output."""
    prompt = _count(counts, "promptTokenCount")
    if prompt is None:
        return None
    from_tools = _count(counts, "toolUsePromptTokenCount") or 0
    prompt += from_tools
    output = sum(_count(counts, name) or 0 for name in ("candidatesTokenCount", "thoughtsTokenCount"))
    total = _count(counts, "totalTokenCount") or 0
    cached = _count(counts, "cachedContentTokenCount") or 0
    return _if_consistent(Usage(prompt, max(output, total - prompt), cached, from_tools=from_tools))


def _count(counts: Body, *names: str) -> int | None:
    """Takes the largest of several names for one count, since a gateway may fill an unused one with zero."""
    values = [counts.get(name) for name in names]
    return max((value for value in values if type(value) is int and 0 <= value < 2**53), default=None)


def _if_consistent(usage: Usage) -> Usage | None:
    fits = max(usage.cached or 0, usage.written) <= usage.prompt and usage.written_1h <= usage.written
    return usage if fits else None


_READERS: dict[Api, Callable[[Body], Usage | None]] = {
    "openai-chat": lambda counts: _openai(counts, "prompt_tokens", "completion_tokens"),
    "openai-responses": lambda counts: _openai(counts, "input_tokens", "output_tokens"),
    "anthropic-messages": _anthropic,
    "gemini": _gemini,
}
