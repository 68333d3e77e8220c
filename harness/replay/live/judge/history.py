"""Whether the backend that served got the whole prompt and history, with all of its own reasoning."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice

from harness.providers.apis import CHAINS_THINKING, SUMS_UP_THOUGHTS
from harness.providers.emulator import Entry, Providers
from harness.providers.issued import key_of
from harness.providers.parts import Part, of_kind
from harness.replay.compacted import of_compaction
from harness.replay.failures import Failure, Invariant, broken
from harness.replay.live import meaning
from harness.replay.live.judge.memory import RouterMemory
from harness.replay.live.judge.routing import RoutingJudge
from harness.replay.live.judge.trip import RoundTrip
from harness.replay.live.meaning import Difference


class HistoryJudge:
    def __init__(self, providers: Providers, memory: RouterMemory, routing: RoutingJudge) -> None:
        self._providers = providers
        self._memory = memory
        self._routing = routing
        self._boundary = memory.boundary
        self._withheld: set[tuple[str, str]] = set()
        """The reasoning that a boundary has once gone without, and that may stay out."""
        self._gapped: set[str] = set()
        """The parts of the stored answers whose history a backend dropped in silence, after a router had to guess."""

    def failures(self, trip: RoundTrip) -> Iterator[Failure]:
        if (served := trip.served) is None:
            return
        memory = self._memory
        prompt = trip.prompt
        sent = trip.story.parts[trip.compacted :]
        if served.api != trip.api:
            prompt, sent = meaning.translatable(prompt, sent)
        yield from _as_failures(served, meaning.of_the_prompt(trip.api, prompt, served))
        lacking = self._lacking_reasoning(trip, served)
        if removed := self._removed_from_the_open_turn(trip):
            lacking = []  # One cause is enough.
            yield _loss_of_reasoning(
                "the reasoning of the open turn is removed before anyone refused it", removed, trip
            )
        has_moved = self._boundary(served.backend) != self._boundary(trip.issuer)
        if has_moved and memory.holding(trip.story.last_answer.parts) and not memory.has_forgotten_ties(trip):
            detail = f"{served.backend} cannot read the reasoning that holds the request"
            yield broken(Invariant.HISTORY_INTACT, detail, cause="sends-foreign-reasoning")
        if trip.step.budget_tokens and trip.may_be_compacted:
            found = of_compaction(trip.original, served.body, trip.step.budget_tokens)
            yield from (failure._replace(cause="compacts-wrongly") for failure in found)
        elif not self._has_an_excused_gap(trip, served):
            yield from self._of_what_was_said(trip, served, sent)
            if lacking:
                yield _loss_of_reasoning(f"{served.backend} lacks reasoning of its own", lacking, trip)

    def _has_an_excused_gap(self, trip: RoundTrip, served: Entry) -> bool:
        is_gapped = trip.step.stored and not self._gapped.isdisjoint(map(key_of, trip.story.last_answer.parts))
        if is_gapped or (of_kind(served.lost, "held") and self._memory.must_guess(trip)):
            self._gapped.update(map(key_of, served.reply))
            return True
        return False

    def _of_what_was_said(self, trip: RoundTrip, served: Entry, sent: list[Part]) -> Iterator[Failure]:
        stored = "moves-stored-state" if of_kind(served.lost, "held", "file") else "drops-stored-state"
        refers_to_a_history = trip.step.stored and bool(trip.issuer)
        for difference in islice(meaning.of_the_history(sent, served), 1):
            is_gone = refers_to_a_history and (of_kind(served.lost, "held") or not of_kind(served.history, "held"))
            yield from _as_failures(served, [difference._replace(cause=stored) if is_gone else difference])
        if not refers_to_a_history:
            yield from _as_failures(served, meaning.of_the_instructions(trip.api, of_kind(sent, "system"), served))
        if of_kind(sent, "image"):
            yield from _as_failures(served, meaning.of_the_images(trip.original.body, served))
        readable = [one.token for one in of_kind(served.history, "file") if one not in served.lost]
        unread = [part for part in of_kind(sent, "file") if not any(token.endswith(part.token) for token in readable)]
        if unread and not self._memory.must_guess(trip):
            yield from _as_failures(served, [Difference("cannot read a file that the user attached", stored)])

    def _removed_from_the_open_turn(self, trip: RoundTrip) -> list[Part]:
        """The open turn's newest reasoning must go to its own boundary, and to any other while a router must guess."""
        newest = of_kind(trip.story.last_answer.parts, "reasoning") if trip.story.open_calls else []
        first = trip.attempts[0]
        is_home = self._boundary(first.backend) == self._boundary(trip.issuer)
        # Once a backend has refused what a compaction changed, a router need not try that again.
        if not newest or trip.step.stored or first.failure or self._memory.has_seen_a_refusal:
            return []
        if not is_home and (not self._memory.must_guess(trip) or first.backend in self._routing.homes(trip)):
            return []
        arrived = set(map(key_of, of_kind(first.history, "reasoning")))
        is_needed = is_home and first.api != SUMS_UP_THOUGHTS
        return [part for part in newest if (part.token or is_needed) and key_of(part) not in arrived]

    def _lacking_reasoning(self, trip: RoundTrip, served: Entry) -> list[Part]:
        """Also notes what is withheld now, which may stay out later."""
        context = self._providers.context(served.backend)
        home = context.boundary
        own = [part for part in of_kind(trip.story.parts, "reasoning") if self._boundary(part.issuer) == home]
        kept = set(map(key_of, of_kind(served.history, "reasoning"))) - set(map(key_of, served.lost))
        missing = [part for part in own if key_of(part) not in kept and (part.token or served.api != SUMS_UP_THOUGHTS)]
        # No router can know whether a backend ties its blocks to the compacted history that they answered.
        if served.api == CHAINS_THINKING:
            tied = (part for passage in trip.story.passages if passage.compacted for part in passage.parts)
            self._withheld |= {(home, key_of(part)) for part in of_kind(tied, "reasoning")}
        if any(entry.refusal and entry.backend == served.backend for entry in trip.attempts):
            self._withheld |= {(home, key_of(part)) for part in missing}
        lacking = []
        for part in missing:
            is_excused = (home, key_of(part)) in self._withheld or self._memory.is_unreadable(part)
            is_excused = is_excused or self._is_or_precedes_a_forgotten_block(part, trip)
            if not is_excused and served.api == CHAINS_THINKING and context.backend.chain_check:
                is_excused = bool(context.first_void([one for one in own if one is part or key_of(one) in kept]))
            if not is_excused:
                lacking.append(part)
        self._withheld |= {(home, key_of(part)) for part in missing}
        return lacking

    def _is_or_precedes_a_forgotten_block(self, part: Part, trip: RoundTrip) -> bool:
        """A forgotten block may have been made without those before it, and would then be void beside them."""
        blocks = of_kind(trip.story.parts, "reasoning")
        return any(self._memory.is_forgotten(later, trip) for later in blocks[blocks.index(part) :])


def _loss_of_reasoning(detail: str, lacking: list[Part], trip: RoundTrip) -> Failure:
    """Says whether the reasoning was lost in the answer or in the next request: a router handles those apart."""
    part = lacking[0]
    what = "signature" if part.token else "text"
    sent_back = json.dumps(trip.original.body).replace("-", "+").replace("_", "/")
    has_come_back = key_of(part).removeprefix("reasoning ") in sent_back
    where = f"the client sent its {what} back" if has_come_back else f"its {what} did not reach the client as it was"
    return broken(Invariant.HISTORY_INTACT, f"{detail}: {where}", cause="loses-reasoning")


def _as_failures(served: Entry, differences: Iterable[Difference]) -> Iterator[Failure]:
    return (broken(Invariant.HISTORY_INTACT, f"{served.backend} {what}", cause=cause) for what, cause in differences)
