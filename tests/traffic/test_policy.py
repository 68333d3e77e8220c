"""Each follow-up in the recordings is offered to another model, with ids and without."""

import copy
import json
from collections import Counter

import pytest

from harness.policy import Config, Identity, Policy, Proposal, Request, Tuning, prepare, read_body
from harness.providers.apis import parts_of, reply_parts
from harness.providers.issued import key_of
from harness.providers.parts import of_kind
from harness.replay.reading import read_turn
from harness.targets import Turn, WireRequest
from tests.traffic.recordings import CASSETTES, exchanges

OTHER = "other"
WHO = {"with ids": Identity(session="s", conversation="c"), "without ids": Identity()}


def strings(value):
    if isinstance(value, dict | list):
        return [text for inner in (value.values() if isinstance(value, dict) else value) for text in strings(inner)]
    return [value] if isinstance(value, str) else []


def canonical(text):
    return text.replace("-", "+").replace("_", "/").rstrip("=")


def sealed_values(exchange):
    """What only its issuer may be sent, by the emulators' reading."""
    parts = reply_parts(exchange.api, exchange.whole)
    return {canonical(part.token or part.text) for part in of_kind(parts, "reasoning", "item", "held")} - {""}


def follow_ups(cassette, identity, tuning):
    """Yields what happened to each, after checking it."""
    recorded = [exchange for exchange in exchanges(cassette) if exchange.status == 200]
    policy = Policy(Config(tuning=tuning))
    issued, callers, uploads = {}, {}, set()
    for number, exchange in enumerate(recorded):
        api, body, model = exchange.api, exchange.body, exchange.model
        original, request = copy.deepcopy(body), {"identity": identity, "facts": read_body(api, body)}
        sent = WireRequest(api=api, body=body)
        truth = read_turn(
            Turn(number=0, time=0, identity=identity, messages=(), request=sent, candidates=(), proposal="", scores={})
        )
        if number:
            models = list(dict.fromkeys([OTHER, *(one.model for one in recorded)]))
            decision = policy.decide(Request(**request, candidates=models), Proposal(model=OTHER))
            calls = [callers.get(call.id) or callers.get(key_of(call)) for call in of_kind(parts_of(api, body), "call")]
            outgoing = prepare(api, body, decision)
            if truth.tool_loop and any(calls[calls_before_loop(api, body) :]):
                assert decision.model == next(filter(None, reversed(calls))), number
                yield "loop"
            elif truth.held or uploads.intersection(truth.files):
                assert decision.model == recorded[number - 1].model, number
                yield "held"
            elif truth.tool_loop:
                yield "a loop that no recorded model began"
            else:
                assert decision.model == OTHER, number
                assert not parts_of(api, outgoing) or spoken(api, outgoing) == spoken(api, body)
                yield "moves"
            assert issuers_in(api, outgoing, issued) <= {decision.model}, number
        # The recording goes on as it really did, also where its client changed the model.
        decision = policy.decide(Request(**request, candidates=[model]), Proposal(model=model))
        if decision.rejected:
            decision = policy.decide(Request(**request, candidates=[model], mode="bypass"), Proposal(model=model))
        if issuers_in(api, body, issued) <= {model}:
            assert json.dumps(prepare(api, body, decision)) == json.dumps(original), number
        assert body == original
        assert [warning for warning in decision.warnings if "unknown type" in warning] == []
        policy.commit(decision)
        assert [
            warning for payload in exchange.payloads for warning in policy.record_response(decision, api, payload)
        ] == []
        issued |= dict.fromkeys(sealed_values(exchange), model)
        callers |= {call.id or key_of(call): model for call in of_kind(reply_parts(api, exchange.whole), "call")}
        uploads.update(truth.files)


def issuers_in(api, body, issued):
    """Any model can take a call's id, also where a client has made one of an item's."""
    call_ids = {call.id for call in of_kind(parts_of(api, body), "call")}
    return {issued[text] for text in map(canonical, set(strings(body)) - call_ids) if text in issued}


def calls_before_loop(api, body):
    parts = parts_of(api, body)
    calling = {part.message for part in of_kind(parts, "call")}
    answers = [place for place, part in enumerate(parts) if part.kind == "text" and part.message not in calling]
    return len(of_kind(parts[: max(answers, default=0)], "call"))


def spoken(api, body):
    return [(part.kind, part.text) for part in of_kind(parts_of(api, body), "user", "text", "call", "result")]


@pytest.mark.parametrize("who", WHO)
@pytest.mark.parametrize("unknown_reasoning", ["keep", "strip"])
def test_no_loop_moves_no_issued_value_leaks_and_a_plain_conversation_is_free(who, unknown_reasoning, capsys):
    outcomes = Counter()
    for cassette in CASSETTES:
        try:
            outcomes.update(follow_ups(cassette, WHO[who], Tuning(unknown_reasoning=unknown_reasoning)))
        except AssertionError as error:
            error.add_note(f"in {cassette.name}")
            raise
    with capsys.disabled():
        print(f"\n{who}, {unknown_reasoning}: {outcomes.total()} follow-ups: {dict(outcomes)}")
    assert all(outcomes[kind] for kind in ("loop", "held", "moves"))
