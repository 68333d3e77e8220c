"""Traces a system prompt's segments from the prompt that was delivered. A manifest is taken whole or not at all."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

from harness.policy import Decision, Identity, Policy, PolicyError, StoreError
from harness.policy.identity import key_of, trimmed_ids
from harness.policy.memory.record import LIFETIME_SECONDS, Order, elapsed
from harness.policy.wire import History, items_of
from harness.policy.wire.sizes import estimate_tokens

Channel = Literal["native-l0", "pack-only", "message-prepend"]


class Segment(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One named part of a system prompt."""

    id: Annotated[str, Meta(description="The segment's name.")]
    text: Annotated[str, Meta(description="Its text, exactly as the prompt has it.")]
    version: Annotated[int | str, Meta(description="The author's version of it.")] = 1


class Prompt(Struct, frozen=True, kw_only=True):
    text: str
    manifest: tuple[Segment, ...]


class TracedSegment(Struct, frozen=True, kw_only=True):
    """A segment that was found in the delivered prompt."""

    id: Annotated[str, Meta(description="The segment's name.")]
    version: Annotated[int | str, Meta(description="The version that the manifest gave.")]
    sha256: Annotated[str, Meta(description="The first 16 hex digits of its SHA-256.")]
    characters: Annotated[int, Meta(description="Its length.")]
    tokens: Annotated[int, Meta(description="Its estimated tokens.")]


class Trace(Struct, frozen=True, kw_only=True):
    channel: Channel
    """`native-l0` for an accepted manifest, `pack-only` for a refused one, and `message-prepend` for none."""
    segments: tuple[TracedSegment, ...] = ()
    changed: tuple[str, ...] = ()
    """The ids whose text differs from what this conversation last committed."""
    warning: str = ""

    @property
    def cold_cache(self) -> str:
        """For `Request.cold_cache`."""
        return f"prompt segment {', '.join(self.changed)} changed" if self.changed else ""


class _Hashes(Struct, frozen=True, kw_only=True, tag_field="format", tag="segments.v1"):
    by_id: dict[str, str]
    committed_at: float
    epoch: int
    order: Order


def compile_prompt(segments: Iterable[Segment], *, separator: str = "\n\n") -> Prompt:
    """The prompt and its manifest from one pass, so that they cannot drift apart."""
    manifest = tuple(segments)
    return Prompt(text=separator.join(segment.text for segment in manifest), manifest=manifest)


class PromptTracer:
    def __init__(self, policy: Policy, segment_ids: Sequence[str]) -> None:
        if isinstance(segment_ids, str) or not segment_ids or len(set(segment_ids)) != len(segment_ids):
            raise PolicyError("segment_ids", "must be a list of one or more distinct ids")
        self._policy = policy
        self._ids = tuple(segment_ids)

    def trace(self, identity: Identity, delivered: str, manifest: Sequence[Segment] | None) -> Trace:
        """Check the manifest against the prompt that the request really carries. Writes nothing."""
        if manifest is None:
            return Trace(channel="message-prepend")
        if violation := self._first_violation(delivered, manifest):
            return Trace(channel="pack-only", warning=f"the manifest is refused: {violation}")
        segments = tuple(map(_traced, manifest))
        before = self._committed(identity)
        changed = tuple(segment.id for segment in segments if before.get(segment.id, segment.sha256) != segment.sha256)
        return Trace(channel="native-l0", segments=segments, changed=changed)

    def commit(self, identity: Identity, decision: Decision, trace: Trace) -> bool:
        """Call after the policy's commit. Returns whether the hashes were stored."""
        ticket = decision._ticket
        if not trace.segments or ticket is None or ticket.committed_to is None:
            return False
        hashes = _Hashes(
            by_id={segment.id: segment.sha256 for segment in trace.segments},
            committed_at=self._policy.clock(),
            epoch=ticket.committed_to,
            order=ticket.order,
        )

        def unless_overtaken(stored: _Hashes | None) -> _Hashes | None:
            return None if stored and stored.epoch == hashes.epoch and stored.order >= hashes.order else hashes

        try:
            return self._policy.store.update(_Hashes, _key(identity), unless_overtaken) is not None
        except StoreError:
            return False

    def _committed(self, identity: Identity) -> dict[str, str]:
        try:
            stored = self._policy.store.load(_Hashes, _key(identity))
        except StoreError:
            return {}
        return stored.by_id if stored and elapsed(stored.committed_at, self._policy.clock()) <= LIFETIME_SECONDS else {}

    def _first_violation(self, delivered: str, manifest: Sequence[Segment]) -> str:
        given = [segment.id for segment in manifest]
        for place, segment in enumerate(manifest):
            if segment.id not in self._ids:
                return f"{segment.id} is not a declared segment"
            if segment.id in given[:place]:
                return f"{segment.id} is repeated"
            wanted = self._ids[place]
            if wanted not in given:
                return f"{wanted} is missing"
            if segment.id != wanted:
                return f"{segment.id} is out of order: {wanted} comes first"
            if not segment.text.strip():
                return f"{wanted} is blank"
            if segment.text not in delivered:
                return f"{wanted} is not in the delivered prompt"
        return f"{self._ids[len(given)]} is missing" if len(given) < len(self._ids) else ""


def _traced(segment: Segment) -> TracedSegment:
    return TracedSegment(
        id=segment.id,
        version=segment.version,
        sha256=hashlib.sha256(segment.text.encode("utf-8", "surrogatepass")).hexdigest()[:16],
        characters=len(segment.text),
        tokens=estimate_tokens(segment.text),
    )


def _key(identity: Identity) -> str:
    """Each conversation has its own prompt, whatever the policy's scope."""
    return key_of(identity, *trimmed_ids(identity))


def system_prompt(history: History) -> str:
    """The system prompt that these messages, or this request body, really deliver."""
    return "\n\n".join(filter(None, (item.text for item in items_of(history) if item.kind == "prompt")))
