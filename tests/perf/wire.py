"""A whole turn on a provider's body, against the `json.loads` that the router has already paid for it."""

import base64
import json
import random
from itertools import count

from harness.policy import Identity, MemoryStore, Policy, Proposal, Request, read_body
from tests.perf.figures import Figure, seconds_per_call
from tests.policy.wire.bodies import APIS, Exchange, conversation

_EXCHANGES = 100
_IDENTITY = Identity(session="s", conversation="c")
_OLD, _NEW = Proposal(model="small"), Proposal(model="large")


def _exchanges():
    """Tasks of four tool calls and an answer. Three turns in five think first, and two of the calls have a preamble."""
    chance, lines = random.Random(0), count(1)
    for number in range(_EXCHANGES):
        step = number % 5
        source = "".join(f'{next(lines)}\t    token = self.expect("name", at={line})\n' for line in range(number % 24))
        yield Exchange(
            signature=base64.b64encode(chance.randbytes(chance.randint(200, 400))).decode() if step % 2 == 0 else "",
            call_id=f"call_{chance.randbytes(12).hex()}" if step < 4 else "",
            thought="The failure points at the lexer, so I should read how it handles names.",
            says=("I'll read the lexer first.", "", "Now the parser.", "", "The parser accepts dotted names now.")[
                step
            ],
            command=f"sed -n {number},{number + 16}p src/parser/lexer.py",
            reply=source if step < 4 else "Good. Now make the same change for keyword arguments.",
        )


def _serve(policy, api, body, proposal):
    request = Request(identity=_IDENTITY, facts=read_body(api, body), candidates=("small", "large"))
    decision = policy.decide(request, proposal)
    return decision, policy.commit(decision)


class _RewoundStore(MemoryStore):
    """Pays for each write, but goes on showing one record, so that every timed turn has a new block to remember."""

    pinned = None

    def load(self, kind, key):
        stored = super().load(kind, key)
        return self.pinned or stored

    def update(self, kind, key, change):
        self.latest = super().update(kind, key, lambda stored: change(self.pinned or stored))
        return self.latest


def _compare(api):
    exchanges, store = list(_exchanges()), _RewoundStore()
    policy = Policy(store=store)
    for length in range(_EXCHANGES):
        _serve(policy, api, conversation(api, exchanges[:length]), _OLD if length < _EXCHANGES // 2 else _NEW)
    store.pinned = store.latest
    text = json.dumps(conversation(api, exchanges), separators=(",", ":"))
    body = json.loads(text)

    decision, result = _serve(policy, api, body, _NEW)
    assert (decision.rule, len(decision.foreign_reasoning), result) == ("best_score", 30, "committed")
    assert len(decision._ticket.new_blocks) == 1

    parse, turn = seconds_per_call(
        lambda: json.loads(text), lambda: _serve(policy, api, body, _NEW), calls=20, rounds=90
    )
    yield Figure(f"{api}: json.loads of {len(text) / 1000:.0f} KB", parse * 1e6, "us")
    yield Figure(f"{api}: read, decide, commit", turn * 1e6, "us")
    yield Figure(f"{api}: read, decide, commit / json.loads", turn / parse, limit=2)


def measure():
    for api in APIS:
        yield from _compare(api)
