"""A scripted history only grows. Reading all of it on every turn would make a long scenario quadratic."""

from harness.policy import Facts, Message
from harness.policy.wire import neutral
from harness.policy.wire.fold import Fold
from harness.targets.events import Speaker, Turn, speaker


class Histories:
    def __init__(self) -> None:
        self._read: dict[Speaker, tuple[tuple[Message, ...], Fold]] = {}

    def facts(self, turn: Turn) -> Facts:
        """This equals `turn.facts()`, but reads only the messages that are new."""
        if turn.request:
            return turn.facts()
        who = speaker(turn.identity)
        known, fold = self._read.pop(who, ((), None))
        if fold is None or turn.messages[: len(known)] != known:
            known = ()
            fold = Fold(neutral=True)
        fold.feed(neutral.read(turn.messages[len(known) :], len(known)))
        self._read[who] = turn.messages, fold
        return fold.facts()
