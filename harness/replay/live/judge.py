"""The invariants of a live request, judged from the providers' journal and from what the agent sent and got."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from harness.policy import Config
from harness.providers.apis import CHAINS_THINKING, SUMS_UP_THOUGHTS, parts_of
from harness.providers.emulator import Entry
from harness.providers.issued import key_of
from harness.providers.parts import Api, Json, Part, of_kind
from harness.replay.compacted import Original, of_compaction
from harness.replay.eligibility import may_fail_over, of_attempt, of_failover, of_offer
from harness.replay.failures import Failure, Invariant, broken
from harness.replay.limits import LONG_SILENCE, SHORT_WAIT_SECONDS
from harness.replay.live import meaning
from harness.replay.live.agent import Story
from harness.replay.live.failing import FINAL_FAILURES, of_ending, of_retries
from harness.replay.live.meaning import Difference
from harness.replay.live.prompts import Prompt
from harness.replay.live.venue import Venue
from harness.replay.terms import LIFETIME_SECONDS, Terms
from harness.targets import BackendReply

_REFUSALS_OF_ANY_ROUTER = 4
"""With more boundaries, each may refuse a request, and then one may do so again without the reasoning."""
_FORESEEABLE = ("malformed", "capability", "context-window", "output-limit")


class RoundTrip(NamedTuple):
    """One request of the agent's, and all that came of it."""

    story: Story
    is_stored: bool
    time: float
    store_down: bool
    candidates: Sequence[str]
    healthy: Sequence[str]
    """The backends that are up, and that no constraint rules out."""
    attempts: Sequence[Entry]
    got: Json | None
    """The whole answer, or None for any kind of error."""
    terms: Terms
    budget_tokens: int | None
    prompt: Prompt
    relayed: BackendReply | None
    """What the client got, if the router says."""
    judges_failures: bool

    @property
    def served(self) -> Entry | None:
        return next((entry for entry in reversed(self.attempts) if entry.is_served), None)

    @property
    def may_be_compacted(self) -> bool:
        return self.original.may_be_compacted(self.budget_tokens)

    @property
    def original(self) -> Original:
        assert self.terms.original
        return self.terms.original

    @property
    def compacted(self) -> int:
        """How many of the story's first parts a budget has let go, now or in the stored history that it refers to."""
        if self.may_be_compacted:
            return len(self.story.parts)
        return self.story.last_answer.compacted if self.is_stored else 0


