"""Identity, reading, deciding, preparing, committing and recording, against the `json.loads` of the body."""

import json
import time
from statistics import mean, median

from harness.policy import Policy, Proposal, Request, prepare, read_body, read_identity
from tests.perf.conversations import Conversation
from tests.perf.figures import Figure, median_ratio
from tests.policy.wire.bodies import ANTHROPIC, APIS, GEMINI, response

_CONVERSATIONS = 50
_ROUNDS = 100
_PASSES = 11


def _serve(policy, conversation, body, answers, model="large"):
    """Returns the body to send."""
    api = conversation.api
    identity = read_identity(api, conversation.headers, body)
    request = Request(identity=identity, facts=read_body(api, body), candidates=("small", "large"))
    decision = policy.decide(request, Proposal(model=model))
    outgoing = prepare(api, body, decision)
    result = policy.commit(decision)
    assert result == "committed"
    for answer in answers:
        warnings = policy.record_response(decision, api, answer)
        assert not warnings
    return outgoing


def conversation_on(policy):
    """Plays one conversation, with a switch half-way, and returns its number of turns."""
    conversation = Conversation(ANTHROPIC, "played", _ROUNDS)
    for length, exchange in enumerate(conversation.history):
        body = conversation.request(conversation.history[:length])
        model = "small" if length < _ROUNDS // 2 else "large"
        _serve(policy, conversation, body, [response(ANTHROPIC, exchange)], model)
    return _ROUNDS


def _one_pass(policy, conversations):
    """Each takes a new turn. Returns the means of a body's size, and of the seconds to parse it and to serve it."""
    sizes = []
    parses = []
    turns = []
    for conversation in conversations:
        text = json.dumps(conversation.request(conversation.history), separators=(",", ":"))
        answer = response(conversation.api, conversation.grow())
        began = time.process_time()
        body = json.loads(text)
        parsed = time.process_time()
        outgoing = _serve(policy, conversation, body, [answer])
        served = time.process_time()
        is_unedited = outgoing == body
        assert is_unedited, "the history's issuer was not found"
        sizes.append(len(text))
        parses.append(parsed - began)
        turns.append(served - parsed)
        # Otherwise freeing them would count as part of the next parse.
        del body, outgoing
    return mean(sizes), mean(parses), mean(turns)


def measure():
    for api in (*APIS, GEMINI):
        policy = Policy()
        conversations = [Conversation(api, number, _ROUNDS - _PASSES // 2) for number in range(_CONVERSATIONS)]
        for conversation in conversations:
            # The first turn issues the whole history, which is far cheaper than playing it.
            answers = [response(api, exchange) for exchange in conversation.history]
            _serve(policy, conversation, conversation.request([]), answers)
        _one_pass(policy, conversations)
        sizes, parses, turns = zip(*[_one_pass(policy, conversations) for _ in range(_PASSES)], strict=True)
        yield Figure(f"{api}: json.loads of {mean(sizes) / 1000:.0f} KB", median(parses) * 1e6, "us")
        yield Figure(f"{api}: a whole turn", median(turns) * 1e6, "us")
        yield Figure(f"{api}: a whole turn / json.loads", median_ratio(turns, parses))
