"""What a router has had the chance to know. A restart, an outage of its store or a day's pause makes it forget."""

import math

from harness.policy import Config
from harness.providers.emulator import Entry, Providers
from harness.providers.issued import key_of
from harness.providers.parts import Part, of_kind
from harness.replay.live.judge.trip import RoundTrip
from harness.replay.terms import LIFETIME_SECONDS


class RouterMemory:
    def __init__(self, providers: Providers, config: Config) -> None:
        self._providers = providers
        self._tuning = config.tuning
        self._last_used: dict[str, float] = {}
        self.has_seen_a_refusal = False
        self.known_unreadable: set[str] = set()
        """The rekeyed reasoning that a router has seen refused."""
        self.known_refused: set[tuple[str, str]] = set()
        """Forgotten state that a router has removed because a boundary refused it."""

    def forget(self) -> None:
        self._last_used.clear()
        self.known_unreadable.clear()
        self.known_refused.clear()

    def note(self, trip: RoundTrip) -> None:
        refused = [entry for entry in trip.attempts if entry.refusal]
        self.has_seen_a_refusal |= bool(refused)
        if not (served := trip.served) or trip.step.store_down:
            return
        # A backend that takes a file shows whose it is, but one that drops it in silence does not.
        shown = () if of_kind(served.lost, "file") else of_kind(trip.story.parts, "file")
        parts = [*shown, *(part for part in trip.story.parts if not self.is_forgotten(part, trip))]
        for entry in refused:
            kept = set(map(key_of, served.history))
            self.known_unreadable |= {key_of(part) for part in parts if self.is_unreadable(part)}
            self.known_refused |= {(home, key) for home, key in self.forgotten_state(entry, trip) if key not in kept}
        self._last_used |= dict.fromkeys(map(key_of, (*parts, *served.reply)), trip.time)

    def boundary(self, backend: str) -> str:
        return self._providers.context(backend).boundary

    def is_forgotten(self, part: Part, trip: RoundTrip) -> bool:
        return trip.step.store_down or trip.time - self._last_used.get(key_of(part), -math.inf) > LIFETIME_SECONDS

    def is_unreadable(self, part: Part) -> bool:
        issue = self._providers.issued.find(part)
        return issue is not None and not issue.boundary

    def holding(self, parts: list[Part]) -> list[Part]:
        """The signed reasoning among the parts, if the router is set to stay with it."""
        holds = self._tuning.reasoning_state == "hold"
        return [part for part in of_kind(parts, "reasoning") if part.token] if holds else []

    def must_guess(self, trip: RoundTrip) -> bool:
        """Whether a router has been made to forget whose the request is, and may still serve it."""
        return self._tuning.unknown_owner != "reject" and self.has_forgotten_ties(trip)

    def has_forgotten_ties(self, trip: RoundTrip) -> bool:
        story = trip.story
        binding = story.last_answer.parts if trip.step.stored else story.open_calls
        old_files = of_kind((part for passage in story.passages[:-1] for part in passage.parts), "file")
        return any(self.is_forgotten(part, trip) for part in (*binding, *old_files, *self.holding(story.parts)))

    def forgotten_state(self, entry: Entry, trip: RoundTrip) -> set[tuple[str, str]]:
        """The foreign state that arrived after the router forgot its issuer, as pairs of receiving boundary and key."""
        boundary = self.boundary(entry.backend)
        arrived = set(map(key_of, entry.history))
        return {
            (boundary, key_of(part))
            for part in of_kind(trip.story.parts, "reasoning", "item")
            if key_of(part) in arrived and self.boundary(part.issuer) != boundary and self.is_forgotten(part, trip)
        }