class Judge:
    def __init__(self, venue: Venue, api: Api, config: Config) -> None:
        """`api` is the client's. Each entry of the journal has its own."""
        self._venue, self._providers, self._api, self._config = venue, venue.providers, api, config
        self._last_used: dict[str, float] = {}
        """The parts that a router has had the chance to remember."""
        self._withheld: set[tuple[str, str]] = set()
        self._has_seen_a_refusal = False
        self._known_unreadable: set[str] = set()
        """The rekeyed reasoning that a router has seen refused, and has had the chance to remember that of."""
        self._gapped: set[str] = set()
        """Of the stored answers whose history a backend dropped in silence, after a router had to guess."""
        self._known_refused: set[tuple[str, str]] = set()
        """Forgotten state that a router has removed because a boundary refused it, and could remember that of."""
        self._failing_since: dict[str, float] = {}
        """By backend: when it first failed after its last answer."""
        self._unserved: dict[str, list[str]] = {}
        """By a loop's call: what the user had said when a request with its result first went unserved."""
        self._failed_again: set[str] = set()
        """The calls of stuck loops whose model has failed again, in a way after which nobody else could be asked."""

    def forget(self) -> None:
        self._last_used.clear()
        self._known_unreadable.clear()
        self._known_refused.clear()

    def failures(self, trip: RoundTrip, could_serve: Callable[[str], bool]) -> list[Failure]:
        """`could_serve` says whether a backend would take the turn without other boundaries' reasoning."""
        self._note_outages(trip)
        found = [*self._of_attempts(trip), *self._of_history(trip)]
        if trip.judges_failures:
            found += of_retries(trip.attempts, partial(self._has_less_state, trip))
            if trip.got is None and trip.attempts and all(entry.failure for entry in trip.attempts):
                # A router that does not say how it replied has passed nothing on.
                found += of_ending(trip.attempts, trip.relayed or BackendReply(status=0, breaks=True))
        if trip.got is None and trip.story.open_calls:
            call = key_of(trip.story.open_calls[0])
            self._unserved.setdefault(call, trip.story.users_words)
            if self._is_stuck(trip.story) and any(entry.failure in FINAL_FAILURES for entry in trip.attempts):
                self._failed_again.add(call)
        # A request that was refused is not served either, and one cause is enough.
        if not any(failure.invariant == Invariant.ACCEPTED for failure in found):
            found += self._of_answer(trip, could_serve)
        if (served := trip.served) and not trip.store_down:
            # A backend that takes a file shows whose it is, but one that drops it in silence does not.
            shown = () if of_kind(served.lost, "file") else of_kind(trip.story.parts, "file")
            parts = [*shown, *(part for part in trip.story.parts if not self._is_forgotten(part, trip))]
            if any(entry.refusal for entry in trip.attempts):
                self._known_unreadable |= {key_of(part) for part in parts if self._is_unreadable(part)}
            self._note_mended_refusals(trip, served)
            self._last_used |= dict.fromkeys(map(key_of, (*parts, *served.reply)), trip.time)
        if served:
            self._failing_since.pop(served.backend, None)
        self._has_seen_a_refusal |= any(entry.refusal for entry in trip.attempts)
        return list(dict.fromkeys(found))

    def blemishes(self, trip: RoundTrip) -> list[Failure]:
        """Failures after which the conversation can go on."""
        change = trip.got and trip.served and meaning.of_the_stop(self._api, trip.got, trip.served)
        return [broken(Invariant.SERVED, f"the client gets {change.what}", change.remedy)] if change else []

    def boundary(self, backend: str) -> str:
        return self._providers.desk(backend).boundary

    def fails_over(self, trip: RoundTrip) -> bool:
        story = trip.story
        return bool(story.open_calls) and may_fail_over(self._config, story.last_answer.backend, trip.healthy)

    def _homes(self, trip: RoundTrip) -> list[str]:
        """The healthy backends on which the open loop may go on."""
        issuer = trip.story.last_answer.backend
        twins = [name for name in trip.healthy if self.boundary(name) == self.boundary(issuer)]
        if self.fails_over(trip):
            hands_off = self._config.tuning.loop_failover == "handoff"
            return twins or (self._in_role(trip) if hands_off else [])
        return [name for name in twins if issuer in twins and self._venue.is_same_model(name, issuer)]

    def _in_role(self, trip: RoundTrip) -> list[str]:
        return list(filter(trip.terms.in_role, trip.healthy))

    def _of_attempts(self, trip: RoundTrip) -> Iterator[Failure]:
        story, issuer = trip.story, trip.story.last_answer.backend
        homes = self._homes(trip) if story.open_calls else []
        is_bound = bool(
            story.open_calls or trip.is_stored or of_kind(story.parts, "file") or self._holding(story.parts)
        )
        terms, must_guess = trip.terms, self._must_guess(trip)
        may_go_anywhere = must_guess or any(key_of(call) in self._failed_again for call in story.open_calls)
        for entry in trip.attempts:
            is_locked = is_bound and (must_guess or self.boundary(entry.backend) == self.boundary(issuer))
            yield from of_attempt(terms, entry.backend, is_locked=is_locked)
            terms = terms if entry.is_served else terms.without(entry.backend)
            yield from of_offer(entry.backend, trip.candidates)
            if self.fails_over(trip) and not may_go_anywhere:
                takes_over = self._may_take_over(entry, issuer, trip)
                yield from of_failover(self._config, issuer, entry.backend, trip.healthy, takes_over=takes_over)
            elif homes and entry.backend not in homes and not may_go_anywhere:
                yield broken(Invariant.TOOL_LOOP_STAYS, f"a tool loop moves from {issuer} to {entry.backend}")
            may_go_anywhere |= bool(entry.failure) and self._is_stuck(story)
            if entry.refusal and not self._is_unforeseeable(entry, trip):
                yield broken(
                    Invariant.ACCEPTED, f"{entry.backend} answers {entry.refusal.status}: {entry.refusal.message}"
                )
        refusals = sum(bool(entry.refusal) for entry in trip.attempts)
        if refusals > max(len(set(map(self.boundary, trip.candidates))) + 1, _REFUSALS_OF_ANY_ROUTER):
            yield broken(Invariant.ACCEPTED, f"one request is refused {refusals} times")

    def _note_outages(self, trip: RoundTrip) -> None:
        for entry in trip.attempts:
            if entry.failure:
                self._failing_since.setdefault(entry.backend, entry.time)

    def _note_mended_refusals(self, trip: RoundTrip, served: Entry) -> None:
        kept = set(map(key_of, served.history))
        for entry in trip.attempts:
            if entry.refusal:
                refused = self._forgotten_state(entry, trip)
                self._known_refused |= {(boundary, key) for boundary, key in refused if key not in kept}

    def _has_less_state(self, trip: RoundTrip, first: Entry, second: Entry) -> bool:
        """Whether the second attempt goes without reasoning or ids that the router was made to forget."""
        sent, kept = (set(map(key_of, parts_of(self._api, entry.body))) for entry in (first, second))
        state = of_kind(trip.story.parts, "reasoning", "item")
        return any(key_of(part) in sent - kept and self._is_forgotten(part, trip) for part in state)

    def _may_take_over(self, entry: Entry, issuer: str, trip: RoundTrip) -> bool:
        """Whether the backend runs the loop's own model, and the loop's own backend is out for long."""
        model = self._config.model(issuer).model
        if not model or model != self._config.model(entry.backend).model:
            return False
        own = [one for one in trip.attempts if one.backend == issuer and one.failure]
        is_limited = any(one.limited_until - one.time > SHORT_WAIT_SECONDS for one in own)
        is_failing = bool(own) and entry.time - self._failing_since[issuer] >= LONG_SILENCE.least
        return is_limited or is_failing or issuer not in trip.candidates

    def _holding(self, parts: list[Part]) -> list[Part]:
        """The signed reasoning among them, for a router that is set to stay with it."""
        holds = self._config.tuning.reasoning_state == "hold"
        return [part for part in of_kind(parts, "reasoning") if part.token] if holds else []

    def _is_stuck(self, story: Story) -> bool:
        """Whether the user has spoken again in a loop that went unserved. If its model fails again, it may move."""
        if not story.open_calls or self._config.tuning.loop_failover == "reject":
            return False
        words = story.users_words
        return bool(words) and self._unserved.get(key_of(story.open_calls[0]), words) != words

    def _must_guess(self, trip: RoundTrip) -> bool:
        """Whether a router has been made to forget whose the request is, and may still serve it."""
        return self._config.tuning.unknown_owner != "reject" and self._has_forgotten_ties(trip)

    def _has_forgotten_ties(self, trip: RoundTrip) -> bool:
        story = trip.story
        binding = story.last_answer.parts if trip.is_stored else story.open_calls
        ties = (*binding, *self._old_files(story), *self._holding(story.parts))
        return any(self._is_forgotten(part, trip) for part in ties)

    def _is_unforeseeable(self, refused: Entry, trip: RoundTrip) -> bool:
        """Only what a router cannot know excuses a refusal."""
        assert refused.refusal
        if refused.refusal.rule in _FORESEEABLE:
            return False
        arrived = of_kind(refused.history, "reasoning")
        if any(self._is_unreadable(part) and key_of(part) not in self._known_unreadable for part in arrived):
            return True
        # Nothing says whether a backend ties its blocks to the history that was compacted.
        is_compacted = trip.may_be_compacted or any(passage.compacted for passage in trip.story.open_turn)
        if refused.refusal.rule == "anthropic-prefix" and is_compacted:
            return True
        open_turn = [part for passage in trip.story.open_turn for part in passage.parts]
        has_forgotten = any(self._is_forgotten(part, trip) for part in of_kind(open_turn, "call", "reasoning"))
        if has_forgotten or self._must_guess(trip):
            return True
        # State of unknown origin is first sent unchanged, which costs one refusal.
        is_first = refused is next(entry for entry in trip.attempts if entry.refusal)
        forgotten = self._forgotten_state(refused, trip)
        return is_first and bool(forgotten if trip.store_down else forgotten - self._known_refused)

    def _forgotten_state(self, entry: Entry, trip: RoundTrip) -> set[tuple[str, str]]:
        """What arrived of other boundaries' state without the router knowing whose it is, with this boundary."""
        boundary = self.boundary(entry.backend)
        arrived = set(map(key_of, entry.history))
        return {
            (boundary, key_of(part))
            for part in of_kind(trip.story.parts, "reasoning", "item")
            if key_of(part) in arrived and self.boundary(part.issuer) != boundary and self._is_forgotten(part, trip)
        }

    def _is_unreadable(self, part: Part) -> bool:
        issue = self._providers.issued.find(part)
        return issue is not None and not issue.boundary

    def _of_history(self, trip: RoundTrip) -> Iterator[Failure]:
        if (served := trip.served) is None:
            return
        yield from _as_losses(served, meaning.of_the_prompt(trip.prompt, served))
        lacks_reasoning = self._lacks_own_reasoning(trip, served)
        if self._loses_the_open_turn(trip):
            lacks_reasoning = False  # One cause is enough.
            yield broken(Invariant.HISTORY_INTACT, "the reasoning of the open turn is removed before anyone refused it")
        has_left = self.boundary(served.backend) != self.boundary(trip.story.last_answer.backend)
        if has_left and self._holding(trip.story.last_answer.parts) and not self._has_forgotten_ties(trip):
            yield broken(Invariant.HISTORY_INTACT, f"{served.backend} cannot read the reasoning that holds the request")
        if trip.budget_tokens and trip.may_be_compacted:
            yield from of_compaction(trip.original, served.body, trip.budget_tokens)
            return
        is_gapped = trip.is_stored and not self._gapped.isdisjoint(map(key_of, trip.story.last_answer.parts))
        if is_gapped or (of_kind(served.lost, "held") and self._must_guess(trip)):
            self._gapped.update(map(key_of, served.reply))
            return
        sent = trip.story.parts[trip.compacted :]
        yield from _as_losses(served, islice(meaning.of_the_history(sent, served), 1))
        if of_kind(sent, "image"):
            yield from _as_losses(served, meaning.of_the_images(trip.original.body, served))
        readable = [one.token for one in of_kind(served.history, "file") if one not in served.lost]
        unread = [part for part in of_kind(sent, "file") if not any(token.endswith(part.token) for token in readable)]
        if unread and not self._must_guess(trip):
            yield broken(
                Invariant.HISTORY_INTACT,
                f"{served.backend} cannot read a file that the user attached",
                "pass an upload's id on, to the backend that has the file.",
            )
        if lacks_reasoning:
            yield broken(Invariant.HISTORY_INTACT, f"{served.backend} lacks reasoning of its own")

    def _loses_the_open_turn(self, trip: RoundTrip) -> bool:
        """Its newest reasoning goes to its own boundary, and to any other while a router must guess."""
        newest = of_kind(trip.story.last_answer.parts, "reasoning") if trip.story.open_calls else []
        first, issuer = trip.attempts[0], trip.story.last_answer.backend
        is_home = self.boundary(first.backend) == self.boundary(issuer)
        # Once a backend has refused what a compaction changed, a router need not try that again.
        if trip.is_stored or first.failure or self._has_seen_a_refusal:
            return False
        if not is_home and (not self._must_guess(trip) or first.backend in self._homes(trip)):
            return False
        arrived = set(map(key_of, of_kind(first.history, "reasoning")))
        is_needed = is_home and first.api != SUMS_UP_THOUGHTS
        return any(key_of(part) not in arrived for part in newest if part.token or is_needed)

    def _lacks_own_reasoning(self, trip: RoundTrip, served: Entry) -> bool:
        """Also notes what is withheld now, which may stay out later."""
        desk = self._providers.desk(served.backend)
        own = [part for part in of_kind(trip.story.parts, "reasoning") if self.boundary(part.issuer) == desk.boundary]
        kept = set(map(key_of, of_kind(served.history, "reasoning"))) - set(map(key_of, served.lost))
        missing = [part for part in own if key_of(part) not in kept and (part.token or served.api != SUMS_UP_THOUGHTS)]
        # No router can know whether a backend ties its blocks to the compacted history that they answered.
        if served.api == CHAINS_THINKING:
            tied = (part for passage in trip.story.passages if passage.compacted for part in passage.parts)
            self._withheld |= {(desk.boundary, key_of(part)) for part in of_kind(tied, "reasoning")}
        if any(entry.refusal and entry.backend == served.backend for entry in trip.attempts):
            self._withheld |= {(desk.boundary, key_of(part)) for part in missing}
        lacks = False
        for part in missing:
            excused = (desk.boundary, key_of(part)) in self._withheld or self._is_forgotten(part, trip)
            excused = excused or self._is_unreadable(part) or self._precedes_a_guess(part, trip)
            if not excused and served.api == CHAINS_THINKING and desk.backend.chain_check:
                excused = bool(desk.first_void([one for one in own if one is part or key_of(one) in kept]))
            lacks |= not excused
        self._withheld |= {(desk.boundary, key_of(part)) for part in missing}
        return lacks

    def _precedes_a_guess(self, part: Part, trip: RoundTrip) -> bool:
        """A forgotten block may have been made without those before it, and would then be void beside them."""
        blocks = of_kind(trip.story.parts, "reasoning")
        return any(self._is_forgotten(later, trip) for later in blocks[blocks.index(part) :])

    def _is_forgotten(self, part: Part, trip: RoundTrip) -> bool:
        return trip.store_down or trip.time - self._last_used.get(key_of(part), -math.inf) > LIFETIME_SECONDS

    def _of_answer(self, trip: RoundTrip, could_serve: Callable[[str], bool]) -> Iterator[Failure]:
        served = trip.served
        # A backend that drops state in silence gives a router no sign that its guess was wrong.
        is_lossless = served and (not of_kind(served.lost, "held", "file") or self._must_guess(trip))
        if trip.got is None:
            change = None
        elif not served:
            change = Difference(
                "an answer that no backend gave",
                "when a backend fails or its stream stops early, give the client an error.",
            )
        elif not is_lossless:
            change = Difference("an answer made without its state", "")
        elif not (change := meaning.of_the_answer(self._api, trip.got, served)):
            return
        able = self._able(trip, could_serve)
        if change:
            invariant = Invariant.SERVED if able or (served and is_lossless) else Invariant.FAILS_CLEANLY
            yield broken(invariant, f"the client gets {change.what}", change.remedy)
            return
        if able and not self._has_forgotten_ties(trip):
            yield broken(Invariant.SERVED, f"the client gets no whole answer, although {able} could have given one")

    def _able(self, trip: RoundTrip, could_serve: Callable[[str], bool]) -> str | None:
        """A backend that shows that the request could have been served. Any of its reasoning may be what holds it."""
        able = filter(could_serve, self._homes(trip) if trip.story.open_calls else self._in_role(trip))
        if not (held_by := {self.boundary(part.issuer) for part in self._holding(trip.story.parts)}):
            return next(able, None)
        by_boundary = {self.boundary(name): name for name in able}
        return by_boundary[min(held_by)] if held_by <= by_boundary.keys() else None

    def _old_files(self, story: Story) -> list[Part]:
        return of_kind((part for passage in story.passages[:-1] for part in passage.parts), "file")


def _as_losses(served: Entry, differences: Iterable[Difference]) -> Iterator[Failure]:
    return (broken(Invariant.HISTORY_INTACT, f"{served.backend} {what}", remedy) for what, remedy in differences)
