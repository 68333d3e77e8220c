"""Streams that have started and are not yet committed.

LiteLLM reports a stream's success only after its end, and a client may answer a tool call before that, even to another
replica. So the decision waits in the policy's store, and a request that continues the stream commits it.
"""

import asyncio
import json
import logging
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from harness.policy import Decision, Identity, Policy, Request, StoreError
from harness.policy.identity import tenant_digest, trimmed, trimmed_ids

_MAX_STREAMS = 8
_MAX_UNRECORDED = 1000
_PATIENCE_SECONDS = 2
_NEW_NAMES = {
    "backdrop": "system_hash",
    "earlier_backdrop": "earlier_system_hash",
    "threads": "prefix_hashes",
    "has_seal": "has_signature",
    "loose": "unsigned",
    "needs_loose": "needs_unsigned",
}

log = logging.getLogger("harness.litellm")


class _Stream(Struct, frozen=True, kw_only=True):
    id: str
    decision: dict[str, Any]
    """It is kept as JSON, so that what an earlier release stored loses nothing before it is migrated."""
    assistant_turns: int
    history: str

    def as_decision(self) -> Decision:
        stored = self.decision
        if (ticket := stored.get("_ticket")) and ticket["unread"]:
            stored = stored | {"_ticket": ticket | {"unread": _migrated(ticket["unread"])}}
        return msgspec.convert(stored, Decision)


def _migrated(facts: dict[str, Any]) -> dict[str, Any]:
    """Release 0.1.0 stored the later fields of `Facts` under `_marks`, and had other names for some."""
    marks = _renamed(facts.get("_marks", {}))
    if "replies" in marks:
        marks["replies"] = list(map(_renamed, marks["replies"]))
    return facts | marks


def _renamed(fields: dict[str, Any]) -> dict[str, Any]:
    return {_NEW_NAMES.get(name, name): value for name, value in fields.items()}


class _Streams(Struct, frozen=True, tag_field="format", tag="litellm-streams.v1"):
    """One conversation's open streams, oldest first."""

    waiting: tuple[_Stream, ...] = ()
    tenant: str = ""


class OpenStreams:
    """The open streams of conversations with ids, in the policy's store. Every method may wait for the store."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy

    def add(self, stream_id: str, request: Request, decision: Decision) -> None:
        essentials = replace(decision, foreign_reasoning=(), explanation="", warnings=(), _plan=None)
        stream = _Stream(
            id=stream_id,
            decision=msgspec.to_builtins(essentials),
            assistant_turns=request.facts.assistant_turns,
            history=_history(request),
        )
        # An earlier stream for the same history is one that the client or LiteLLM gave up on.
        self._change(request.identity, lambda waiting: (*(s for s in waiting if s.history != stream.history), stream))

    def remove(self, stream_id: str, identity: Identity) -> None:
        self._change(identity, lambda waiting: tuple(stream for stream in waiting if stream.id != stream_id))

    def commit_answered(self, request: Request) -> None:
        """Commits each stream that the request follows on from."""
        if not request.identity.session:
            return
        try:
            streams = self._policy.store.load(_Streams, _key(request.identity))
        except StoreError:
            return  # The decision that comes next reports the outage.
        bound = request.facts.tool_loop or request.provider_bound
        for stream in streams.waiting if streams else ():
            longer = request.facts.assistant_turns > stream.assistant_turns
            answered = longer or (bound and _history(request) != stream.history)
            if answered and self._policy.commit(stream.as_decision()) != "unavailable":
                self.remove(stream.id, request.identity)

    def _change(self, identity: Identity, change: Callable[[tuple[_Stream, ...]], tuple[_Stream, ...]]) -> None:
        def changed(streams: _Streams | None) -> _Streams | None:
            before = streams.waiting if streams else ()
            after = change(before)[-_MAX_STREAMS:]
            return None if after == before else _Streams(after, tenant_digest(identity.tenant))

        try:
            self._policy.store.update(_Streams, _key(identity), changed)
        except StoreError as error:
            log.warning("the note of an open stream could not be written: %s", error)


class UnrecordedStreams:
    """This process's streams without ids, which only a recorded response can protect.

    A Router reports a stream's content a moment after its end, so a request that continues the stream waits for that.
    """

    def __init__(self) -> None:
        self._streams: dict[str, tuple[str, asyncio.Event]] = {}

    def add(self, stream_id: str, request: Request) -> None:
        history = tenant_digest(request.identity.tenant) + request.facts.history
        # An earlier stream for the same history is one that broke, and its end may never be reported.
        for earlier in [name for name, (other, _) in self._streams.items() if other == history]:
            self.remove(earlier)
        self._streams[stream_id] = history, asyncio.Event()
        if len(self._streams) > _MAX_UNRECORDED:
            self.remove(next(iter(self._streams)))

    def remove(self, stream_id: str) -> None:
        if stream := self._streams.pop(stream_id, None):
            stream[1].set()

    async def wait_for(self, request: Request) -> None:
        continued = [tenant_digest(request.identity.tenant) + prefix for prefix in request.facts.prefix_hashes[1:]]
        ends = [end for history, end in self._streams.values() if history in continued]
        for end in ends:
            with suppress(TimeoutError):
                await asyncio.wait_for(end.wait(), _PATIENCE_SECONDS)


def _key(identity: Identity) -> str:
    return _digest((*trimmed_ids(identity), *filter(None, [trimmed(identity.tenant)])))


def _history(request: Request) -> str:
    """A digest of the request's place in its conversation. A retry has the same."""
    facts = request.facts
    return _digest([facts.tail, facts.assistant_turns, facts.tool_calls, request.previous_response_id])


def _digest(parts: object) -> str:
    return sha256(json.dumps(parts).encode()).hexdigest()
