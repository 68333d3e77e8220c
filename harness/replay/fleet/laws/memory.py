"""What a router knows of who gave an answer, through outages of its store, restarts and new names."""

from typing import Literal

from harness.corpus.steps.fleet import Fleet
from harness.policy import Config
from harness.replay.fleet.journal import ClientCall
from harness.replay.live.agent import Passage

_SETTLING_SECONDS = 1.5
"""After an outage, replicas write what it held up, and wait for each other to do so."""
_LIFETIME_SECONDS = 24 * 60 * 60

Knowledge = Literal["sure", "hidden", "unsure", "none"]
"""Knowledge is `hidden` while the store fails, and `none` for an answer that the router never saw."""


class Memory:
    def __init__(self, fleet: Fleet, config: Config, journal: list[ClientCall]) -> None:
        self._fleet = fleet
        self._config = config
        self._by_answer = {id(call.answer): call for call in journal if call.answer is not None}

    def store_works(self, since: float, until: float) -> bool:
        return not any(
            outage.at <= until and since <= outage.at + outage.seconds + _SETTLING_SECONDS
            for outage in self._fleet.store_outages
        )

    def source(self, answer: Passage) -> ClientCall | None:
        """The request that got the answer, or None if the client asked the backend directly."""
        return self._by_answer.get(id(answer.whole))

    def of(self, answer: Passage, call: ClientCall) -> Knowledge:
        """What the replica that has this request knows of the boundary which gave that answer."""
        source = self.source(answer)
        if source is None:
            # A backend that takes state shows whose it is, so a router may have learnt it since.
            return "unsure" if self._has_passed_through(answer, call) else "none"
        is_renamed = self.is_renamed(answer, call) and not self._config.model(answer.backend).boundary
        if is_renamed or source.tenant != call.tenant or call.began - source.began > _LIFETIME_SECONDS:
            return "unsure"
        is_written = self.store_works(source.began, source.ended)
        if not is_written and any(source.began <= restart.at <= call.began for restart in self._fleet.restarts):
            return "unsure"
        current = [one for one in self._fleet.store_outages if one.at <= call.began < one.at + one.seconds]
        if any(outage.fails == "all" or not is_written for outage in current):
            return "hidden"
        return "sure" if is_written or self.store_works(call.began, call.began) else "unsure"

    def is_renamed(self, answer: Passage, call: ClientCall) -> bool:
        """Whether the answer's backend has had another name in any of the conversation's requests since."""
        source = self.source(answer)
        earlier = call.before
        while earlier and source and earlier.began >= source.began:
            if earlier.names[answer.backend] != call.names[answer.backend]:
                return True
            earlier = earlier.before
        return False

    def _has_passed_through(self, answer: Passage, call: ClientCall) -> bool:
        earlier = call.before
        while earlier and any(passage is answer for passage in earlier.story.passages):
            if any(send.has_output or send.is_refused or not send.is_over for send in earlier.sends):
                return True
            earlier = earlier.before
        return False
