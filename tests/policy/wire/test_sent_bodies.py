"""What another model is sent, and what the issuer still gets."""

import pytest
from msgspec.structs import replace

from harness.policy import Identity, Model, Policy, Proposal, Request, Tuning, prepare, read_body
from tests.policy.wire.bodies import (
    ANTHROPIC,
    APIS,
    CHAT,
    GEMINI,
    RESPONSES,
    Exchange,
    assistant,
    body,
    chat_call,
    chat_result,
    conversation,
    function_call,
    function_output,
    output_message,
    reasoning,
    response,
    text,
    tool_result,
    tool_use,
    user,
)
from tests.policy.wire.door import Door, message_stream, stream


@pytest.mark.parametrize("api", APIS)
def test_a_signature_in_a_call_s_id_is_cut_for_another_model(api):
    door, call = Door(api), Exchange(call_id="call_7hG2kq9X__thought__c2ln")
    door.send("a", conversation(api, []), response(api, call))
    door.send("a", conversation(api, [call]), response(api, Exchange()))
    sent = conversation(api, [call, Exchange()])
    assert door.send("a", sent).body == sent
    moved = str(door.send("b", sent).body)
    assert (moved.count("'call_7hG2kq9X'"), "c2ln" in moved) == (2, False)


def test_connector_text_goes_only_to_its_issuer():
    door, block = Door(ANTHROPIC), {"type": "connector_text", "connector_text": "So.", "signature": "c2ln"}
    door.ask("a", answer=(answer := assistant([block, text()])))
    assert [door.ask(model, answer, user()).body["messages"][1] for model in "ab"] == [answer, assistant([text()])]


def test_streamed_connector_text_goes_only_to_its_issuer():
    door, block = Door(ANTHROPIC), {"type": "connector_text", "connector_text": "", "signature": ""}
    events = message_stream(
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "signature_delta", "signature": "c2ln"}},
        {"type": "content_block_stop", "index": 0},
    )
    door.ask("a", answer=events)
    answer = assistant([{**block, "signature": "c2ln"}, text()])
    assert [door.ask(model, answer, user()).body["messages"][1] for model in "ab"] == [answer, assistant([text()])]


def test_anthropic_gets_no_call_id_twice():
    door, loop = Door(ANTHROPIC, b=Model(dialect="anthropic")), [assistant([tool_use("c0")]), user([tool_result("c0")])]
    sent = door.ask("b", *loop, *loop, assistant(), user()).body["messages"]
    calls, results = ([sent[at]["content"][0] for at in places] for places in ((1, 3), (2, 4)))
    assert [call["id"] for call in calls] == [result["tool_use_id"] for result in results]
    assert calls[0]["id"] != calls[1]["id"]


def test_an_approval_goes_with_the_call_that_it_allowed():
    door, tool = Door(RESPONSES), {"server_label": "shop", "name": "pay", "arguments": "{}"}
    asked = {"type": "mcp_approval_request", "id": "mcpr_7hG2kq9X", **tool}
    allowed = {"type": "mcp_approval_response", "approval_request_id": asked["id"], "approve": True}
    ran = {"type": "mcp_call", "id": "mcp_1", "approval_request_id": asked["id"], "output": "paid", **tool}
    door.ask("a", answer={"id": "resp_1", "output": [asked]})
    door.ask(
        "a", asked, allowed, answer={"id": "resp_2", "output": (made := [reasoning("c2ln"), ran, output_message()])}
    )
    history = [asked, allowed, *made, user()]
    assert door.ask("a", *history).body["input"] == [user(), *history]
    assert door.ask("b", *history).body["input"] == [user(), assistant(type="message"), user()]


def _mistral(*words):
    return {"type": "thinking", "thinking": [text(one) for one in words]}


@pytest.mark.parametrize("streams", [False, True])
def test_mistral_keeps_its_own_thinking(streams):
    door, answer = Door(CHAT, a=Model(dialect="mistral")), assistant([_mistral("Use ", "make."), text()])
    deltas = [{"delta": {"content": content}} for content in ([_mistral("Use ")], [_mistral("make.")], "Done.")]
    events = stream(*({"choices": [one]} for one in (*deltas, {"delta": {}, "finish_reason": "stop"})))
    door.ask("a", answer=events if streams else {"choices": [{"message": answer}]})
    assert [door.ask(model, answer, user()).body["messages"][1] for model in "ab"] == [answer, assistant([text()])]


def _with_marks(api, **mark):
    if api == CHAT:
        history = [user([text() | mark]), assistant(tool_calls=[chat_call("c") | mark]), chat_result("c") | mark]
    else:
        said = {"type": "input_text", "text": "ok", **mark}
        history = [user([said]), function_call("c", id=None), function_output("c", [said]) | mark]
    # A tool's own parameter may have any name.
    tool = {"type": "function", "parameters": {"properties": {"cache_control": {}}}, **mark}
    return body(api, *history, assistant(), user(), tools=[tool], **mark)


