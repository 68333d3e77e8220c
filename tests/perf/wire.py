"""Identity, reading, deciding, preparing, committing and recording, against the `json.loads` of the body."""

import base64
import json
import random
from itertools import chain, count

from harness.policy import Config, MemoryStore, Policy, Proposal, Request, Tuning, prepare, read_body, read_identity
from harness.policy.memory.record import Record
from tests.perf.figures import Figure, seconds_per_call
from tests.policy.wire.bodies import APIS, GEMINI, Exchange, conversation, response

_EXCHANGES = 100
_HEADERS = {"Content-Type": "application/json", "Session-Id": "s", "Thread-Id": "c"}
_OLD, _NEW = Proposal(model="small"), Proposal(model="large")


def exchanges():
    """Tasks of four tool calls and an answer. Three turns in five think first, and two of the calls have a preamble."""
    chance, lines = random.Random(0), count(1)
    for number in range(_EXCHANGES + 1):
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


class _RewoundStore(MemoryStore):
    """Pays for each write, but goes on showing one record, so that every timed turn has a new block to remember."""

    pinned = None

    def load(self, kind, key):
        stored = super().load(kind, key)
        return self.pinned or stored

    def update(self, kind, key, change):
        if kind is not Record:
            return super().update(kind, key, change)
        self.latest = super().update(kind, key, lambda stored: change(self.pinned or stored))
        return self.latest


def _serve(policy, api, body, proposal, response):
    identity = read_identity(api, _HEADERS, body)
    decision = policy.decide(
        Request(identity=identity, facts=read_body(api, body), candidates=("small", "large")), proposal
    )
    outgoing = prepare(api, body, decision)
    return decision, outgoing, policy.commit(decision), policy.record_response(decision, api, response)


def conversation_on(policy, api=APIS[2]):
    """Plays the conversation, with a switch half-way, and returns its number of turns."""
    *history, _ = exchanges()
    for length, exchange in enumerate(history):
        proposal = _OLD if length < _EXCHANGES // 2 else _NEW
        _serve(policy, api, conversation(api, history[:length]), proposal, response(api, exchange))
    return len(history)


def _yardstick_and_turn(api):
    *history, last = exchanges()
    store = _RewoundStore()
    policy = Policy(Config(tuning=Tuning(unknown_reasoning="strip")), store=store)
    conversation_on(policy, api)
    store.pinned = store.latest
    text = json.dumps(conversation(api, history), separators=(",", ":"))
    body, answer = json.loads(text), response(api, last)

    decision, outgoing, *results = _serve(policy, api, body, _NEW, answer)
    assert (decision.rule, len(decision.foreign_reasoning), results) == ("best_score", 30, ["committed", ()])
    assert len(read_body(api, outgoing).reasoning) == 30
    return len(text), lambda: json.loads(text), lambda: _serve(policy, api, body, _NEW, answer)


def measure():
    apis = (*APIS, GEMINI)
    sizes, parsers, turns = zip(*map(_yardstick_and_turn, apis), strict=True)
    # All in one series, so that each API's rounds are spread over more time than a busy spell lasts.
    seconds = iter(seconds_per_call(*chain(*zip(parsers, turns, strict=True)), calls=10, rounds=400))
    for api, size in zip(apis, sizes, strict=True):
        parse, turn = next(seconds), next(seconds)
        yield Figure(f"{api}: json.loads of {size / 1000:.0f} KB", parse * 1e6, "us")
        yield Figure(f"{api}: a whole turn", turn * 1e6, "us")
        yield Figure(f"{api}: a whole turn / json.loads", turn / parse, limit=3)
