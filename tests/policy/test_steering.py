"""Backends that rest, and the prompt cache."""

import asyncio
import threading
from collections import Counter

import pytest

from harness.policy import AsyncGuard, Guard, MemoryStore, Model, PolicyError, Proposal, StoreError
from tests.policy.wires import ASK, CHAT, GEMINI, HELLO, MESSAGES, RESPONSES, Wires, ok, said, sse, status, streams

SPENT = {"a": status(429, retry_after=18_000)}
NEXT = {"messages": [HELLO, {"role": "assistant", "content": "Done."}, {"role": "user", "content": "More."}]}


def asked(wires, *arguments, **fields):
    wires.serve(*arguments, **fields)
    return wires.asked


def test_a_rest_holds_on_every_replica_for_its_tenant_and_requested_model(store):
    first = Wires(Guard, store=store)
    second = Wires(AsyncGuard, store=store, clock=first.clock)
    assert asked(first, {"a": status(429, retry_after=60)}) == "ab"
    assert asked(second, {}, headers={"x-session-id": "other"}) == "b"
    assert [(one.model, one.failure) for one in second.sent[0].decision.fell_back_from] == [("a", "resting")]
    assert asked(second, {}, tenant="other") == "a"
    assert asked(second, {}, {**ASK[CHAT], "model": "other"}) == asked(second, {}, requested_model="other") == "a"
    first.clock.now += 60
    assert asked(second, {}) == "a"


def test_without_the_header_only_the_conversation_cools_down():
    wires, session = Wires(Guard), {"x-session-id": "s"}
    assert asked(wires, {"a": status(429)}, headers=session) == "ab"
    assert (asked(wires, {}, NEXT, headers=session), asked(wires, {})) == ("b", "a")


def test_after_five_minutes_one_request_tries_and_its_success_ends_the_rest(store):
    wires = Wires(Guard, store=store)
    other = Wires(Guard, store=store, clock=wires.clock)
    wires.serve(SPENT)
    wires.clock.now += 299
    assert asked(wires, {}) == "b"
    wires.clock.now += 1
    assert (asked(wires, SPENT), asked(wires, {})) == ("ab", "b")
    wires.clock.now += 300
    meanwhile = []
    assert asked(wires, {"a": lambda _: meanwhile.append(asked(other, {})) or ok()}) == "a"
    assert (meanwhile, asked(other, {})) == (["b"], "a")


def test_a_rest_never_causes_a_rejection(door):
    wires = Wires(door)
    loop = wires.open_loop()
    wires.serve(SPENT | {"b": status(429, retry_after=60)})
    assert (asked(wires, {}, loop), wires.clock.waits) == ("a", [])


def test_of_backends_that_all_rest_the_soonest_to_wake_is_asked_and_a_short_rest_is_waited_out(door):
    wires = Wires(door)
    wires.serve(SPENT | {"b": status(429, retry_after=60)})
    wires.clock.now += 55
    assert (asked(wires, {}), wires.clock.waits) == ("b", [5])


@pytest.mark.parametrize("headers", [{}, {"x-session-id": "s"}], ids=["without ids", "with ids"])
@pytest.mark.parametrize("as_scores", [False, True], ids=["a list", "equal scores"])
def test_among_equals_a_conversation_stays_until_another_is_better(door, headers, as_scores):
    wires, history, models = Wires(door), [HELLO], ""
    for turn in range(8):
        proposal = Proposal(model="ab"[turn % 2], scores={"a": 1, "b": 1}) if as_scores else ["a", "b"]
        models += asked(wires, {}, {"messages": history}, headers=headers, proposal=proposal)
        history = [*history, *NEXT["messages"][1:]]
        wires.clock.now += 400
    assert len(set(models)) == 1
    other = "b" if "a" in models else "a"
    assert asked(wires, {}, {"messages": history}, headers=headers, proposal=[other]) == other


def test_new_conversations_are_spread_over_the_list_alone():
    wires = Wires(Guard, ["a", "b", "c", "d"])
    served = Counter(asked(wires, {}, proposal=["b", "c", "d"]) for _ in range(300))
    assert (sorted(served), min(served.values()) > 40) == (["b", "c", "d"], True)


