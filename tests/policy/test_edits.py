"""Law 1: a request is edited only for a reason, and each edit is named. Law 4: its sends are bounded."""

import json

import pytest

from harness.policy import Guard, Model
from tests.policy.wires import ASK, CALL, CHAT, HELLO, MESSAGES, Wires, ok, said, sse, status, streams
from tests.stores.test_waiting import Failing

REFUSAL = status(400, "Invalid `signature` in `thinking` block")
STRANGE = status(400, "The moon is in the wrong house.")


def thinks(signature, *more):
    return {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm.", "signature": signature}, *more]}


FINISHED = [HELLO, thinks("b2xk", {"type": "text", "text": "Hi."}), {"role": "user", "content": "More."}]
OPEN = [
    thinks("bmV3", {"type": "tool_use", "id": CALL["id"], "name": "ls", "input": {}}),
    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": CALL["id"], "content": "ok"}]},
]


def sent(wires, backends, messages, **fields):
    """Each attempt as its model, with the first letters of the signatures that it had."""
    wires.serve(backends, {"messages": messages}, MESSAGES, **fields)
    held = [[word for word in ("b2xk", "bmV3") if word in json.dumps(attempt.body)] for attempt in wires.sent]
    names = {"b2xk": "old", "bmV3": "open"}
    return [" ".join([attempt.model, *map(names.get, words)]) for attempt, words in zip(wires.sent, held, strict=True)]


DONE = ok({"content": [{"type": "text", "text": "Done."}]})


def test_state_of_unknown_origin_is_first_sent_unchanged(door):
    wires = Wires(door)
    assert sent(wires, {"a": DONE}, FINISHED + OPEN) == ["a old open"]
    assert (wires.sent[0].body, wires.sent[0].edits) == ({"messages": FINISHED + OPEN}, ())


@pytest.mark.parametrize("error", [REFUSAL, STRANGE], ids=["refused", "unexplained"])
def test_a_backend_that_will_not_take_it_is_asked_once_more_without_and_later_turns_leave_it_out(door, error):
    wires = Wires(door)
    assert sent(wires, {"a": [error, DONE]}, FINISHED) == ["a old", "a"]
    assert [attempt.edits for attempt in wires.sent] == [(), ("reasoning",)]
    assert sent(wires, {"a": DONE}, FINISHED) == ["a"]


def test_an_unexplained_error_costs_one_more_send_and_never_the_open_turns_reasoning():
    wires = Wires(Guard, retries=5)
    assert sent(wires, {"a": STRANGE}, FINISHED + OPEN) == ["a old open", "a open"]
    assert sent(wires, {"a": DONE}, FINISHED) == ["a old"]


def test_a_safety_block_is_sent_once():
    blocked = ok({"error": {"code": "cyber_policy", "message": "Flagged."}})
    assert sent(Wires(Guard, retries=5), {"a": blocked}, FINISHED) == ["a old"]


@pytest.mark.parametrize(
    ("retries", "expected"),
    [
        (0, ["a old open", "b old open", "a"]),
        (1, ["a old open", "b old open", "a open", "a"]),
        (9, ["a old open", "b old open", "a open", "a"]),
    ],
)
def test_the_open_turns_reasoning_goes_last_and_within_the_bound(retries, expected):
    assert sent(Wires(Guard, retries=retries), dict.fromkeys("ab", REFUSAL), FINISHED + OPEN) == expected


def test_it_stays_while_a_possible_issuer_is_down():
    backends = {"a": REFUSAL, "b": status(500)}
    assert sent(Wires(Guard), backends, FINISHED + OPEN) == ["a old open", "b old open", "a open", "b old open"]


def test_a_failure_after_the_edit_adds_no_more_than_the_retries():
    backends = {"a": [REFUSAL, status(500)], "b": [REFUSAL, status(500)], "c": [REFUSAL, status(500)]}
    assert len(sent(Wires(Guard, list("abc")), backends, [HELLO, *OPEN])) == 3 + 1 + 1


def test_while_the_store_is_down_only_a_loop_that_could_go_astray_gets_503():
    store = Failing()
    store.fails = ("load", "update")
    unsigned = [HELLO, {"role": "assistant", "content": OPEN[0]["content"][1:]}, OPEN[1]]
    wires = Wires(Guard, store=store)
    assert sent(wires, {"a": REFUSAL, "b": DONE}, FINISHED + OPEN) == ["a old open", "b old open"]
    assert sent(wires, {"a": DONE}, unsigned, candidates=["a"], is_route=True) == ["a"]
    assert wires.serve({}, {"messages": unsigned}, MESSAGES).status == 503


@pytest.mark.parametrize(
    ("dialects", "asked"), [(("gemini", "gemini"), "a"), (("gemini", "deepseek"), ""), ((None, None), "")]
)
def test_without_the_store_a_signed_loop_in_chat_is_guessed_only_within_one_dialect(dialects, asked):
    store = Failing()
    store.fails = ("load", "update")
    call = CALL | {"extra_content": {"google": {"thought_signature": "bmV3"}}}
    loop = [HELLO, {"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": CALL["id"]}]
    wires = Wires(Guard, {"a": Model(dialect=dialects[0]), "b": Model(dialect=dialects[1])}, store=store)
    answer = wires.serve({}, {"messages": loop}, proposal="a")
    assert (wires.asked, answer.status) == (asked, 200 if asked else 503)


@pytest.mark.parametrize("fails", [("update",), ("load", "update")], ids=["writes", "all"])
def test_a_loop_that_all_refuse_keeps_its_reasoning_until_the_store_is_back(fails):
    store = Failing()
    store.fails = fails
    wires = Wires(Guard, store=store)
    refusing = {"a": REFUSAL, "b": REFUSAL}
    assert wires.serve(refusing, {"messages": FINISHED + OPEN}, MESSAGES).status == 503
    assert all("bmV3" in json.dumps(attempt.body) for attempt in wires.sent)
    assert sent(Wires(Guard), refusing, FINISHED + OPEN)[-1] == "a"


@pytest.mark.parametrize("fails", [("update",), ("load", "update")], ids=["writes", "all"])
@pytest.mark.parametrize("has_ids", [True, False])
def test_conversations_keep_their_accounts_while_the_store_fails(fails, has_ids):
    store = Failing()
    store.fails = fails
    wires = Wires(Guard, list("abcd"), store=store)
    for number in range(20):
        history = [{"role": "user", "content": f"Task {number}."}]
        models = set()
        for _ in range(3):
            wires.serve(
                {}, {"messages": history}, headers={"x-session-id": str(number) * has_ids}, proposal=list("abcd")
            )
            models.add(wires.asked)
            history = [*history, said()["choices"][0]["message"], HELLO]
        assert len(models) == 1


def test_a_body_that_cannot_be_read_is_passed_on_unless_its_ids_must_be_checked(door):
    body = {"messages": "Hello.", "max_tokens": 99}
    wires = Wires(door, {"a": Model(max_output_tokens=9)})
    assert (wires.serve({}, body).status, wires.sent[0].body) == (200, body)
    checking = Wires(door, checks_ids=True)
    assert (checking.serve({}, body).status, checking.asked) == (400, "")


def test_such_a_body_stays_with_its_conversation():
    wires, session = Wires(Guard), {"x-session-id": "s"}
    wires.serve({}, headers=session, proposal="b")
    wires.serve({}, {"messages": "Hello."}, headers=session, proposal="a")
    assert wires.asked == "b"


@pytest.mark.parametrize(
    ("model", "body", "edits"),
    [
        (Model(max_output_tokens=9), {"max_tokens": 99}, ("output-limit",)),
        (Model(max_output_tokens=999), {"max_tokens": 99}, ()),
        (Model(dialect="openai"), {"messages": [HELLO | {"cache_control": {}}]}, ("dialect",)),
        (Model(dialect="openai"), {}, ()),
    ],
)
def test_each_edit_is_named(model, body, edits):
    wires = Wires(Guard, {"a": model})
    wires.serve({}, ASK[CHAT] | body)
    assert wires.sent[0].edits == edits


def test_a_token_of_unknown_origin_is_passed_on_and_then_kept_from_other_models():
    wires, token = Wires(Guard), {"x-codex-turn-state": "t"}
    found = []
    for model in "ab":
        wires.serve({}, headers=token, proposal=model)
        found.append((wires.sent[0].headers, wires.sent[0].edits))
    assert found == [(token, ()), ({}, ("state-header",))]


def test_observing_changes_nothing_and_says_what_applying_would_have_done():
    wires = Wires(Guard, {"a": Model(), "b": Model(max_output_tokens=9)})
    loop = wires.open_loop() | {"max_tokens": 99}
    for _ in range(10):
        wires.serve({}, loop, proposal=["b", "a"], mode="observe")
        (attempt,) = wires.sent
        assert (attempt.model, attempt.body, attempt.edits, attempt.instead.model) == ("b", loop, (), "a")


@pytest.mark.parametrize(("last", "is_whole"), [(["[DONE]"], True), ([], False)])
def test_a_stream_that_has_had_its_last_event_is_whole_however_it_ends(door, last, is_whole):
    def drops():
        yield from sse({"choices": [{"delta": {"content": "Hi."}, "finish_reason": "stop"}]}, *last)
        raise ConnectionResetError

    assert isinstance(Wires(door).serve({"a": streams(drops())}), OSError) != is_whole
