"""The report, `routing-harness-cost-report.v1`. A figure that was not measured is null."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from harness.measure.report import Interval
from harness.providers.parts import Api


class Breakdown(Struct, frozen=True, kw_only=True):
    """Where the money went, in units: tokens times their price. Prices are per million tokens."""

    total: Annotated[float, Meta(description="The sum of the others.")]
    output: Annotated[float, Meta(description="The answers.")] = 0.0
    new_input: Annotated[float, Meta(description="What each request added to its history.")] = 0.0
    cached_input: Annotated[float, Meta(description="Input that was read from a cache.")] = 0.0
    cold_starts: Annotated[
        float, Meta(description="The first prompt of a history, or the first after its client changed the model.")
    ] = 0.0
    pauses: Annotated[float, Meta(description="Input that was paid for again, since its cache had expired.")] = 0.0
    moves: Annotated[float, Meta(description="Input that was paid for again, since it was cached elsewhere.")] = 0.0
    repeats: Annotated[float, Meta(description="Second answers to one request, which no client got.")] = 0.0


class CostReport(Struct, frozen=True, kw_only=True):
    """What a router's choices cost on some sessions, against the same sessions on one backend."""

    schema_version: Annotated[Literal["routing-harness-cost-report.v1"], Meta(description="The file's format.")]
    evidence: Annotated[str, Meta(description="What was played through, in words.")]
    api: Annotated[Api, Meta(description="The API in which the agent spoke.")]
    sends_ids: Annotated[bool, Meta(description="Whether it filled in the ids of its sessions and agents.")]
    is_full_size: Annotated[bool, Meta(description="Whether its bodies were as long as their tokens.")]
    generated: Annotated[bool, Meta(description="Whether the sessions are made up, since no trace was given.")]
    sessions_sha256: Annotated[str, Meta(description="Of the sessions as they were read, without their files' names.")]
    sessions: Annotated[int, Meta(description="Those that were played.")]
    requests: Annotated[int, Meta(description="Those that the agent sent.")]
    unserved: Annotated[int, Meta(description="Those that got no backend's answer. Neither cost has them.")]
    moves_in_loops: Annotated[int, Meta(description="Tool results that another backend or model than the caller got.")]
    loops: Annotated[int, Meta(description="The tool loops.")]
    loops_cut: Annotated[int, Meta(description="Those in which a request moved, or went unserved.")]
    cached_share: Annotated[float | None, Meta(description="Of all input tokens, those read from a cache.")]
    baseline_cached_share: Annotated[float | None, Meta(description="The same, on one backend.")]
    cost: Annotated[
        Interval | None, Meta(description="The ratio of `routed` to `baseline`, with its interval over sessions.")
    ]
    routed: Annotated[Breakdown, Meta(description="The cost as the router had it.")]
    baseline: Annotated[Breakdown, Meta(description="The cost on one backend, at the prices of the first.")]
    served_by: Annotated[dict[str, int], Meta(description="The requests that each backend served.")]
    warnings: Annotated[tuple[str, ...], Meta(description="What the input lacked, and what was assumed for it.")]
    skipped: Annotated[tuple[str, ...], Meta(description="What could not be read, each with its position.")]
