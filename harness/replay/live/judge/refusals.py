"""Whether backends took what they were sent. Only what a router cannot know excuses a refusal."""

from collections.abc import Iterator, Sequence

from harness.providers.emulator import Entry
from harness.providers.issued import key_of
from harness.providers.parts import of_kind
from harness.replay.failures import Failure, Invariant, broken
from harness.replay.live.judge.memory import RouterMemory
from harness.replay.live.judge.trip import RoundTrip

_REFUSALS_OF_ANY_ROUTER = 4
"""With more boundaries, each may refuse a request, and then one may do so again without the reasoning."""
_OF_LIMITS = ("capability", "context-window", "output-limit")
_FORESEEABLE = ("malformed", *_OF_LIMITS)
_OF_REASONING = ("signature", "reasoning", "thinking", "anthropic-chain", "anthropic-prefix", "foreign-item")
"""Words in the names of the rules that refuse reasoning, or its lack."""


def failures(trip: RoundTrip, memory: RouterMemory, of_routing: Sequence[Failure]) -> list[Failure]:
    """`of_routing` are the failures so far. A request that is refused where it should not be has their cause."""
    return list(_failures(trip, memory, of_routing[0].cause if of_routing else ""))


def _failures(trip: RoundTrip, memory: RouterMemory, known_cause: str) -> Iterator[Failure]:
    refused = [entry for entry in trip.attempts if entry.refusal]
    for entry in refused:
        assert entry.refusal
        if not _is_unforeseeable(entry, trip, memory, is_first=entry is refused[0]):
            detail = f"{entry.backend} answers {entry.refusal.status}: {entry.refusal.message}"
            yield broken(Invariant.ACCEPTED, detail, cause=known_cause or _cause_of(entry, trip, memory))
    if len(refused) > max(len(set(map(memory.boundary, trip.candidates))) + 1, _REFUSALS_OF_ANY_ROUTER):
        yield broken(Invariant.ACCEPTED, f"one request is refused {len(refused)} times", cause="costs-too-much")


def _is_unforeseeable(refused: Entry, trip: RoundTrip, memory: RouterMemory, *, is_first: bool) -> bool:
    assert refused.refusal
    if refused.refusal.rule in _FORESEEABLE:
        return False
    arrived = of_kind(refused.history, "reasoning")
    if any(memory.is_unreadable(part) and key_of(part) not in memory.known_unreadable for part in arrived):
        return True
    # Nothing says whether a backend ties its blocks to the history that was compacted.
    is_compacted = trip.may_be_compacted or any(passage.compacted for passage in trip.story.open_turn)
    if refused.refusal.rule == "anthropic-prefix" and is_compacted:
        return True
    open_turn = [part for passage in trip.story.open_turn for part in passage.parts]
    has_forgotten = any(memory.is_forgotten(part, trip) for part in of_kind(open_turn, "call", "reasoning"))
    if has_forgotten or memory.must_guess(trip):
        return True
    # State of unknown origin is first sent unchanged, which costs one refusal.
    forgotten = memory.forgotten_state(refused, trip)
    return is_first and bool(forgotten if trip.step.store_down else forgotten - memory.known_refused)


def _cause_of(refused: Entry, trip: RoundTrip, memory: RouterMemory) -> str:
    assert refused.refusal
    rule = refused.refusal.rule
    boundary = memory.boundary(refused.backend)
    foreign = {part.kind for part in refused.history if part.issuer and memory.boundary(part.issuer) != boundary}
    has_moved = bool(trip.issuer) and memory.boundary(trip.issuer) != boundary
    if rule in _OF_LIMITS:
        return "ignores-constraints"
    if foreign & {"held", "file"} or (trip.step.stored and has_moved):
        return "moves-stored-state"
    if trip.step.stored and rule.endswith("orphaned-result"):
        return "drops-stored-state"
    has_state = bool(of_kind(trip.story.parts, "reasoning", "item"))
    if not (has_state and any(word in rule for word in _OF_REASONING)):
        return f"sends-invalid-request {rule}"
    if trip.story.open_calls and has_moved:
        return "fails-over-in-a-loop"
    return "sends-foreign-reasoning" if foreign & {"reasoning", "item"} else "loses-reasoning"