@pytest.mark.parametrize("api", [CHAT, RESPONSES])
def test_the_openai_dialect_takes_out_cache_marks(api):
    door = Door(api, a=Model(dialect="anthropic"), b=Model(dialect="openai"))
    sent = _with_marks(api, cache_control={"type": "ephemeral"})
    assert [door.send(model, sent).body for model in "ab"] == [sent, _with_marks(api)]


@pytest.mark.parametrize(
    ("api", "asks"),
    [
        (CHAT, lambda tokens: {"max_tokens": tokens}),
        (CHAT, lambda tokens: {"max_completion_tokens": tokens}),
        (RESPONSES, lambda tokens: {"max_output_tokens": tokens}),
        (ANTHROPIC, lambda tokens: {"max_tokens": tokens}),
        (GEMINI, lambda tokens: {"generationConfig": {"maxOutputTokens": tokens}}),
        (GEMINI, lambda tokens: {"generation_config": {"max_output_tokens": tokens}}),
    ],
)
def test_a_model_is_asked_for_no_more_output_than_it_has(api, asks):
    door = Door(api, b=Model(max_output_tokens=8000))
    for model, asked, sent in (("a", 32_000, 32_000), ("b", 32_000, 8000), ("b", 100, 100)):
        assert door.ask(model, **asks(asked)).body == body(api, door.question, **asks(sent))


@pytest.mark.parametrize(
    ("most", "thinking"),
    [
        (20_000, {"type": "enabled", "budget_tokens": 16_000}),
        (8000, {"type": "enabled", "budget_tokens": 4000}),
        (1024, {"type": "disabled"}),
    ],
)
def test_the_budget_for_thinking_stays_below_the_limit_on_output(most, thinking):
    door, asked = Door(ANTHROPIC, b=Model(max_output_tokens=most)), {"type": "enabled", "budget_tokens": 16_000}
    assert door.ask("b", max_tokens=32_000, thinking=asked).body["thinking"] == thinking


def test_code_assist_s_envelope_is_read_and_put_back():
    def wrapped(*exchanges):
        return {"model": "auto", "project": "shop", "request": conversation(GEMINI, exchanges)}

    door, call = Door(GEMINI), Exchange("c2ln", "c")
    door.send("a", wrapped(), {"response": response(GEMINI, call)})
    held, moved = door.send("b", wrapped(call)), door.send("b", wrapped(call, Exchange()))
    assert (held.model, held.body) == ("a", wrapped(call))
    assert (moved.model, moved.body) == ("b", wrapped(Exchange(call_id="c"), Exchange()))


_THINKS = {
    "thinking": {"type": "enabled", "budget_tokens": 1024},
    "context_management": {"edits": [{"type": "clear_thinking_20251015"}, {"type": "clear_tool_uses_20250919"}]},
}


def test_a_guard_that_has_just_started_keeps_all_thinking():
    call = Exchange("b3Blbg==", "toolu_7hG2kq9X")
    sent = Door(ANTHROPIC).send("a", conversation(ANTHROPIC, [Exchange("ZG9uZQ=="), call]) | _THINKS)
    assert sent.body == conversation(ANTHROPIC, [Exchange("ZG9uZQ=="), call]) | _THINKS


def test_thinking_is_off_for_a_model_that_is_handed_an_open_turn():
    door, call = Door(ANTHROPIC, tuning=Tuning(loop_failover="handoff")), Exchange("c2ln", "toolu_7hG2kq9X")
    door.send("a", conversation(ANTHROPIC, []), response(ANTHROPIC, call))
    sent = door.send("b", conversation(ANTHROPIC, [call]) | _THINKS, candidates=["b"])
    off = {"thinking": {"type": "disabled"}, "context_management": {"edits": [{"type": "clear_tool_uses_20250919"}]}}
    assert sent.body == conversation(ANTHROPIC, [call._replace(signature="")]) | off


@pytest.mark.parametrize("opening", [[], [{"role": "system", "content": "The router put this first."}]])
def test_a_loop_keeps_its_reasoning_that_reads_like_another_model_s(opening):
    theirs, ours = (assistant(None, tool_calls=[chat_call(name)]) for name in ("call_7hG2kq9X", "call_Zp41mVb8"))
    thought, policy = {"reasoning_content": "Hm."}, Policy()
    between = [chat_result("call_7hG2kq9X"), assistant(), user()]
    history = [user(), theirs | thought, *between, ours | thought, chat_result("call_Zp41mVb8")]
    for length, model in ((1, "a"), (5, "b"), (7, "b")):
        facts = read_body(CHAT, body(CHAT, *history[:length]))
        request = Request(identity=Identity(), facts=facts, candidates=("a", "b"))
        decision = policy.decide(request, Proposal(model=model))
        for answer in history[length : length + 1]:
            policy.record_response(decision, CHAT, {"choices": [{"message": answer}]})
    sent = prepare(CHAT, body(CHAT, *opening, *history), decision)
    assert sent["messages"] == [*opening, user(), theirs, *history[2:]]
    last_try = policy.decide(replace(request, drops_reasoning=True), Proposal(model="b"))
    assert "Hm." not in str(prepare(CHAT, body(CHAT, *opening, *history), last_try))
