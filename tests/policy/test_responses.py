"""`record_response`: what it keeps, what it costs, and what it never does."""

import asyncio

import msgspec
import pytest

from harness.policy import AsyncPolicy, Identity, MemoryStore, Model, Proposal, StoreError, Tuning, prepare, read_body
from tests.policy.builders import DAY, SpyStore, new_policy, request
from tests.policy.wire.bodies import ANTHROPIC, APIS, CHAT, GEMINI, Exchange, assistant, body, conversation, response

every_api = pytest.mark.parametrize("api", [*APIS, GEMINI])
CALL = Exchange(signature="c2lnbmVk", call_id="call_abcdefghijk", thought="A private thought.")


def offer(policy, api, history, model, opening="Fix the parser.", **fields):
    facts = read_body(api, conversation(api, history, opening))
    return policy.decide(request(**{"facts": facts, "identity": Identity(), **fields}), Proposal(model=model))


def serve(policy, api, history, model, answer, **fields):
    decision = offer(policy, api, history, model, **fields)
    policy.commit(decision)
    return decision, policy.record_response(decision, api, response(api, answer))


class Counting(MemoryStore):
    trips = 0

    def __getattribute__(self, name):
        if name in ("load", "load_many", "update"):
            self.trips += 1
        return super().__getattribute__(name)


class Released:
    """Has only the calls of the first release."""

    def __init__(self):
        store = MemoryStore()
        self.load, self.update = store.load, store.update


@every_api
def test_a_loop_without_ids_stays_with_its_issuer_and_is_released(api, store):
    policy = new_policy(store=store)
    assert serve(policy, api, [], "small", CALL)[1] == ()
    assert offer(policy, api, [CALL], "large").model == "small"
    assert offer(policy, api, [CALL, Exchange()], "large").model == "large"


def test_a_store_of_the_released_protocol_still_works():
    policy = new_policy(store=Released())
    serve(policy, CHAT, [], "small", CALL)
    assert offer(policy, CHAT, [CALL], "large").model == "small"


@every_api
def test_the_store_gets_no_text_and_no_token(api):
    policy = new_policy(store=SpyStore())
    serve(policy, api, [], "small", CALL)
    written = msgspec.json.encode(policy.store.written).decode()
    assert "small" in written
    assert [text for text in (CALL.signature, CALL.call_id, CALL.thought) if text in written] == []


def test_an_entry_lasts_thirty_days_from_its_last_use():
    policy = new_policy()
    serve(policy, CHAT, [], "small", CALL)
    for _ in range(2):
        policy.clock.now += 30 * DAY
        decision = offer(policy, CHAT, [CALL], "large")
        assert decision.model == "small"
        policy.commit(decision)
    policy.clock.now += 31 * DAY
    decision = offer(policy, CHAT, [CALL], "large")
    assert decision.model == "large"
    assert "no recorded response issued its state" in decision.warnings[0]


def test_an_id_that_is_not_unique_is_told_apart_by_its_history_until_that_is_the_same():
    policy, call = new_policy(), Exchange(call_id="call_0")
    serve(policy, CHAT, [], "small", call, opening="One.")
    serve(policy, CHAT, [], "large", call, opening="Two.")
    assert [offer(policy, CHAT, [call], "medium", text).model for text in ("One.", "Two.")] == ["small", "large"]
    serve(policy, CHAT, [], "large", call, opening="One.")
    assert offer(policy, CHAT, [call], "medium", "One.").situation.issuers == ()


def test_a_decision_costs_the_same_trips_however_long_the_history():
    def trips(rounds):
        policy = new_policy(store=Counting())
        history = [Exchange(f"seal{number}", f"call_{number}_abcdefgh") for number in range(rounds)]
        offer(policy, CHAT, history, "small", identity=Identity(session="s", conversation="c"))
        return policy.store.trips

    assert trips(200) == trips(1) == 2


