"""The front door when it does not know who issued a request's state, and what keeps that rare."""

import json

import pytest

from harness.policy import Guard, MemoryStore, Model, Tuning, UnservedError
from tests.policy.router import Router


def forgotten_loop(issuer, models, **options):
    router = Router(Guard, models=models, **options)
    router.ask(issuer, calls=1)
    router.restart()
    return router


def has_thinking(entry):
    return '"signature"' in json.dumps(entry.body)


def test_the_boundaries_are_asked_in_turn_and_the_issuer_then_keeps_the_loop():
    router = forgotten_loop("c", {"a": Model(boundary="one"), "b": Model(boundary="one"), "c": Model()})
    assert router.ask("a", calls=1) == ["a", "c"]
    assert all(map(has_thinking, router.providers.journal))
    # The first turn's block is still of unknown origin, so it is refused once, and never sent again.
    assert [router.ask("a"), router.ask("a"), router.ask("b")] == [["c"], ["a", "a"], ["b"]]


def test_every_boundary_is_asked():
    assert forgotten_loop("e", dict.fromkeys("abcde", Model())).ask("a") == list("abcde")


def test_when_all_have_refused_it_goes_without_the_reasoning_once_and_for_all():
    router = forgotten_loop("d", dict.fromkeys("abcd", Model()))
    router.providers.issued.rekey()
    assert router.ask("a", calls=1) == ["a", "b", "c", "d", "a"]
    assert list(map(has_thinking, router.providers.journal)) == [True, True, True, True, False]
    assert router.ask("b") == ["a"]


def test_the_search_stays_in_the_region_where_it_began():
    router = forgotten_loop("us", {"eu": Model(region="eu"), "us": Model(region="us"), "eu-2": Model(region="eu")})
    assert router.ask("eu") == ["eu", "eu-2", "eu"]


def test_a_router_that_must_not_guess_asks_nobody():
    router = forgotten_loop("a", dict.fromkeys("ab", Model()), tuning=Tuning(unknown_owner="reject"))
    with pytest.raises(UnservedError) as caught:
        router.ask("a")
    assert (caught.value.status, router.tried) == (503, [])


def serve(guard, messages, proposal, call_id="", **fields):
    """Returns the model, and the history with the call's result."""
    call = {"id": call_id, "type": "function", "function": {"name": "get_weather", "arguments": "{}"}}
    message, sent = {"role": "assistant", **({"tool_calls": [call]} if call_id else {"content": "Done."})}, []

    def send(dispatch):
        sent.append(dispatch.model)
        return {"choices": [{"message": message}]}

    guard.serve("openai-chat", fields.pop("headers", {}), {"messages": messages}, send, proposal=proposal, **fields)
    return sent[0], [*messages, message, {"role": "tool", "tool_call_id": call_id, "content": "Rain."}]


def says(text):
    return [{"role": "user", "content": text}]


@pytest.mark.parametrize(("tenant", "opens_loops"), [("other", True), ("mine", False)])
def test_an_open_loop_outlives_another_tenant_s_loops_and_its_own_finished_turns(tenant, opens_loops):
    guard = Guard(["a", "b"], store=MemoryStore(capacity=5))
    _, loop = serve(guard, says("Weather?"), "a", "call_of_the_long_tool", tenant="mine")
    for number in range(300):
        _, other = serve(guard, says(f"Question {number}."), "b", f"call_number_{number:012}", tenant=tenant)
        if not opens_loops:
            serve(guard, other, "b", tenant=tenant)
    assert serve(guard, loop, "b", tenant="mine")[0] == "a"


def picture(name):
    return [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": f"https://example.com/{name}"}}]}]


@pytest.mark.parametrize("call_id", ["call_0", "get_weather"])
@pytest.mark.parametrize(
    "opening",
    [
        lambda name: ([{"role": "system", "content": f"You are {name}."}, *says("Weather?")], {}),
        lambda name: ([*picture(name), *says("Weather?")], {}),
        lambda name: (says("Weather?"), {"x-session-id": name}),
    ],
    ids=["system prompts", "images", "ids"],
)
def test_conversations_that_look_alike_keep_their_own_models(call_id, opening):
    guard, loops = Guard(["a", "b"]), {}
    for model in "ab":
        messages, headers = opening(model)
        loops[model] = serve(guard, messages, model, call_id, headers=headers)[1], headers
    for model, other in ("ab", "ba"):
        assert serve(guard, loops[model][0], other, headers=loops[model][1])[0] == model