def test_conversations_that_differ_only_in_their_system_prompts_keep_their_own_caches():
    wires, prompts = Wires(Guard), {model: [{"role": "system", "content": f"Book {model}."}] for model in "ab"}
    for model, prompt in prompts.items():
        wires.serve({}, {"messages": [*prompt, HELLO]}, proposal=model)
    for model, prompt in prompts.items():
        assert {asked(wires, {}, {"messages": prompt + NEXT["messages"]}, proposal=["a", "b"]) for _ in range(20)} == {
            model
        }


def test_a_list_may_name_a_model_that_is_not_on_offer_but_no_unknown_one():
    wires = Wires(Guard)
    assert asked(wires, {}, proposal=["a", "b"], candidates=["b"]) == "b"
    with pytest.raises(PolicyError, match="'bb'"):
        wires.serve({}, proposal=["a", "bb"])


@pytest.mark.parametrize(("cached", "model"), [(None, "b"), (50_000, "a")])
def test_a_warm_cache_outweighs_a_small_lead_but_not_a_name(cached, model):
    usage = cached and {"prompt_tokens": 50_000, "prompt_tokens_details": {"cached_tokens": cached}}
    for proposal, expected in ((Proposal(model="b", scores={"a": 0.3, "b": 0.8}), model), ("b", "b")):
        wires, session = Wires(Guard), {"x-session-id": "s"}
        wires.serve({"a": ok(said(usage))}, headers=session)
        assert asked(wires, {}, NEXT, headers=session, proposal=proposal) == expected


USAGE = {
    CHAT: sse(
        {"choices": [{"delta": {"content": "Done."}, "finish_reason": "stop"}]},
        {"choices": [], "usage": {"prompt_tokens": 5000}},
        "[DONE]",
    ),
    RESPONSES: sse({"type": "response.completed", "response": {"output": [], "usage": {"input_tokens": 5000}}}),
    MESSAGES: sse(
        {
            "type": "message_start",
            "message": {"content": [], "usage": {"input_tokens": 9, "cache_read_input_tokens": 4991}},
        },
        {"type": "message_delta", "usage": {"output_tokens": 2}},
        {"type": "message_stop"},
    ),
    GEMINI: sse({"candidates": [{"finishReason": "STOP"}], "usageMetadata": {"promptTokenCount": 5000}}),
}
FOLLOW_UPS = {
    CHAT: NEXT,
    MESSAGES: NEXT,
    RESPONSES: {"input": NEXT["messages"]},
    GEMINI: {
        "contents": [
            *ASK[GEMINI]["contents"],
            {"role": "model", "parts": [{"text": "Done."}]},
            *ASK[GEMINI]["contents"],
        ]
    },
}


@pytest.mark.parametrize("api", USAGE)
@pytest.mark.parametrize(
    ("window", "fields", "model"), [(9000, {}, "b"), (9000, {"context_tokens": 50}, "a"), (4000, {}, "a")]
)
def test_usage_gives_the_size_unless_the_router_does_and_rejects_nothing(api, window, fields, model):
    wires = Wires(Guard, {"a": Model(context_window=4000), "b": Model(context_window=window)})
    wires.serve({"a": streams(USAGE[api])}, api=api)
    assert asked(wires, {}, FOLLOW_UPS[api], api, proposal="a", **fields) == model


def test_requests_wait_for_a_store_that_hangs_side_by_side_and_hold_up_nothing_else():
    requests, released = 100, threading.Event()
    all_wait = threading.Barrier(requests + 1)

    class Hanging(MemoryStore):
        def load(self, kind, key):
            if not released.is_set():
                all_wait.wait(60)
                released.wait(60)
            raise StoreError("no answer")

    async def send(_):
        return ok()

    async def play():
        guard = AsyncGuard(["a"], store=Hanging())
        replies = asyncio.gather(*(guard.serve(CHAT, {}, ASK[CHAT], send) for _ in range(requests)))
        await asyncio.to_thread(all_wait.wait, 60)  # The loop's own threads, which also look up names.
        released.set()
        return await replies

    assert {reply.status for reply in asyncio.run(play())} == {200}
