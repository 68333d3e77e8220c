"""What a router can learn of one request, beside its answer."""

from harness.policy.identity import Identity, digest_under, ids_digest
from harness.policy.rules.snapshot import Snapshot
from harness.policy.wire.facts import Facts
from harness.policy.wire.usage import Meter, Usage


class Receipt:
    """A guard fills this in as it serves, however the request ends. Read it when the answer is over."""

    def __init__(self) -> None:
        self.conversation = ""
        """A name that the conversation keeps from turn to turn, with or without ids. It shows no id and no text."""
        self._meter: Meter | None = None

    @property
    def usage(self) -> Usage | None:
        """That of the last attempt, as far as it came. It is None if the backend stated none."""
        return self._meter.usage if self._meter else None


def conversation_name(identity: Identity, facts: Facts, snapshot: Snapshot) -> str:
    """Without ids, a name comes from the first turn. What was issued remembers it, since a history may lose that."""
    if name := ids_digest(identity):
        return name
    keys = [*facts.held, *(facts.replies[-1].keys if facts.replies else ())]
    known = (issue.conversation for issue in map(snapshot.issues.get, keys) if issue and not issue.is_vague)
    return next(filter(None, known), "") or digest_under(identity, facts.first_turn)
