"""What kills the mutants: each scenario of a corpus, and the first sessions of `simulate`.

A case is plain data, and imports the harness when it is played. So it meets whichever library is loaded by then.
"""

import uuid
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import redis

# A trial loads again only the modules that are there by then.
import harness.replay.fleet.session
import harness.simulate.plan  # noqa: F401
from harness.corpus.load import load_corpus
from harness.documents.builder import read_document
from harness.replay.players import player_for
from harness.simulate.sessions import Repertoire
from harness.targets import PolicyTarget

SEED, SESSIONS, SESSIONS_ON_A_STORE = 1, 12, 4


class Case(NamedTuple):
    name: str
    document: dict | None = None
    """A corpus file that has this scenario alone."""
    plan: dict | None = None
    store: str = ""
    """The name of its module, unless it is in memory."""
    address: str = ""

    @property
    def digest(self):
        return sha256(repr((self.name, self.document, self.plan, self.store)).encode()).hexdigest()[:16]

    @property
    def is_fleet(self):
        return bool(self.document) and "fleet" in self.document["scenarios"][0]

    def target(self):
        library = import_module("harness.policy")

        def make_policy(config, clock):
            store = None
            # Each gets its place from here, so that no mutant can choose another.
            if self.store == "redis":
                store = library.RedisStore(redis.from_url(self.address), prefix=uuid.uuid4().hex)
            elif self.store == "sqlite":
                store = library.SQLiteStore(Path(self.address, uuid.uuid4().hex))
            return library.Policy(config, store=store, clock=clock)

        return import_module("harness.targets").PolicyTarget(make_policy)

    def fails_on(self, target):
        steps = import_module("harness.replay.loop").replay(self._scenario(), target)
        return any(step.graded.failures for step in steps)

    def fleet_answers(self):
        """What each client got and each backend was sent, or None if a step fails. No tape holds overlapping calls."""
        scenario = self._scenario()
        replay = import_module("harness.replay.loop").Replay(scenario, self.target())
        if any(replay.play(step).graded.failures for step in scenario.steps):
            return None
        return [
            (
                call.step.id,
                call.status,
                call.rule,
                call.answer,
                [(one.backend, one.body, one.edits) for one in call.sends],
            )
            for call in replay._fleet._journal
        ]

    def _scenario(self):
        if self.plan:
            return import_module("harness.simulate.plan").scenario_of(self.plan)
        contents, flaws = import_module("harness.corpus.document").read_contents(self.document, draft=True)
        assert not flaws
        return next(scenario for scenario in contents.scenarios if scenario.id == self.name)


def written(corpus):
    for file in load_corpus(corpus).files:
        document = read_document(file.text).value
        for scenario in file.scenarios:
            yield Case(scenario.id, document=document | {"scenarios": [document["scenarios"][scenario.index]]})


def simulated():
    repertoire = Repertoire.of(player_for(PolicyTarget(), is_ours=True))
    return [Case(f"session {number + 1}", plan=repertoire.session(SEED, number).plan) for number in range(SESSIONS)]


def on_stores(sessions, **addresses):
    """The first sessions, and the scenarios that only a store which remembers can pass."""
    few = [*sessions[:SESSIONS_ON_A_STORE], *written(Path("corpus/minimum-turns.yaml"))]
    return [case._replace(store=store, address=address) for store, address in addresses.items() for case in few]