def test_an_event_without_state_costs_no_trip():
    policy = new_policy(store=Counting(), records_responses=True)
    decision = offer(policy, ANTHROPIC, [], "small")
    text = {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Hi"}}
    assert (policy.record_response(decision, ANTHROPIC, text), policy.store.trips) == ((), 0)
    policy.record_response(decision, ANTHROPIC, {**text, "delta": {"type": "signature_delta", "signature": "s"}})
    assert policy.store.trips == 1


@every_api
@pytest.mark.parametrize("payload", [None, 7, "text", [7], {"surprise": True}])
def test_a_strange_response_is_a_warning(api, payload, caplog):
    policy = new_policy()
    (warning,) = policy.record_response(offer(policy, api, [], "small"), api, payload)
    assert "was not all recorded" in warning
    assert warning in caplog.text


def test_a_failed_write_is_a_warning():
    class Full(MemoryStore):
        def update(self, *_):
            raise StoreError("out of memory")

    policy = new_policy(store=Full())
    assert "out of memory" in serve(policy, CHAT, [], "small", CALL)[1][0]


@pytest.mark.parametrize(("another_has_recorded", "model"), [(False, "small"), (True, "")])
def test_a_new_replica_learns_from_the_store_that_responses_are_recorded(another_has_recorded, model):
    store, strict = MemoryStore(), Tuning(unknown_owner="reject")
    old = new_policy(store=store, tuning=strict)
    if another_has_recorded:
        serve(old, CHAT, [], "large", Exchange(), opening="Another conversation.")
    old.commit(offer(old, CHAT, [], "small", identity=Identity(session="s", conversation="c")))
    new = new_policy(store=store, tuning=strict)
    assert offer(new, CHAT, [CALL], "large", identity=Identity(session="s", conversation="c")).model == model


def test_the_asyncio_twin_records():
    policy = new_policy()
    asyncio.run(AsyncPolicy(policy).record_response(offer(policy, CHAT, [], "small"), CHAT, response(CHAT, CALL)))
    assert offer(policy, CHAT, [CALL], "large").model == "small"


def test_a_block_never_returns_beside_one_that_was_made_without_it():
    policy = new_policy(tuning=Tuning(unknown_reasoning="strip"))
    first, second = Exchange("Zmlyc3Qx"), Exchange("c2Vjb25k")
    serve(policy, ANTHROPIC, [], "small", first)
    assert offer(policy, ANTHROPIC, [first], "small").foreign_reasoning == ()
    serve(policy, ANTHROPIC, [Exchange()], "small", second)
    (void,) = offer(policy, ANTHROPIC, [first, second], "small").foreign_reasoning
    assert void.path == ("messages", 1, "content", 0)


def test_a_sealed_field_that_no_table_knows_is_a_warning():
    def warnings(**fields):
        facts = read_body(CHAT, body(CHAT, assistant(**fields)))
        return new_policy().decide(request(facts=facts), Proposal(model="small")).warnings

    assert warnings(vendor={"note": "x"}) == ()
    assert "sealed field encrypted_blob" in warnings(vendor={"encrypted_blob": "x"})[0]


def test_prepare_follows_a_body_that_the_router_has_changed():
    policy, history = new_policy(models={"large": Model(dialect="mistral")}), [CALL, Exchange()]
    serve(policy, CHAT, [], "small", CALL)
    sent = conversation(CHAT, history)
    sent["messages"].insert(0, {"role": "system", "content": "Be brief."})
    outgoing = prepare(CHAT, sent, offer(policy, CHAT, history, "large"))
    _, _, calling, result, *_ = outgoing["messages"]
    assert "thinking_blocks" not in calling
    assert len(result["tool_call_id"]) == 9
    assert result["tool_call_id"] == calling["tool_calls"][0]["id"]
    assert prepare(CHAT, sent, offer(policy, CHAT, history, "small")) == sent
